#!/usr/bin/env python3
"""Loads a receiver, and Mosquitto beside it, on loopback, and prints the table of docs/receiver.md.

Build first, and run it on an idle machine. It needs wrk and mosquitto, and takes about a minute.
"""

import argparse
import os
import re
import resource
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLE = SOURCE / "examples/jfk-2013.csv"
TEN_YEARS = 87_660
OLD_STATIONS = 100
PACED_RATE = 5000
WRK_CONNECTIONS = 32
WRK_SCRIPT = """
local requests = {}
init = function(args)
  for i = 1, tonumber(args[2]) do requests[i] = wrk.format("GET", "/v1/stations/" .. args[1] .. (i - 1) .. "/forecast") end
end
request = function() return requests[math.random(#requests)] end
done = function(summary, latency)
  local errors = summary.errors
  print("result", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e3,
        errors.connect + errors.read + errors.write + errors.status + errors.timeout)
end
"""


def output_of(*command: object) -> str:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return done.stdout


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True) as process:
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


def phase(fleet: subprocess.Popen[str]) -> float:
    """Waits for the end of the generator's next phase."""
    words = fleet.stdout.readline().split() if fleet.stdout else []
    return float(words[1]) if words else sys.exit("the load generator failed")


def peak_megabytes(process: subprocess.Popen[str]) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def cpu_seconds(process: subprocess.Popen[str]) -> float:
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def row(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


@dataclass
class Bench:
    build: Path
    folder: Path
    stations: int
    seconds: int
    port: int = 0
    http: int = 0

    def prepare(self, model: Path | None) -> None:
        slipcast = self.build / "cli/slipcast"
        for name in ("models", "keys"):
            (self.folder / name).mkdir()
        if model:
            shutil.copy(model, self.folder / "models/model")
        else:
            output_of(slipcast, "train", EXAMPLE, "--target", "temp", "--horizon", "1h..24h", "--bits", 2, "--quick",
                      "-o", self.folder / "models/model")
        output_of(slipcast, "keygen", "-o", self.folder / "key")
        names = [f"s{i}" for i in range(self.stations)] + [f"old{i}" for i in range(OLD_STATIONS)]
        for name in names:
            os.link(self.folder / "key", self.folder / f"keys/{name}.key")
        key = (self.folder / "key").read_text().strip()
        (self.folder / "psk").write_text("".join(f"{name}:{key}\n" for name in names))
        (self.folder / "wrk.lua").write_text(WRK_SCRIPT)

    @contextmanager
    def fleet(self, *arguments: object) -> Iterator[subprocess.Popen[str]]:
        with running(self.build / "tests/bench/bench_fleet", self.folder / "models/model", EXAMPLE, "--port", self.port,
                     "--key", self.folder / "key", *arguments) as process:
            phase(process)
            yield process

    def fetch(self, path: str) -> int:
        """Returns the number of lines."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.http}{path}", timeout=60) as response:
            return int(response.read().count(b"\n"))

    @contextmanager
    def receiver(self, state: str) -> Iterator[subprocess.Popen[str]]:
        self.port, self.http = free_port(), free_port()
        with running(self.build / "receiver/slipcast-receiver", "--models", self.folder / "models",
                     "--keys", self.folder / "keys", "--state", self.folder / state, "--log-level", "warning",
                     "--listen", f"127.0.0.1:{self.port}", "--http", f"127.0.0.1:{self.http}") as process:
            await_port(self.http)
            self.fetch("/healthz")
            yield process

    def flood(self, name: str, server: subprocess.Popen[str], fleet: subprocess.Popen[str]) -> float:
        cpu_before, start = cpu_seconds(server), time.monotonic()
        rate = phase(fleet)
        cores = (cpu_seconds(server) - cpu_before) / (time.monotonic() - start)
        row(f"{name}: one-reading messages, acknowledged", f"{rate:,.0f} a second, {cores / rate * 1e6:.1f} µs of CPU each")
        return rate

    def forecasts(self, what: str, fleet: subprocess.Popen[str], prefix: str, count: int) -> None:
        output = output_of("wrk", "-t1", f"-c{WRK_CONNECTIONS}", f"-d{self.seconds}s", "-s", self.folder / "wrk.lua",
                           f"http://127.0.0.1:{self.http}", "--", prefix, count)
        rate, p99_ms, errors = map(float, re.split(r"result\s+", output)[1].split())
        if errors:
            sys.exit(f"{errors:.0f} requests failed:\n{output}")
        row(f"{what}, while ingesting {phase(fleet):,.0f} messages a second", f"{rate:,.0f} a second, p99 {p99_ms:.1f} ms")

    def new_store(self) -> float:
        with self.receiver("new") as receiver, self.fleet("--stations", self.stations, "--flood", self.seconds,
                                                          "--paced", self.seconds, "--rate", PACED_RATE) as fleet:
            rate = self.flood("Slipcast", receiver, fleet)
            self.forecasts("Forecasts of random stations", fleet, "s", self.stations)
            row(f"Peak memory with {self.stations:,} stations connected", f"{peak_megabytes(receiver):.0f} MB")
        return rate

    def mosquitto(self, program: str) -> float:
        self.port = free_port()
        config = self.folder / "mosquitto.conf"
        config.write_text(f"user root\nlog_dest none\nallow_anonymous true\nset_tcp_nodelay true\n"
                          f"listener {self.port} 127.0.0.1\npsk_hint bench\npsk_file {self.folder / 'psk'}\n")
        with running(program, "-c", config) as broker:
            await_port(self.port)
            with self.fleet("--mqtt", "--stations", self.stations, "--flood", self.seconds) as fleet:
                return self.flood("Mosquitto", broker, fleet)

    def old_store(self) -> None:
        with self.receiver("old") as receiver:
            with self.fleet("--prefix", "old", "--stations", OLD_STATIONS, "--blocks", TEN_YEARS, "--behind", TEN_YEARS,
                            "--together", 256, "--flood", 300) as fleet:
                row(f"Backlog: ten years of hourly blocks from {OLD_STATIONS} stations", f"{phase(fleet):,.0f} blocks a second")
            with self.fleet("--stations", self.stations, "--paced", self.seconds, "--rate", PACED_RATE, "--behind", 4) as fleet:
                phase(fleet)
                self.forecasts("Forecasts of those stations", fleet, "old", OLD_STATIONS)
            start = time.monotonic()
            rows = self.fetch("/v1/stations/old0/predictions.csv") - 1
            row(f"One station's CSV, {rows:,} rows", f"{time.monotonic() - start:.2f} s")
            start = time.monotonic()
            self.fetch("/metrics")
            row("Metrics of every station", f"{time.monotonic() - start:.2f} s")
            row("Peak memory", f"{peak_megabytes(receiver):.0f} MB")
        row("That store on disk", f"{(self.folder / 'old/receiver.db').stat().st_size / 1e6:.0f} MB")
        start = time.monotonic()
        with self.receiver("old"):
            row("Restart on it, to the first answer", f"{time.monotonic() - start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=SOURCE / "build")
    parser.add_argument("--model", type=Path, help="trained on the bundled station; by default one is trained")
    parser.add_argument("--stations", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=4, help="of each measurement")
    parser.add_argument("--part", choices=["messages", "history"], help="run only this half")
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
        bench = Bench(arguments.build.resolve(), Path(folder).resolve(), arguments.stations, arguments.seconds)
        bench.prepare(arguments.model)
        print("| what | measured |\n|---|---|")
        if arguments.part != "history":
            row("Slipcast over Mosquitto", f"{bench.new_store() / bench.mosquitto(mosquitto):.1f} times")
        if arguments.part != "messages":
            bench.old_store()


if __name__ == "__main__":
    main()
