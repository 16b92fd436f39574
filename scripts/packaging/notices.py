"""Reads `cargo metadata`, and prints the licences of the crates that clscope is built from."""

import json
import sys
from pathlib import Path
from typing import Any

LICENCE_NAMES = ("LICENSE", "LICENCE", "COPYING", "NOTICE", "UNLICENSE")


def dependencies(metadata: dict[str, Any]) -> list[dict[str, Any]]:
    """Other people's packages that the binary reaches, leaving out those of tests and builds."""
    packages = {package["id"]: package for package in metadata["packages"]}
    edges = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    waiting = [key for key, package in packages.items() if package["name"] == "clscope"]
    reached: set[str] = set()
    while waiting:
        for edge in edges[waiting.pop()]:
            linked = any(kind["kind"] is None for kind in edge["dep_kinds"])
            if linked and edge["pkg"] not in reached:
                reached.add(edge["pkg"])
                waiting.append(edge["pkg"])
    found = [packages[key] for key in reached if packages[key]["source"]]
    return sorted(found, key=lambda package: (package["name"], package["version"]))


def licence_texts(package: dict[str, Any]) -> set[str]:
    # A crate that bundles a C library keeps that library's licence a folder down.
    folder = Path(package["manifest_path"]).parent
    files = [*folder.glob("*"), *folder.glob("*/*")]
    return {
        file.read_text(encoding="utf-8", errors="replace").strip()
        for file in files
        if file.is_file() and file.name.upper().startswith(LICENCE_NAMES)
    }


def main() -> None:
    users: dict[str, list[str]] = {}
    print("clscope is built from these crates. Their licences follow.\n")
    for package in dependencies(json.load(sys.stdin)):
        print(f"{package['name']} {package['version']}: {package['license']}")
        for text in sorted(licence_texts(package)):
            users.setdefault(text, []).append(package["name"])
    for text, names in users.items():
        print(f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}")


if __name__ == "__main__":
    main()
