"""Real bits against error, measured on stream files through the public commands. Prints docs/method.md's tables.

usage: bench_bits.py stations STATION.csv...    tidy hourly files, each beside its STATION.json from conventional.py
       bench_bits.py gaussian                   a task whose bound is exact
       bench_bits.py classes TRAIN.csv TEST.csv the class is the column `label`

Needs numpy. SLIPCAST_BUILD names the build folder.
"""

import csv
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

np = import_module("numpy")
Array = Any
SLIPCAST = Path(os.environ.get("SLIPCAST_BUILD", Path(__file__).resolve().parents[2] / "build")) / "cli/slipcast"
LENGTHS = (1, 16, 1024)
HOURS = 24


def slipcast(*arguments: object) -> str:
    done = subprocess.run([SLIPCAST, *map(str, arguments)], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def columns(text: str, names: list[str]) -> Array:
    return np.array([[float(row[name] or "nan") for name in names] for row in csv.DictReader(text.splitlines())])


def round_trip(model: Path, data: Path, length: int, names: list[str]) -> tuple[float, Array]:
    """The whole file's bits a reading, and what it decodes to."""
    stream = model.with_suffix(".stream")
    slipcast("encode", model, data, "--block", length, "-o", stream)
    decoded = columns(slipcast("decode", model, stream), names)
    return 8 * stream.stat().st_size / len(decoded), decoded


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def honest_rmse(decoded: Array, predicted: Array, truth: Array) -> float:
    """A block's search sees later readings, which must earn it nothing."""
    plain = np.mean((decoded - truth) ** 2)
    return math.sqrt(max(plain, np.mean((predicted - truth) ** 2) + np.mean((decoded - predicted) ** 2)))


def peer_bits(curve: list[list[float]], error: float) -> tuple[float, bool]:
    """A peer's bits at this error, and whether it would need more still, its finest setting being worse."""
    bits, errors = np.array(curve[::-1]).T
    return math.exp(np.interp(error, errors, np.log(bits), right=-math.inf)), bool(error < errors[0])


def station_rows(path: Path, folder: Path, ratios: dict[tuple[int, str], list[float]]) -> None:
    header, *lines = path.read_text().splitlines()
    train, test, model = folder / "train.csv", folder / "test.csv", folder / "station.model"
    train.write_text("\n".join([header, *lines[: len(lines) * 3 // 4], ""]))
    test.write_text("\n".join([header, *lines[len(lines) * 3 // 4 :], ""]))
    peers = json.loads(path.with_suffix(".json").read_text())
    names = [f"temp+{hour}h" for hour in range(1, HOURS + 1)]
    windows = np.lib.stride_tricks.sliding_window_view(columns(test.read_text(), ["temp"])[:, 0], HOURS + 1)
    rows = HOURS + np.flatnonzero(~np.isnan(windows[HOURS:]).any(axis=1))
    truth = windows[rows, 1:]
    change = np.nan_to_num(np.abs(windows[rows, 0] - windows[rows - 1, 0]))
    stormy = change >= np.quantile(change, 0.99)
    for asked in (0.6, 1.2):
        slipcast("train", train, "--target", "temp", "--horizon", "1h..24h", "--bits", asked, "-o", model)
        predicted = columns(slipcast("predict", model, test), names)[rows]
        errors = [honest_rmse(predicted[some], predicted[some], truth[some]) for some in (..., stormy)]
        print_row(path.stem, asked, "no code", "", *(f"{error:.3f}" for error in errors), "", "")
        for length in LENGTHS:
            bits, decoded = round_trip(model, test, length, names)
            errors = [honest_rmse(decoded[rows][some], predicted[some], truth[some]) for some in (..., stormy)]
            gains = []
            for peer in ("readings", "forecast"):
                theirs, more = peer_bits(peers[peer], errors[0])
                ratios.setdefault((length, peer), []).append(theirs / bits)
                gains.append(f"{'over ' * more}{theirs / bits:.1f}x")
            print_row("", "", length, f"{bits:.2f}", *(f"{error:.3f}" for error in errors), *gains)


def stations(folder: Path, *paths: str) -> None:
    ratios: dict[tuple[int, str], list[float]] = {}
    print_header("station", "`--bits`", "block", "bits sent", "RMSE", "stormy hours", "readings", "forecast")
    for path in paths:
        station_rows(Path(path), folder, ratios)
    print()
    print_header("block", "fewer bits than the readings", "fewer bits than the forecast")
    for length in LENGTHS:
        means = (statistics.geometric_mean(ratios[length, peer]) for peer in ("readings", "forecast"))
        print_row(length, *(f"{mean:.1f}x" for mean in means))


def gaussian(folder: Path) -> None:
    rng = np.random.default_rng(11)
    mix = np.linalg.qr(rng.normal(size=(16, 4)))[0]
    names = [f"y{i}" for i in range(4)]
    header = ",".join([f"x{i}" for i in range(16)] + names)
    signals = {}
    for name, count in (("train.csv", 100_000), ("test.csv", 65_536)):
        inputs = rng.normal(size=(count, 16)).round(4)
        signals[name] = inputs @ mix
        table = np.hstack([inputs, signals[name] + rng.normal(0, 0.3, (count, 4))])
        np.savetxt(folder / name, table, "%.4f", ",", header=header, comments="")
    model, signal = folder / "gaussian.model", signals["test.csv"]
    print_header("`--bits`", *(f"blocks of {length:,}: sent, over the bound" for length in LENGTHS))
    for asked in (1, 4, 8):
        slipcast("train", folder / "train.csv", "--target", ",".join(names), "--bits", asked, "-o", model)
        cells = []
        for length in LENGTHS:
            bits, decoded = round_trip(model, folder / "test.csv", length, names)
            bound = 2 * math.log2(np.mean(signal**2) / np.mean((decoded - signal) ** 2))
            cells.append(f"{bits:.2f}, {bits - bound:+.2f}")
        print_row(asked, *cells)


def classes(folder: Path, train: str, test: str) -> None:
    model = folder / "classes.model"
    with open(test, newline="") as file:
        labels, truth, counts = np.unique(
            [row["label"] for row in csv.DictReader(file)], return_inverse=True, return_counts=True
        )
    entropy = -np.sum(counts / len(truth) * np.log2(counts / len(truth)))
    print_header("`--bits`", "bits sent", "I(Y;M)", "share about the label", "right")
    for asked in (3.5, 2.2):
        slipcast("train", train, "--target", "label", "--classify", "--bits", asked, "-o", model)
        bits, chances = round_trip(model, Path(test), 1024, [f"label={label}" for label in labels])
        useful = entropy + np.mean(np.log2(chances[np.arange(len(truth)), truth]))
        right = np.mean(chances.argmax(axis=1) == truth)
        print_row(asked, f"{bits:.2f}", f"{useful:.3f}", f"{useful / bits:.1%}", f"{right:.2%}")


if __name__ == "__main__":
    tasks: dict[str, Any] = {"stations": stations, "gaussian": gaussian, "classes": classes}
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        tasks[sys.argv[1]](Path(scratch), *sys.argv[2:])
