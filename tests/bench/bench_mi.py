#!/usr/bin/python3
"""Sets `slipcast mi` beside scikit-learn's nearest-neighbour estimate, and times the other methods.

Needs Debian's python3-sklearn. Our times are the whole command's, with reading the file and the check on a quarter
of the rows; scikit-learn's are of the call alone, on arrays in memory. These two are the best of three.
"""

import argparse
import json
import math
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

SOURCE = Path(__file__).resolve().parents[2]


def timed(estimate: Callable[[], float], repeats: int) -> str:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        bits = estimate()
        seconds.append(time.perf_counter() - started)
    return f"{bits:.5f} bits in {min(seconds):.3f} s"


def ours(build: Path, data: Path, y: str, method: str) -> float:
    command = [str(build / "cli/slipcast"), "mi", str(data), "--x", "x", "--y", y, "--method", method, "--json"]
    return float(json.loads(subprocess.check_output(command))["bits"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--build", type=Path, default=SOURCE / "build")
    arguments = parser.parse_args()
    rng = random.Random(1)
    xs = [rng.gauss(0, 1) for _ in range(arguments.rows)]
    ys = [0.8 * x + 0.6 * rng.gauss(0, 1) for x in xs]
    classes = ["high" if y > 0 else "low" for y in ys]
    inputs = numpy.array(xs).reshape(-1, 1)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "pairs.csv"
        data.write_text("x,number,class\n" + "".join(f"{x},{y},{c}\n" for x, y, c in zip(xs, ys, classes, strict=True)))
        for y, peer, values in (
            ("number", mutual_info_regression, numpy.array(ys)),
            ("class", mutual_info_classif, numpy.array(classes)),
        ):
            print(f"{y}, knn:", timed(partial(ours, arguments.build, data, y, "knn"), 3))
            print(f"{y}, scikit-learn:", timed(lambda: float(peer(inputs, values)[0]) / math.log(2), 3))
        for method in ("bins", "kde", "kde-cv", "variational"):
            print(f"number, {method}:", timed(partial(ours, arguments.build, data, "number", method), 1))
    print(f"number, truth: {-math.log2(0.36) / 2:.5f} bits")


if __name__ == "__main__":
    main()
