#!/usr/bin/env python3
"""Times each path that users wait for, beside its peer, and prints the tables of docs/benchmarks.md.

Build first, and run it on an idle machine. It generates its inputs, and takes about three minutes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from stations import YEAR, write_station

HERE = Path(__file__).resolve().parent
FORECAST = ("--target", "temp", "--horizon", "1h..24h", "--bits", 1)
SENSORS = 8

Rows = Iterator[tuple[str, ...]]


@dataclass
class Cost:
    seconds: float
    peak_bytes: float

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {self.peak_bytes / 1e6:.0f} MB"


def output_of(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return done.stdout.strip()


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def row_rate(seconds: float) -> str:
    return f"{float(f'{1 / seconds:.3g}'):,.0f} rows/s"


@dataclass
class Bench:
    build: Path
    peer_python: Path | None
    folder: Path

    def program(self, name: str, *arguments: object) -> list[float]:
        return [float(word) for word in output_of(self.build / "tests/bench" / name, *arguments).split()]

    def slipcast(self, *arguments: object, repeats: int = 1) -> Cost:
        """The whole process; the median of the repeats."""
        runs = sorted(
            self.program("bench_process", self.build / "cli/slipcast", *arguments) for _ in range(repeats)
        )
        return Cost(*runs[repeats // 2])

    def beside_peer(self, ours: float, show: Callable[[float], str], *arguments: object) -> tuple[str, ...]:
        if not self.peer_python:
            return show(ours), "", ""
        theirs = float(output_of(self.peer_python, HERE / "peers.py", *arguments))
        return show(ours), show(theirs), f"{theirs / ours:.1f}x"

    def station(self, rows: int, columns: int = SENSORS) -> Path:
        path = self.folder / f"{rows}x{columns}.csv"
        return path if path.exists() else write_station(path, rows, columns)

    def forecaster(self) -> Path:
        """Of the size that real stations get. Made-up weather is simpler, and would get a faster model."""
        path = self.folder / "forecaster.slip"
        if not path.exists():
            self.slipcast(
                "train", self.station(4 * YEAR), *FORECAST, "--encoder", 128, "--latent", 10, "-o", path
            )
        return path


def peers(bench: Bench) -> Rows:
    yield "path", "peer", "Slipcast", "peer's", "ratio"
    for task, shape in (
        ("weather", "64-64-8-64-24, batch 256"),
        ("images", "784-128-128-10-128-10, batch 128"),
    ):
        [ours] = bench.program("bench_training", task)
        yield f"SLIP training, {shape}", "PyTorch", *bench.beside_peer(ours, row_rate, task)
    for points in 200, 2000:
        [ours] = bench.program("bench_training", "kernel", points)
        title = f"Kernel bound and gradient, {points:,} points in 10 dimensions"
        yield title, "PyTorch", *bench.beside_peer(ours, duration, "kernel", points)
    for rows in 4 * YEAR, 870_000:
        path = bench.station(rows, 20)
        ours = bench.slipcast("inspect", path, repeats=3).seconds
        title = f"Reading a CSV file of {path.stat().st_size / 1e6:.0f} MB (`inspect`, whole process)"
        yield title, "pandas", *bench.beside_peer(ours, duration, "csv", path)


def coding(bench: Bench) -> Rows:
    yield "path", "blocks of 1", "blocks of 16", "blocks of 1,024"
    model, year, blocks = bench.forecaster(), bench.station(YEAR), (1, 16, 1024)
    encodings, decodings = zip(*(bench.program("bench_coding", model, year, block) for block in blocks))
    yield "Encoding a reading, one core", *map(duration, encodings)
    yield "Decoding to a 24-hour forecast, one core", *map(row_rate, decodings)
    streams = {block: bench.folder / f"{block}.stream" for block in blocks}
    costs = [bench.slipcast("encode", model, year, "-o", streams[n], "--block", n, repeats=5) for n in blocks]
    yield "`encode` of a year, whole process", *(duration(cost.seconds) for cost in costs)
    costs = [bench.slipcast("decode", model, streams[block], repeats=5) for block in blocks]
    yield "`decode` of a year, whole process", *(duration(cost.seconds) for cost in costs)


def training(bench: Bench) -> Rows:
    yield "`train` with default settings and `--bits 1`", "time and memory"
    for years in 1, 4:
        cost = bench.slipcast(
            "train", bench.station(years * YEAR), *FORECAST, "-o", bench.folder / "scratch.slip"
        )
        yield f"{years * YEAR:,} hourly readings of {SENSORS} sensors, 24 horizons", str(cost)


def growth(title: str, costs: list[Cost]) -> tuple[str, ...]:
    small, large = costs
    ratios = f"{large.seconds / small.seconds:.1f}x, {large.peak_bytes / small.peak_bytes:.1f}x"
    return title, str(small), str(large), ratios


def scaling(bench: Bench) -> Rows:
    yield "command", "small", "ten times the size", "growth"
    scratch, model = bench.folder / "scratch.slip", bench.forecaster()
    long = [bench.station(rows) for rows in (100_000, 1_000_000)]
    wide = [bench.station(YEAR, columns) for columns in (20, 200)]
    for size, files in ("100,000 rows", long), ("20 columns", wide):
        yield growth(f"`inspect`, {size}", [bench.slipcast("inspect", path) for path in files])
        yield growth(
            f"`train`, {size}", [bench.slipcast("train", path, *FORECAST, "-o", scratch) for path in files]
        )
    yield growth("`predict`, 100,000 rows", [bench.slipcast("predict", model, path) for path in long])
    costs = [
        bench.slipcast("encode", model, path, "-o", path.with_suffix(".stream"), "--block", 1024)
        for path in long
    ]
    yield growth("`encode`, 100,000 rows", costs)
    costs = [bench.slipcast("decode", model, path.with_suffix(".stream")) for path in long]
    yield growth("`decode`, 100,000 rows", costs)


TABLES = {"peers": peers, "training": training, "coding": coding, "scaling": scaling}


def describe_machine(bench: Bench) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = next(
        (line.split(":")[1].strip() for line in lines if line.startswith("model name")), os.uname().machine
    )
    parts = [cpu, output_of(bench.build / "tests/bench/bench_training", "machine")]
    if bench.peer_python:
        parts.append(output_of(bench.peer_python, HERE / "peers.py", "versions"))
    return ", ".join(parts) + "."


def print_table(rows: Rows) -> None:
    for number, cells in enumerate(rows):
        print("| " + " | ".join(cells) + " |", flush=True)
        if number == 0:
            print("|" + "---|" * len(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="a Python that has PyTorch and pandas")
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build", help="default: build/")
    parser.add_argument("--only", choices=TABLES, action="append", help="print this table alone; repeats")
    options = parser.parse_args()
    if not (options.build / "tests/bench/bench_training").exists():
        sys.exit(f"{options.build} has no benchmark programs; build with the tests, as ./run test does")
    with tempfile.TemporaryDirectory(prefix="slipcast-bench-") as folder:
        bench = Bench(options.build, options.peers, Path(folder))
        print(describe_machine(bench))
        for name in options.only or TABLES:
            print(f"\n## {name.capitalize()}\n")
            print_table(TABLES[name](bench))


if __name__ == "__main__":
    main()
