"""Heat spreads from the top edge of a plate. Prints how warm a point near that edge gets."""

import numpy as np
import pyopencl as cl

SIDE, STEPS = 512, 100
SOURCE = """
kernel void spread(global const float *now, global float *next) {
    int x = get_global_id(0), y = get_global_id(1), side = get_global_size(0), i = y * side + x;
    bool inner = x > 0 && y > 0 && x < side - 1 && y < side - 1;
    next[i] = inner ? (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]) / 4 : now[i];
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
plate = np.zeros((SIDE, SIDE), np.float32)
plate[0] = 100
now, later = (cl.Buffer(context, cl.mem_flags.READ_WRITE, plate.nbytes) for _ in range(2))
spread = cl.Program(context, SOURCE).build().spread

for _ in range(STEPS):
    for y, row in enumerate(plate):
        cl.enqueue_copy(queue, now, row, dst_offset=y * row.nbytes)
    spread(queue, plate.shape, (1, 1), now, later)
    cl.enqueue_copy(queue, plate, later)

print(f"{plate[10, SIDE // 2]:.4f}")
