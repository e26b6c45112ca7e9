"""Made-up hourly weather for the benchmark, the same on every run."""

import math
import random
from datetime import date, timedelta
from pathlib import Path

YEAR = 8760
DISTINCT_ROWS = 4 * YEAR
HOURS = [f"T{hour:02}:00:00Z," for hour in range(24)]


def readings(count: int, columns: int) -> list[str]:
    """Seasons, days, and sensors that see a few slow fronts early or late. One cell in 200 is empty."""
    rng = random.Random(columns)
    lags = [rng.randrange(12) for _ in range(columns)]
    mixes = [[rng.gauss(0, 1) for _ in range(3)] for _ in range(columns)]
    fronts, trends = [[0.0] * 3] * 12, [0.0] * 3
    lines = []
    for hour in range(count):
        trends = [0.8 * trend + rng.gauss(0, 0.1) for trend in trends]
        fronts = [[0.98 * front + trend for front, trend in zip(fronts[0], trends)], *fronts[:11]]
        season, day = math.cos(math.tau * hour / YEAR), math.cos(math.tau * hour / 24)
        cells = []
        for lag, (a, b, c) in zip(lags, mixes):
            x, y, z = fronts[lag]
            swing = 4 + 3 * math.tanh(x * y / 4)
            value = 15 - 10 * season - swing * day + a * x + b * y + c * abs(z) + rng.random()
            cells.append(f"{value:.1f}" if rng.random() > 0.005 else "")
        lines.append(",".join(cells) + "\n")
    return lines


def write_station(path: Path, rows: int, columns: int) -> Path:
    """The first column is `temp`. The weather repeats after four years."""
    lines = readings(min(rows, DISTINCT_ROWS), columns)
    with path.open("w") as out:
        out.write(",".join(["time", "temp", *(f"sensor{i}" for i in range(1, columns))]) + "\n")
        for first in range(0, rows, 24):
            day = (date(1901, 1, 1) + timedelta(hours=first)).isoformat()
            out.writelines(
                day + HOURS[i - first] + lines[i % len(lines)] for i in range(first, min(first + 24, rows))
            )
    return path
