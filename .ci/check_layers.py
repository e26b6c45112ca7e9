"""Checks that every #include goes down the layers that common/meson.build declares, and that none forms a ring."""

import graphlib
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The layers that each program may use, with all that lie below them.
PROGRAMS = {
    "sender": ["stream", "link", "store"],
    "receiver": ["stream", "link", "store", "chart"],
    "cli": ["report", "link"],
}


def reachable_layers() -> dict[str, set[str]]:
    """For each layer and program, what it may include."""
    declared = re.findall(r"^\s*\['(\w+)', \[([^]]*)\],", (ROOT / "common/meson.build").read_text(), re.MULTILINE)
    uses = {name: re.findall(r"\w+", lower) for name, lower in declared} | PROGRAMS
    reach: dict[str, set[str]] = {}
    for name, lower in uses.items():
        reach[name] = {name}.union(*(reach[layer] for layer in lower))
    return reach


def includes(path: Path) -> list[str]:
    return re.findall(r'^#include "([^"]+/[^"]+)"', path.read_text(), re.MULTILINE)


def main() -> int:
    reach = reachable_layers()
    folders = [path for path in (ROOT / "common").iterdir() if path.is_dir()] + [ROOT / name for name in PROGRAMS]
    faults = [f"common/meson.build lacks the layer {folder.name}" for folder in folders if folder.name not in reach]
    headers: dict[str, list[str]] = {}
    for folder in folders:
        for path in sorted(folder.rglob("*.[ch]")):
            if path.suffix == ".h":
                headers[str(path.relative_to(folder.parent))] = includes(path)
            faults += [
                f"{path.relative_to(ROOT)}: {folder.name} may not include {header}"
                for header in includes(path)
                if header.split("/")[0] not in reach.get(folder.name, set())
            ]
    try:
        graphlib.TopologicalSorter(headers).prepare()
    except graphlib.CycleError as ring:
        faults.append("headers include each other: " + " <- ".join(ring.args[1]))
    print("\n".join(faults) or f"{len(folders)} folders depend one way")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
