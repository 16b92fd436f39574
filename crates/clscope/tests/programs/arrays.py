"""Array work through pyopencl's wheel, which brings a loader of its own."""

import numpy as np
import nvtx
import pyopencl as cl
import pyopencl.array

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
values = pyopencl.array.to_device(queue, np.arange(4096, dtype=np.float32))
for _ in range(5):
    with nvtx.annotate("step", domain="solver"):
        values = values * 2
nvtx.mark("done")
print(values.get()[1])
