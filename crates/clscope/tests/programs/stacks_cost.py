"""Prints the processor time of one cheap call that gets a stack, from a given depth."""

import sys
import time

import pyopencl as cl

ROUNDS, CALLS = 20, 20000
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def descend(depth):
    if depth > 2:
        return descend(depth - 1)
    began = time.thread_time_ns()
    for _ in range(CALLS):
        queue.finish()
    return (time.thread_time_ns() - began) / CALLS


best = float("inf")
for _ in range(ROUNDS):
    best = min(best, descend(int(sys.argv[1])))
print(f"{best:.0f} ns a call")
