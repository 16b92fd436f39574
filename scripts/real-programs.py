#!/usr/bin/env python3
"""Records real programs with a cold and a warm cache, and lists their warnings and errors.

The driver is the one that the environment selects. A program that is not installed is named and
passed over. docs/findings.md says how to install them.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = {"DEV": "CL", "OPENCV_OPENCL_DEVICE": ":ALL:0", "ONEAPI_DEVICE_SELECTOR": "opencl:*"}
FILTERS = "format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,hwdownload,format=yuv420p"
PACKAGED = {
    "clfft": "clFFT-client -x 256 -y 256 -p 50",
    "leela-zero": "leelaz --weights weights.txt --benchmark --visits 40 --threads 1 --precision single --gpu 0",
    "ffmpeg": "ffmpeg -init_hw_device opencl=cl:0.0 -filter_hw_device cl "
    f"-f lavfi -i testsrc2=duration=3:size=640x360 -vf {FILTERS} -f null -",
    "hashcat": "hashcat -m 0 -a 3 -O -D 1,2 --force --potfile-disable "
    "8b1a9953c4611296a827abf8c47804d7 ?u?l?l?l?l",
}


def write_weights(path: Path) -> None:
    """A network for leela-zero with one block of 16 channels, in its first text format."""
    width, points = 16, 19 * 19
    sizes = []
    for inputs in (18, width, width):
        sizes += [inputs * width * 9, width, width, width]
    sizes += [2 * width, 2, 2, 2, 2 * points * (points + 1), points + 1]
    sizes += [width, 1, 1, 1, points * 256, 256, 256, 1]
    draw = random.Random(1)
    lines = [" ".join(f"{draw.uniform(0.001, 0.02):.4f}" for _ in range(size)) for size in sizes]
    path.write_text("\n".join(["1", *lines, ""]))


def answer(clscope: Path, command: str, trace: Path) -> Any:
    return json.loads(subprocess.run([clscope, command, "--json", trace], capture_output=True, check=True).stdout)


def judge(clscope: Path, name: str, command: list[str], folder: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        write_weights(Path(home, "weights.txt"))
        environment = SETTINGS | dict(os.environ) | {"HOME": home, "XDG_CACHE_HOME": f"{home}/cache"}
        for cache in ("cold", "warm"):
            trace = folder / f"{name}-{cache}.trace"
            run: list[str | Path] = [clscope, "run", "--quiet", "--force", "--stacks", "--host-profile", "-o", trace]
            ran = subprocess.run([*run, "--", *command], cwd=home, env=environment, capture_output=True, text=True, check=False)
            if ran.returncode != 0:
                print(f"{name} did not run: {' '.join(ran.stderr.splitlines()[-1:])}", flush=True)
                return
            report, findings = answer(clscope, "report", trace), answer(clscope, "check", trace)["findings"]
            host, grave = report["host_profile"], [it for it in findings if it["severity"] != "note"]
            named = f"{host['named_ns'] / host['own_ns']:.0%}" if host["own_ns"] else "?"
            print(
                f"{name}, {cache}: {report['wall_ns'] / 1e9:.1f} s, {report['commands']['count']} commands, "
                f"{named} of the host's time named, "
                f"{len(findings) - len(grave)} notes"
            )
            for finding in grave:
                saving = f", saves {finding['saving_ns'] / 1e6:.0f} ms" if finding["saving_ns"] else ""
                print(f"  {finding['severity']} {finding['rule']}{saving}: {finding['message']}")
            sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="names, or Python files of your own [default: all]")
    parser.add_argument("--clscope", type=Path, default=ROOT / "target/release/clscope")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has the libraries")
    parser.add_argument("--traces", type=Path, default=ROOT / "target/real", help="where the traces go")
    args = parser.parse_args()
    known = {path.stem: [args.python, str(path)] for path in sorted(ROOT.glob("crates/clscope/tests/real/*.py"))}
    known |= {name: command.split() for name, command in PACKAGED.items()}
    args.traces.mkdir(parents=True, exist_ok=True)
    for name in args.programs or known:
        command = known.get(name, [args.python, os.path.abspath(name)])
        if shutil.which(command[0]):
            judge(args.clscope.resolve(), Path(name).stem, command, args.traces.resolve())
        else:
            print(f"{name} is not installed")


if __name__ == "__main__":
    main()
