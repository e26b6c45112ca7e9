#!/usr/bin/env python3
"""Measures how often the served 80% intervals hold the truth, through both daemons.

Each file has the columns time (as 2013-10-01T06:00:00Z) and temp. A model is trained on its first three quarters,
and the rest is sent in blocks of 1 and of 49 readings, so that the second waits up to two days between blocks.
"""

import argparse
import csv
import json
import tempfile
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from bench_receiver import EXAMPLE, SOURCE, Bench, output_of

WAITS_H = {"fresh": range(1), "rolled 1-5 h": range(1, 6), "6-23 h": range(6, 24), "24-48 h": range(24, 49)}


def coverage(bench: Bench, station: str, truth: dict[str, float]) -> dict[str, list[bool]]:
    hits: dict[str, list[bool]] = defaultdict(list)
    for row in json.loads(bench.fetch(f"/v1/stations/{station}/predictions.json?view=served")):
        wait = datetime.fromisoformat(row["time"]) - datetime.fromisoformat(row["known_at"])
        for name in (name for name, hours in WAITS_H.items() if wait.total_seconds() // 3600 in hours):
            hits[name] += [
                p["low"] <= truth[p["valid_at"]] <= p["high"] for p in row["predictions"] if p["valid_at"] in truth
            ]
    return hits


def measure(build: Path, folder: Path, data: Path) -> list[float]:
    header, *lines = data.read_text().splitlines(keepends=True)
    cut = len(lines) * 3 // 4
    (folder / "train.csv").write_text("".join([header, *lines[:cut]]))
    (folder / "test.csv").write_text("".join([header, *lines[cut:]]))
    truth = {row["time"]: float(row["temp"]) for row in csv.DictReader([header, *lines[cut:]]) if row["temp"]}
    for name in ("models", "keys"):
        (folder / name).mkdir()
    model = folder / "models/model"
    output_of(
        build / "cli/slipcast", "train", folder / "train.csv", "--target", "temp", "--horizon", "1h..24h", "-o", model
    )
    bench = Bench(build, folder, 0)
    with bench.receiver():
        for block in (1, 49):
            key = folder / f"keys/b{block}.key"
            output_of(build / "cli/slipcast", "keygen", "-o", key)
            output_of(
                build / "sender/slipcast-sender",
                "--model",
                model,
                "--input",
                folder / "test.csv",
                "--once",
                "--station",
                f"b{block}",
                "--key",
                key,
                "--state",
                folder / f"b{block}",
                "--block",
                block,
                "--connect",
                f"127.0.0.1:{bench.port}",
            )
        hits = coverage(bench, "b49", truth) | coverage(bench, "b1", truth)
    return [sum(hits[name]) / len(hits[name]) for name in WAITS_H]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", default=[EXAMPLE])
    parser.add_argument("--build", type=Path, default=SOURCE / "build")
    arguments = parser.parse_args()
    print(f"| station | {' | '.join(WAITS_H)} |\n{'|---' * (len(WAITS_H) + 1)}|")
    for data in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            shares = measure(arguments.build.resolve(), Path(folder), data)
        print(f"| {data.stem} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
