#!/usr/bin/env python3
"""Loads a receiver, and Mosquitto beside it, on loopback, and prints the table of docs/receiver.md.

Build first, and run it on an idle machine. It needs wrk and mosquitto, and takes about a minute.
"""

import argparse
import os
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLE = SOURCE / "examples/jfk-2013.csv"
TEN_YEARS = 87_660
FEW = 100
PACED_RATE = 5000
WRK_CONNECTIONS = 32
WRK_SECONDS = 4
WRK_SCRIPT = """
local requests = {}
init = function(args)
  for i = 1, tonumber(args[2]) do
    requests[i] = wrk.format("GET", "/v1/stations/" .. args[1] .. (i - 1) .. "/forecast")
  end
end
request = function() return requests[math.random(#requests)] end
done = function(summary, latency)
  local errors = summary.errors
  print("result", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
"""

Process = subprocess.Popen[str]


def output_of(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return done.stdout


@contextmanager
def running(*command: object) -> Iterator[Process]:
    with subprocess.Popen(
        [str(part) for part in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def await_port(port: int) -> None:
    for _ in range(4000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.005)
    sys.exit(f"nothing listens on port {port}")


def next_line(fleet: Process) -> str:
    return (fleet.stdout and fleet.stdout.readline()) or sys.exit("the load generator failed")


def begin(fleet: Process, count: int, blocks_a_record: int = 1, records_a_write: int = 1, rate: int = 0) -> None:
    """Returns as the stations start sending. The next line is the rate that they reached."""
    print(count, blocks_a_record, records_a_write, rate, file=fleet.stdin, flush=True)
    next_line(fleet)


def peak_megabytes(process: Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(process: Process) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def row(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


@dataclass
class Flood:
    rate: float
    cpu_s: float

    def __str__(self) -> str:
        return f"{self.rate:,.0f} ({self.cpu_s * 1e6:.1f} µs)"


def flood(server: Process, fleet: Process, count: int, records_a_write: int) -> Flood:
    begin(fleet, count, records_a_write=records_a_write)
    cpu_before, start = cpu_seconds(server), time.monotonic()
    rate = float(next_line(fleet))
    return Flood(rate, (cpu_seconds(server) - cpu_before) / (time.monotonic() - start) / rate)


@dataclass
class Bench:
    build: Path
    folder: Path
    stations: int
    port: int = 0
    http: int = 0

    def prepare(self, model: Path | None) -> None:
        slipcast = self.build / "cli/slipcast"
        for name in ("models", "keys"):
            (self.folder / name).mkdir()
        if model:
            shutil.copy(model, self.folder / "models/model")
        else:
            output_of(
                slipcast,
                "train",
                EXAMPLE,
                "--target",
                "temp",
                "--horizon",
                "1h..24h",
                "--bits",
                2,
                "--quick",
                "-o",
                self.folder / "models/model",
            )
        output_of(slipcast, "keygen", "-o", self.folder / "key")
        names = [
            f"{prefix}{i}" for prefix, count in [("few", FEW), ("old", FEW), ("s", self.stations)] for i in range(count)
        ]
        for name in names:
            os.link(self.folder / "key", self.folder / f"keys/{name}.key")
        key = (self.folder / "key").read_text().strip()
        (self.folder / "psk").write_text("".join(f"{name}:{key}\n" for name in names))
        (self.folder / "wrk.lua").write_text(WRK_SCRIPT)

    def fleet(self, prefix: str, stations: int, *arguments: object) -> AbstractContextManager[Process]:
        return running(
            self.build / "tests/bench/bench_fleet",
            self.folder / "models/model",
            EXAMPLE,
            "--port",
            self.port,
            "--key",
            self.folder / "key",
            "--prefix",
            prefix,
            "--stations",
            stations,
            *arguments,
        )

    def fetch(self, path: str) -> bytes:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.http}{path}", timeout=60) as response:
            return bytes(response.read())

    @contextmanager
    def receiver(self) -> Iterator[Process]:
        self.port, self.http = free_port(), free_port()
        with running(
            self.build / "receiver/slipcast-receiver",
            "--models",
            self.folder / "models",
            "--keys",
            self.folder / "keys",
            "--state",
            self.folder / "state",
            "--log-level",
            "warning",
            "--listen",
            f"127.0.0.1:{self.port}",
            "--http",
            f"127.0.0.1:{self.http}",
        ) as process:
            await_port(self.http)
            self.fetch("/healthz")
            yield process

    @contextmanager
    def mosquitto(self, program: str) -> Iterator[Process]:
        self.port = free_port()
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"user root\nlog_dest none\nallow_anonymous true\nlistener {self.port} 127.0.0.1\n"
            f"psk_hint bench\npsk_file {self.folder / 'psk'}\n"
        )
        with running(program, "-c", config) as broker:
            await_port(self.port)
            yield broker

    def flood_few(self, server: Process, *arguments: object) -> list[Flood]:
        with self.fleet("few", FEW, "--blocks", 5001, *arguments) as fleet:
            return [flood(server, fleet, 2000, 1), flood(server, fleet, 3000, 16)]

    def forecasts(self, what: str, fleet: Process, prefix: str, count: int) -> None:
        begin(fleet, -(-PACED_RATE * WRK_SECONDS // self.stations), rate=PACED_RATE)
        output = output_of(
            "wrk",
            "-t1",
            f"-c{WRK_CONNECTIONS}",
            f"-d{WRK_SECONDS}s",
            "-s",
            self.folder / "wrk.lua",
            f"http://127.0.0.1:{self.http}",
            "--",
            prefix,
            count,
        )
        rate, p99_ms, errors = map(float, output.split("result")[1].split())
        if errors:
            sys.exit(f"{errors:.0f} requests failed:\n{output}")
        row(
            f"Forecasts of {what}, while ingesting {float(next_line(fleet)):,.0f} messages a second",
            f"{rate:,.0f} a second, p99 {p99_ms:.1f} ms",
        )

    def timed_fetch(self, what: str, path: str) -> None:
        start = time.monotonic()
        lines = self.fetch(path).count(b"\n")
        row(f"{what}, {lines:,} lines", f"{time.monotonic() - start:.2f} s")

    def slipcast(self) -> list[Flood]:
        with self.receiver() as receiver:
            floods = self.flood_few(receiver)
            with self.fleet("s", self.stations, "--behind", 36) as fleet:
                floods.append(flood(receiver, fleet, 30, 1))
                self.forecasts(f"{self.stations:,} stations", fleet, "s", self.stations)
                with self.fleet("old", FEW, "--blocks", TEN_YEARS, "--behind", TEN_YEARS) as old:
                    begin(old, TEN_YEARS - 1, blocks_a_record=512)
                    row(
                        f"Backlog of ten years from each of {FEW} stations",
                        f"{float(next_line(old)):,.0f} blocks a second",
                    )
                self.forecasts("those with ten years", fleet, "old", FEW)
                self.timed_fetch("Ten years as CSV", "/v1/stations/old0/predictions.csv")
                self.timed_fetch("Metrics", "/metrics")
                row(f"Peak memory, with {self.stations:,} stations connected", f"{peak_megabytes(receiver):.0f} MB")
        row("The store on disk", f"{(self.folder / 'state/receiver.db').stat().st_size / 1e6:.0f} MB")
        start = time.monotonic()
        with self.receiver():
            row("Restart, to the first answer", f"{time.monotonic() - start:.2f} s")
        return floods

    def run(self, mosquitto: str) -> None:
        print("| what | measured |\n|---|---|")
        ours = self.slipcast()
        with self.mosquitto(mosquitto) as broker:
            theirs = self.flood_few(broker, "--mqtt")
            with self.fleet("s", self.stations, "--mqtt") as fleet:
                theirs.append(flood(broker, fleet, 30, 1))
        print("\n| one-reading messages a second (server's CPU for each) | Slipcast | Mosquitto | ratio |")
        print("|---|---|---|---|")
        loads = [
            f"{FEW} stations, a packet a message",
            f"{FEW} stations, 16 messages a packet",
            f"{self.stations:,} stations, a packet a message",
        ]
        for load, one, other in zip(loads, ours, theirs):
            print(f"| {load} | {one} | {other} | {one.rate / other.rate:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=SOURCE / "build")
    parser.add_argument("--model", type=Path, help="trained on the bundled station; by default one is trained")
    parser.add_argument("--stations", type=int, default=10_000)
    arguments = parser.parse_args()
    mosquitto = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
    if not mosquitto or not shutil.which("wrk"):
        sys.exit("install wrk and mosquitto first")
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if files < arguments.stations + 2200:
        sys.exit(f"raise the limit on open files to {arguments.stations + 2200}, or give fewer --stations")
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))

    # In the build folder, since /tmp may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        bench = Bench(arguments.build.resolve(), Path(folder).resolve(), arguments.stations)
        bench.prepare(arguments.model)
        bench.run(mosquitto)


if __name__ == "__main__":
    main()
