"""What a careful engineer would build without SLIP, on one tidy hourly station file.

usage: conventional.py STATION.csv > STATION.json      (needs numpy, pandas, pytorch)

Task: `temp` at each of the next 24 hours. The first three quarters of the rows train, the last
quarter scores. Prints the uncompressed RMSE and two bits-against-RMSE curves:

  readings  round each column (steps searched per column, useless columns dropped), send the
            changes, and forecast at the receiver: approach 1 of the SLIP paper
  forecast  forecast at the station, round its principal components, send the changes: approach 3

Both get a dead band, an ideal context entropy coder with no framing, and a receiver refitted on
what it receives.
"""

import json
import sys
from collections.abc import Iterable, Iterator
from importlib import import_module
from typing import Any

np, pd, torch, nn = (import_module(name) for name in ("numpy", "pandas", "torch", "torch.nn"))
Array = Any
Coded = tuple[Array, float, float]
Point = tuple[float, float]

LAGS = (0, 1, 2, 3, 6, 12, 18, 23)
STEPS = (0.03, 0.05, 0.08, 0.12, 0.18, 0.27, 0.4, 0.6, 0.9, 1.4, 2, 3)
BANDS = (0.5, 0.75)
torch.set_num_threads(1)


def lagged(x: Array) -> Array:
    return np.concatenate([np.roll(x, k, 0) for k in LAGS], 1)


class Task:
    def __init__(self, path: str) -> None:
        table = pd.read_csv(path, parse_dates=["time"])
        time, angle = table.pop("time").dt, np.radians(table.pop("wind_dir"))
        table["u"], table["v"] = table.wind_speed * np.sin(angle), table.wind_speed * np.cos(angle)
        if "rain" in table:
            table["rain"] = np.log1p(table.rain.clip(lower=0))
        n, cut = len(table), len(table) * 3 // 4
        self.scale = table.temp[:cut].std()
        table = (table - table[:cut].mean()) / table[:cut].std()
        self.x = table.ffill().fillna(0).values
        self.y = np.stack([table.temp.shift(-h) for h in range(1, 25)], 1)
        day, year = time.hour.values * 2 * np.pi / 24, time.dayofyear.values * 2 * np.pi / 365.25
        self.clock = np.stack([f(a) for a in (day, 2 * day, year) for f in (np.sin, np.cos)], 1)
        self.seasons = (self.clock[:, :4, None] * self.clock[:, None, 4:]).reshape(n, -1)
        rows = np.flatnonzero(~np.isnan(self.y).any(1) & table.temp.notna())
        self.train, self.test = rows[(rows >= 24) & (rows < cut - 24)], rows[rows >= cut + 24]

    def rmse(self, forecast: Array, rows: Array) -> float:
        return float(np.sqrt(np.mean((forecast[rows] - self.y[rows]) ** 2)) * self.scale)

    def ridge(self, features: Array, target: Array) -> Array:
        f = np.c_[features, self.clock, self.seasons, np.ones(len(features))]
        a = f[self.train]
        return f @ np.linalg.solve(a.T @ a + 3 * np.eye(a.shape[1]), a.T @ target[self.train])

    def network(self, features: Array, steps: int = 2500) -> Array:
        torch.manual_seed(0)
        f, y = (torch.tensor(a, dtype=torch.float32) for a in (np.c_[features, self.clock], self.y))
        skip = nn.Linear(f.shape[1], 24)
        body = nn.Sequential(nn.Linear(f.shape[1], 64), nn.SiLU(), nn.Linear(64, 24))
        optimizer = torch.optim.AdamW([*skip.parameters(), *body.parameters()], weight_decay=0.3)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
        rows = torch.tensor(self.train)
        for _ in range(steps):
            b = rows[torch.randint(len(rows), (256,))]
            optimizer.zero_grad()
            ((skip(f[b]) + body(f[b]) - y[b]) ** 2).mean().backward()
            optimizer.step()
            schedule.step()
        return (skip(f) + body(f)).detach().numpy()

    def forecast(self, x: Array) -> Array:
        return (2 * self.network(lagged(x)) + self.ridge(lagged(x), self.y)) / 3

    def code(self, column: Array, step: float, band: float) -> Coded:
        """The column as received, and its bits per row on the training and the test rows."""
        level, levels = 0, []
        for value in (column / step).tolist():
            level = round(value) if abs(value - level) > band else level
            levels.append(level)
        change = np.clip(np.diff(levels, prepend=0), -60, 60)
        context = np.clip(np.roll(change, 1), -2, 2) + 2
        counts = np.full((5, 121), 0.02)
        np.add.at(counts, (context[self.train], change[self.train] + 60), 1)
        bits = -np.log2(counts / counts.sum(1, keepdims=True))[context, change + 60]
        return np.array(levels) * step, bits[self.train].mean(), bits[self.test].mean()

    def point(self, coded: list[Coded]) -> Point:
        received = np.stack([c[0] for c in coded], 1)
        return round(sum(c[2] for c in coded), 3), round(self.rmse(self.forecast(received), self.test), 4)


def send_readings(task: Task) -> Iterator[Point]:
    options: list[list[Coded | None]]
    options = [[*(task.code(column, s, b) for s in STEPS for b in BANDS), None] for column in task.x.T]
    chosen = [o[6] for o in options]
    floor = task.rmse(task.ridge(lagged(task.x), task.y), task.train)
    for price in (0.003, 0.008, 0.02, 0.04, 0.08, 0.16, 0.3, 0.6):

        def cost(choice: list[Coded | None]) -> float:
            kept = [c for c in choice if c]
            if not kept:
                return float("inf")
            fit = task.ridge(lagged(np.stack([c[0] for c in kept], 1)), task.y)
            return (task.rmse(fit, task.train) / floor) ** 2 + price * sum(c[1] for c in kept)

        for i in list(range(len(chosen))) * 2:
            chosen[i] = min(options[i], key=lambda o: cost([*chosen[:i], o, *chosen[i + 1 :]]))
        yield task.point([c for c in chosen if c])


def send_forecast(task: Task, forecast: Array) -> Iterator[Point]:
    news = forecast - task.ridge(np.empty((len(forecast), 0)), forecast)
    variance, axes = np.linalg.eigh(np.cov(news[task.train].T))
    for share in (0.8, 1.3, 2, 3, 4.5, 6.5, 9):
        step = share * task.rmse(forecast, task.train) / task.scale
        for band in BANDS:
            kept = variance >= min(variance[-1], (0.3 * step) ** 2)
            yield task.point([task.code(c, step, band) for c in (news @ axes[:, kept]).T])


def frontier(points: Iterable[Point]) -> list[Point]:
    """The points that no other point beats on both bits and error, fewest bits first."""
    best: list[Point] = []
    for bits, error in sorted(points):
        if not best or error < best[-1][1]:
            best.append((bits, error))
    return best


def main(path: str) -> None:
    task = Task(path)
    forecast = task.forecast(task.x)
    print(
        json.dumps(
            {
                "persistence": round(
                    task.rmse(np.stack([np.roll(task.x[:, 0], 24 - h) for h in range(1, 25)], 1), task.test), 4
                ),
                "uncompressed": round(task.rmse(forecast, task.test), 4),
                "readings": frontier(send_readings(task)),
                "forecast": frontier(send_forecast(task, forecast)),
            }
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
