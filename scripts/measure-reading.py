#!/usr/bin/env python3
"""Measures how fast two builds of clscope read one trace, in rounds that take them in turn."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def measure(command: list[str]) -> tuple[float, float]:
    """Returns the wall time in seconds, and the peak memory in MB."""
    began = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def commands(trace: str, wall_ns: int, scratch: Path) -> dict[str, list[str]]:
    return {
        "report": ["report", trace],
        "calls --from, the last 0.01%": ["calls", trace, "--from", f"{wall_ns * 9999 // 10000}ns"],
        "check": ["check", trace],
        "report --html": ["report", trace, "--html", str(scratch / "page.html")],
        "export to Parquet": ["export", trace, "--format", "parquet", "-o", str(scratch / "out")],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("trace")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    report = json.loads(subprocess.check_output([args.new, "report", "--json", args.trace]))
    with tempfile.TemporaryDirectory() as scratch:
        for name, line in commands(args.trace, report["wall_ns"], Path(scratch)).items():
            rounds = [
                [measure([build, *line]) for build in (args.old, args.new)]
                for _ in range(args.rounds)
            ]
            (old_s, old_mb), (new_s, new_mb) = (
                map(statistics.median, zip(*own, strict=True)) for own in zip(*rounds, strict=True)
            )
            print(
                f"{name}: {old_s:.2f} s, {old_mb:.0f} MB -> {new_s:.3f} s, {new_mb:.0f} MB"
                f" ({old_s / new_s:.1f} times as fast)",
                flush=True,
            )


if __name__ == "__main__":
    main()
