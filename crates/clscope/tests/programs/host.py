"""Python that works, sleeps and calls C, and launches through a library that generates code."""

import ctypes
import os
import sys
import time

os.makedirs("site-packages", exist_ok=True)
with open("site-packages/generator.py", "w") as file:
    file.write("exec('def ask(library): return library.clGetPlatformIDs(0, None, None)')\n")
sys.path.insert(0, "site-packages")
opencl = ctypes.CDLL("libOpenCL.so.1")


def tally():
    until = time.monotonic() + 0.4
    while time.monotonic() < until:
        for number in range(1000):
            abs(number)


def nap():
    time.sleep(0.4)  # napping


def ask():
    __import__("generator").ask(opencl)  # asking


opencl.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
for step in tally, nap, ask:
    step()
