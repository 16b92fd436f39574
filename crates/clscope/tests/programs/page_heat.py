"""Diffuses heat through a stream of plates, uploading one while the last is solved."""

import sys

import numpy as np
import nvtx
import pyopencl as cl

SOURCE = """
// One Jacobi step on a square plate whose edges keep their temperature.
kernel void diffuse(global const float *from, global float *to, int side, float rate) {
    int x = get_global_id(0), y = get_global_id(1), at = y * side + x;
    float here = from[at];
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1) {
        float around = from[at - 1] + from[at + 1] + from[at - side] + from[at + side];
        here += rate * (around - 4.0f * here);
    }
    to[at] = here;
}

kernel void radiate(global float *plate, int rounds) {
    float heat = plate[get_global_id(0)];
    for (int i = 0; i < rounds; i++) heat -= 1e-3f * sqrt(heat * heat + 1.0f);
    plate[get_global_id(0)] = heat;
}

kernel void row_means(global const float *plate, global float *means, int side) {
    float total = 0.0f;
    for (int x = 0; x < side; x++) total += plate[get_global_id(0) * side + x];
    means[get_global_id(0)] = total / side;
}
"""
SIDE = 512


class Solver:
    def __init__(self):
        self.context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        self.copies, self.compute = (cl.CommandQueue(self.context) for _ in range(2))
        program = cl.Program(self.context, SOURCE).build()
        self.kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}

    def buffer(self, floats):
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4 * floats)

    def upload(self, plate):
        buffer = self.buffer(plate.size)
        return buffer, cl.enqueue_copy(self.copies, buffer, plate, is_blocking=False)

    def diffuse(self, plate, uploaded):
        spare, grid = self.buffer(SIDE * SIDE), (SIDE, SIDE)
        fixed = np.int32(SIDE), np.float32(0.25)
        for waits in [[uploaded], None, None, None]:
            self.kernels["diffuse"](self.compute, grid, None, plate, spare, *fixed, wait_for=waits)
            plate, spare = spare, plate
        return plate

    def radiate(self, plate, rounds):
        self.kernels["radiate"](self.compute, (SIDE * SIDE,), None, plate, np.int32(rounds))

    def measure(self, plate):
        means, result = self.buffer(SIDE), np.empty(SIDE, np.float32)
        done = self.kernels["row_means"](self.compute, (SIDE,), None, plate, means, np.int32(SIDE))
        cl.enqueue_copy(self.copies, result, means, wait_for=[done])
        return result.mean()


def main(plates, rounds):
    with nvtx.annotate("set up"):
        solver, random = Solver(), np.random.default_rng(1)
        coming = solver.upload(random.random(SIDE * SIDE, np.float32))
    for _ in range(plates):
        with nvtx.annotate("plate"):
            with nvtx.annotate("solve"):
                plate = solver.diffuse(*coming)
                solver.radiate(plate, rounds)
            coming = solver.upload(random.random(SIDE * SIDE, np.float32))
            with nvtx.annotate("measure"):
                mean = solver.measure(plate)
            nvtx.mark("measured")
    print(f"mean {mean:.3f}")


main(*map(int, sys.argv[1:]))
