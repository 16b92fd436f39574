"""Measures how often `clscope diff` raises a false alarm, and how often it finds a slow-down.

Records each workload many times, as it is and with 20% more work, and compares random draws of
those runs under `--fail-above 0`, the strictest gate. Run it with the Python of `scripts/test`.
"""

import argparse
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

PROGRAMS = Path(__file__).resolve().parent.parent / "crates/clscope/tests/programs"
ARRAYS = """
import sys, numpy, pyopencl, pyopencl.array as array
queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
ones = array.to_device(queue, numpy.ones(int(sys.argv[1]), numpy.float32))
for _ in range(30):
    array.dot(ones, 2 * ones + ones).get()
"""

Command = list[str | Path]


def workloads(folder: Path) -> list[tuple[str, int, Callable[[str], Command]]]:
    """Each is a name, its amount of work, and the command that does a given amount."""
    program = folder / "compared"
    subprocess.run(["cc", "-O1", PROGRAMS / "compared.c", "-lOpenCL", "-o", program], check=True)
    return [
        ("200 short launches", 2_000, lambda work: [program, "steps", work, "200"]),
        ("30 long launches", 40_000, lambda work: [program, "steps", work, "30"]),
        ("one launch", 800_000, lambda work: [program, "steps", work, "1"]),
        ("pyopencl arrays", 250_000, lambda work: [sys.executable, "-c", ARRAYS, work]),
    ]


def record(clscope: str, trace: Path, command: Command) -> Path:
    if not trace.exists():
        subprocess.run([clscope, "run", "--quiet", "-o", trace, "--", *command], check=True)
    return trace


def fails(clscope: str, before: list[Path], after: list[Path]) -> int:
    sides = ["--before", *map(str, before), "--after", *map(str, after)]
    command = [clscope, "diff", "--fail-above", "0", *sides]
    status = subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode
    if status not in (0, 1):
        sys.exit(status)
    return status


def spread(clscope: str, traces: list[Path]) -> float:
    """The standard deviation between runs of the kernels' typical time, over its mean."""
    times: list[float] = []
    for trace in traces:
        comparison = json.loads(subprocess.check_output([clscope, "diff", "--json", trace, trace]))
        times.append(comparison["all_kernels"]["before"]["typical_ns"])
    return statistics.stdev(times) / statistics.mean(times)


def measure(options: argparse.Namespace, folder: Path) -> None:
    clscope, draws = options.clscope, random.Random(1)
    print("Workload | Traces a side | False alarms | Slow-downs found")
    for name, work, command in workloads(folder):
        same: list[Path] = []
        slower: list[Path] = []
        for run in range(options.runs):
            for traces, amount in (same, work), (slower, work * 6 // 5):
                trace = folder / name / f"{amount}-{run}"
                traces.append(record(clscope, trace, command(str(amount))))
        print(f"{name}: identical runs differ by {spread(clscope, same):.1%}")
        for size in 1, 3, 10:
            alarms = found = 0
            for _ in range(options.draws):
                both = draws.sample(same, 2 * size)
                alarms += fails(clscope, both[:size], both[size:])
                found += fails(clscope, both[:size], draws.sample(slower, size))
            print(f"{name} | {size} | {alarms / options.draws:.0%} | {found / options.draws:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", help="the binary")
    parser.add_argument("--runs", type=int, default=30, help="of each kind; at least 20")
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--keep", type=Path, help="a folder for the traces, which it reuses")
    with tempfile.TemporaryDirectory() as scratch:
        options = parser.parse_args()
        measure(options, options.keep or Path(scratch))
