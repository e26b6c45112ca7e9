#!/usr/bin/env python3
"""Reproduces the figures of both papers as HTML pages, through slipcast's own commands. See docs/papers.md."""

import argparse
import json
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import bottle_figures
import slip_figures
from bench import Bench, CommandError, Json, Page
from samples import MnistError, read_mnist

ROOT = Path(__file__).resolve().parents[2]
PAPERS = {"slip": "Supervised learning with information penalties", "bottle": "Message in a bottle"}
FIGURES: dict[str, Callable[[Bench], Page]] = {
    "slip-2": slip_figures.digits,
    "slip-4": slip_figures.image_rows,
    "slip-stations": slip_figures.decoders,
    "bottle-2": bottle_figures.estimators,
    "bottle-3": bottle_figures.region,
    "bottle-4": bottle_figures.linear_models,
    "bottle-5": bottle_figures.moons,
    "bottle-6": bottle_figures.noisy_moons,
    "bottle-7": bottle_figures.dynamic_batch,
}
NEED_MNIST = {"slip-2", "slip-4", "bottle-7"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="figures:\n" + "\n".join(f"  {name:15}{figure.__doc__}" for name, figure in FIGURES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("mnist", type=Path, nargs="?", help="the folder with MNIST's four files")
    parser.add_argument("--figure", action="append", choices=FIGURES, metavar="NAME", help="only this one; repeats")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "build/papers", help="default: build/papers")
    parser.add_argument("--station", action="append", type=Path, help="an hourly record with a column temp; repeats")
    parser.add_argument("--slipcast", help="the program (default: the one in build/, or on the PATH)")
    parser.add_argument("--rough", action="store_true", help="tiny runs, which show only that everything works")
    arguments = parser.parse_args()
    arguments.figure = arguments.figure or list(FIGURES)
    if arguments.mnist is None and NEED_MNIST.intersection(arguments.figure):
        parser.error(f"{', '.join(sorted(NEED_MNIST))} need the folder with MNIST's files")
    if arguments.slipcast:
        program = shutil.which(arguments.slipcast)
    else:
        program = shutil.which(str(ROOT / "build/cli/slipcast")) or shutil.which("slipcast")
    if program is None:
        parser.error("found no slipcast program: build it with ./run test, or name it with --slipcast")
    arguments.slipcast = Path(program).resolve()
    return arguments


def save(bench: Bench, output: Path, name: str, description: Json) -> None:
    """The description stays beside its page, for the numbers and for the index."""
    source = output / f"{name}.json"
    source.write_text(json.dumps(description))
    bench.run("plot", source, "-o", output / f"{name}.html")


def reproduce(bench: Bench, output: Path, name: str) -> None:
    started = time.monotonic()
    bench.commands = []
    page = FIGURES[name](bench)
    parts = [
        {"table": [["The paper says", "<Measured here"], *page.findings]},
        *([{"notice": "A rough run: these figures mean nothing."}] if bench.rough else []),
        *page.parts,
        {"heading": "Commands"},
        {"code": "\n".join(bench.commands)},
    ]
    save(bench, output, name, {"title": FIGURES[name].__doc__, "subtitle": PAPERS[name.split("-")[0]], "parts": parts})
    print(f"{name}: {FIGURES[name].__doc__} ({time.monotonic() - started:.0f} s)")
    for claim, measured in page.findings:
        print(f"  {claim}\n      {measured}", flush=True)


def save_index(bench: Bench, output: Path) -> None:
    parts: list[Json] = []
    for paper, title in PAPERS.items():
        parts.append({"heading": title})
        for name in FIGURES:
            if name.startswith(paper) and (output / f"{name}.json").exists():
                page = json.loads((output / f"{name}.json").read_text())
                parts += [{"link": {"text": page["title"], "file": f"{name}.html"}}, page["parts"][0]]
    save(bench, output, "index", {"title": "Both papers, reproduced", "parts": parts})


def main() -> None:
    arguments = parse_arguments()
    stations = arguments.station or [ROOT / "examples/jfk-2013.csv"]
    try:
        if NEED_MNIST.intersection(arguments.figure):
            for part in ("train", "t10k"):
                read_mnist(arguments.mnist, part, 1)
        arguments.output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="slipcast-papers-") as folder:
            bench = Bench(arguments.slipcast, arguments.mnist, Path(folder), stations, arguments.rough)
            for name in arguments.figure:
                reproduce(bench, arguments.output, name)
            save_index(bench, arguments.output)
    except (CommandError, MnistError, OSError) as fault:
        sys.exit(f"reproduce.py: {fault}")
    print(f"Open {arguments.output / 'index.html'}")


if __name__ == "__main__":
    main()
