"""Filters an image in the frequency domain with VkFFT."""

import numpy as np
import pyopencl
import pyopencl.array
from pyvkfft.fft import fftn, ifftn

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
image = pyopencl.array.to_device(queue, np.eye(256, dtype=np.complex64))
for _ in range(30):
    image = ifftn(fftn(image) * 0.5)
print(image.get()[0, 0])
