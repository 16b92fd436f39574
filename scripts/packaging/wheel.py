"""Packs an installation prefix, with its bin and share, as a wheel. Prints the wheel's path.

python3 wheel.py PREFIX VERSION PLATFORM SUMMARY FOLDER
"""

import base64
import hashlib
import os
import stat
import sys
import time
import zipfile
from pathlib import Path

# pip before 20.3, as old systems have, knows glibc 2.17 only by this name.
OLD_NAMES = {"manylinux_2_17": "manylinux2014"}


def main(prefix: Path, version: str, platform: str, summary: str, folder: Path) -> None:
    platforms = [platform]
    platforms += [platform.replace(new, old) for new, old in OLD_NAMES.items() if new in platform]
    name, doc = f"clscope-{version}", prefix / "share/doc/clscope"
    program, info = f"{name}.data/scripts/clscope", f"{name}.dist-info"

    files = {program: (prefix / "bin/clscope").read_bytes()}
    for file in sorted(path for path in (prefix / "share").rglob("*") if path.is_file()):
        files[f"{name}.data/data/{file.relative_to(prefix)}"] = file.read_bytes()
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: clscope\nVersion: {version}\nSummary: {summary}\n"
        "License: MIT OR Apache-2.0\nDescription-Content-Type: text/markdown\n\n"
    ).encode() + (doc / "README.md").read_bytes()
    tags = "".join(f"Tag: py3-none-{each}\n" for each in platforms)
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: clscope\nRoot-Is-Purelib: false\n{tags}".encode()
    )
    record = "".join(f"{path},sha256={digest(data)},{len(data)}\n" for path, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = folder / f"{name}-py3-none-{'.'.join(platforms)}.whl"
    made = time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"]))[:6]
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path, made)
            entry.external_attr = (stat.S_IFREG | (0o755 if path == program else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    print(wheel)


def digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4], Path(sys.argv[5]))
