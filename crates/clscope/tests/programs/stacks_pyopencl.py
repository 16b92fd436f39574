"""Launches through pyopencl. A test finds a line by the word in the comment that ends it."""

import numpy as np
import pyopencl as cl

SOURCE = """
kernel void spin(global uint *data) {
  uint x = data[get_global_id(0)];
  for (int i = 0; i < 20000; i++) x = (x ^ x >> 7) * 2654435761u + i;
  data[get_global_id(0)] = x;
}
"""


class Solver:
    def __init__(self):
        context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.queue = cl.CommandQueue(context)
        self.spin = cl.Program(context, SOURCE).build().spin  # build
        self.data = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096)  # allocate

    def step(self):
        self.spin(self.queue, (256,), None, self.data)  # step


solver = Solver()
cl.enqueue_copy(solver.queue, solver.data, np.ones(1024, np.uint32))  # write
for _ in range(5):
    solver.step()  # loop
solver.queue.finish()
