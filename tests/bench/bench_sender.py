#!/usr/bin/env python3
"""Measures the sender's footprint and how fast it drains a backlog, on loopback, for the table in docs/sender.md.

Build first, and run it on an idle machine. It takes about a minute.
"""

import argparse
import json
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLE = SOURCE / "examples/jfk-2013.csv"
YEAR = 8760
IDLE_S = 10
PATIENCE_S = 900


def output_of(*command: object) -> str:
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, check=True).stdout


@contextmanager
def running(*command: object) -> Iterator[int]:
    with subprocess.Popen([str(part) for part in command], stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the daemons make no progress")
        time.sleep(0.1)


def append_readings(path: Path, start: int, end: int) -> None:
    """The bundled year over and over, hourly from 1900."""
    header, *rows = EXAMPLE.read_text().splitlines()
    origin = datetime(1900, 1, 1, tzinfo=timezone.utc)
    with path.open("a") as file:
        file.write(f"{header}\n" if start == 0 else "")
        for hour in range(start, end):
            file.write(f"{(origin + timedelta(hours=hour)).isoformat()},{rows[hour % len(rows)].partition(',')[2]}\n")


def process_figure(pid: int, file: str, key: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key + ":"))


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build, self.folder = build, folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        for name in "keys", "models":
            (folder / name).mkdir()
        slipcast, self.model = build / "cli/slipcast", folder / "models/model"
        output_of(slipcast, "train", EXAMPLE, "-o", self.model, "--target", "temp", "--horizon", "1h..24h", "--bits", 2)
        for station in "year", "million":
            output_of(slipcast, "keygen", "-o", folder / f"keys/{station}.key")

    def receiver(self) -> list[object]:
        folders = [f"--{name}={self.folder / name}" for name in ("models", "keys", "state")]
        return [self.build / "receiver/slipcast-receiver", *folders, "--listen", self.address, "--http", "127.0.0.1:0"]

    def sender(self, station: str, block: int) -> list[object]:
        files = {"model": "models/model", "input": f"{station}.csv", "key": f"keys/{station}.key", "state": station}
        paths = [f"--{option}={self.folder / name}" for option, name in files.items()]
        program = self.build / "sender/slipcast-sender"
        return [program, *paths, "--station", station, "--connect", self.address, "--block", block]

    def has(self, station: str, **figures: int) -> bool:
        command = [str(part) for part in self.sender(station, 1)] + ["--status", "--json"]
        status = json.loads(subprocess.run(command, capture_output=True, check=False).stdout or "{}")
        return all(status.get(key) == value for key, value in figures.items())

    def queue_a_year(self) -> None:
        append_readings(self.folder / "year.csv", 0, YEAR)
        with running(*self.sender("year", 1)):
            wait_for(lambda: self.has("year", backlog_readings=YEAR))

    def drain_the_year(self) -> None:
        start = time.monotonic()
        output_of(*self.sender("year", 1), "--once")
        print(f"a year of one-reading blocks drains in {time.monotonic() - start:.2f} s")

    def footprint(self, readings: int) -> None:
        with running(*self.sender("million", 8)) as pid:
            marks = [0, readings // 100, readings // 10, readings]
            for start, end in zip(marks, marks[1:]):
                append_readings(self.folder / "million.csv", start, end)
                wait_for(lambda: self.has("million", readings=end, backlog_blocks=0))
                now_mb, peak_mb = (process_figure(pid, "status", key) * 1024 / 1e6 for key in ("VmRSS", "VmHWM"))
                print(f"after {end:,} readings: {now_mb:.1f} MB resident, {peak_mb:.1f} MB at the peak")
            time.sleep(1)
            before = process_figure(pid, "io", "wchar")
            time.sleep(IDLE_S)
            print(f"idle for {IDLE_S} s: {process_figure(pid, 'io', 'wchar') - before} bytes written")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=SOURCE / "build")
    parser.add_argument("--readings", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="slipcast-") as folder:
        bench = Bench(options.build.resolve(), Path(folder))
        bench.queue_a_year()
        with running(*bench.receiver()):
            time.sleep(1)
            bench.drain_the_year()
            bench.footprint(options.readings)


if __name__ == "__main__":
    main()
