"""Many small array operations, a reduction and a scan: pyopencl at its most call-heavy."""

import numpy as np
import pyopencl as cl
import pyopencl.array

queue = cl.CommandQueue(cl.create_some_context(interactive=False))
field = pyopencl.array.to_device(queue, np.linspace(0, 1, 1 << 14, dtype=np.float32))
for _ in range(3000):
    field = field * 0.5 + field * field * 0.25
    total = pyopencl.array.sum(field).get()
print(total, pyopencl.array.cumsum(field).get()[-1])
