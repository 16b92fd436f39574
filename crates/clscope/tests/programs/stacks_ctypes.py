"""Calls through ctypes, which releases the GIL around each.

Every call fails, and so gets a stack. It passes the line that it is on as its first argument.
"""

import ctypes
import sys
import threading

platforms = ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs


def here():
    return sys._getframe(1).f_lineno


def generate():
    yield platforms(here(), None, None)


class Größe:
    def __init__(self):
        platforms(here(), None, None)


def 比較(_a, _b):
    platforms(here(), None, None)
    return 0


def shapes():
    for _ in generate():
        pass
    # Often enough for the interpreter to specialise the call.
    for _ in range(100):
        Größe()
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(比較)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)
    # Each code object is freed, and the next takes its place.
    for line in range(1000, 1020):
        source = "\n" * (line - 1) + "platforms(here(), None, None)"
        exec(compile(source, f"made{line}.py", "exec"))  # noqa: S102


def recurse(depth):
    if depth:
        recurse(depth - 1)
    platforms(here(), None, None)


def churn(rounds):
    for index in range(rounds):
        recurse(index % 20)


def threads():
    """Some threads are joined, and the others are still calling when the interpreter ends."""
    sys.setswitchinterval(1e-5)
    joined = [threading.Thread(target=churn, args=(40,)) for _ in range(3)]
    for thread in joined:
        thread.start()
    for thread in joined:
        thread.join()
    sys.setswitchinterval(0.005)
    # Older interpreters sometimes crash by themselves when they end under such threads.
    for _ in range(2 if sys.version_info >= (3, 11) else 0):
        threading.Thread(target=churn, args=(10**9,), daemon=True).start()


platforms(0, None, ctypes.byref(ctypes.c_uint()))
globals()[sys.argv[1]]()
print("done")
