#!/usr/bin/env python3
"""Replays a month of an hourly station through the real daemons and through Mosquitto, and counts IP bytes.

The model is trained on the readings before the month. Everything runs on loopback in a new network namespace,
where every packet is captured. The sender's wall clock follows the readings, through libfaketime.

Needs root, and Debian's mosquitto, mosquitto-clients, libfaketime and iproute2.
"""

import argparse
import csv
import io
import json
import math
import os
import secrets
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLIPCAST_BUILD", SOURCE / "build")).resolve()
HORIZONS = range(1, 25)
FEWER_BYTES = 10
TIMETABLE = 4
LINKS = ("open", "reconnect")
QUIET_S = 0.06  # longer than TCP's delayed acknowledgement, so that no two sends share one
PATIENCE_S = 120
IPV4 = 0x0800


class Capture:
    """Counts the IP bytes to and from each TCP port on loopback."""

    def __init__(self) -> None:
        self.bytes: Counter[int] = Counter()
        self.seen_at: dict[int, float] = {}
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self.socket.bind(("lo", IPV4))
        threading.Thread(target=self.run, daemon=True).start()

    def run(self) -> None:
        while packet := self.socket.recv(65536):
            for port in struct.unpack_from("!HH", packet, 4 * (packet[0] & 15)):
                self.bytes[port] += len(packet)
                self.seen_at[port] = time.monotonic()

    def await_bytes(self, port: int, least: int) -> None:
        wait_for(lambda: self.bytes[port] >= least)

    def await_quiet(self, port: int) -> None:
        time.sleep(QUIET_S)
        while time.monotonic() - self.seen_at.get(port, 0) < QUIET_S:
            time.sleep(QUIET_S / 4)

    def check_complete(self) -> None:
        sol_packet, packet_statistics = 263, 6
        if struct.unpack("II", self.socket.getsockopt(sol_packet, packet_statistics, 8))[1]:
            sys.exit("the capture dropped packets; run it on a quieter machine")


@dataclass
class Bench:
    folder: Path
    target: str
    header: str
    lines: list[str]
    capture: Capture

    def readings(self) -> list[dict[str, str]]:
        return list(csv.DictReader([self.header, *self.lines]))

    def evaluate(self, *rule: object) -> Any:
        return json.loads(
            slipcast("eval", self.folder / "models/station.model", self.folder / "month.csv", "--json", *rule)
        )


def run(*command: object, given: bytes = b"") -> str:
    return subprocess.run(list(map(str, command)), input=given, stdout=subprocess.PIPE, check=True).stdout.decode()


def slipcast(*arguments: object) -> str:
    return run(BUILD / "cli/slipcast", *arguments)


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("a program did not answer")
        time.sleep(0.005)


@contextmanager
def running(*command: object, env: dict[str, str] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(PATIENCE_S)


def feed(process: subprocess.Popen[bytes], line: bytes) -> None:
    assert process.stdin and process.poll() is None, f"{process.args!r} has exited"
    process.stdin.write(line + b"\n")
    process.stdin.flush()


def await_listener(port: int) -> None:
    """Without connecting, which would be counted."""
    wait_for(lambda: f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text())


def time_of(reading: dict[str, str]) -> datetime:
    return datetime.fromisoformat(reading["time"]).replace(tzinfo=None)


def as_json(reading: dict[str, str]) -> bytes:
    values = {name: text if name == "time" else json.loads(text) for name, text in reading.items() if text}
    return json.dumps(values, separators=(",", ":")).encode()


def as_binary(readings: list[dict[str, str]]) -> bytes:
    """A time, then two bytes for each first value and one for each change. Only the size matters here."""
    return b"x" * (4 + (len(readings[0]) - 1) * (len(readings) + 1))


def through_mosquitto(bench: Bench, port: int, link: str, messages: list[bytes]) -> int:
    key, keys, config = secrets.token_hex(32), bench.folder / f"{port}.psk", bench.folder / f"{port}.conf"
    keys.write_text(f"station:{key}\n")
    config.write_text(
        f"user root\nlistener {port} 127.0.0.1\npsk_hint b\npsk_file {keys}\nuse_identity_as_username true\n"
    )
    publish = [
        "mosquitto_pub",
        "-h",
        "127.0.0.1",
        "-p",
        port,
        "--psk",
        key,
        "--psk-identity",
        "station",
        "-i",
        "station",
        "-t",
        "station",
        "-q",
        1,
        "-k",
        65535,
        "--nodelay",
    ]
    with running("mosquitto", "-c", config):
        await_listener(port)
        if link == "reconnect":
            for message in messages:
                run(*publish, "-s", given=message)
            bench.capture.await_quiet(port)
            return bench.capture.bytes[port]
        with running(*publish, "-l") as client:
            for message in messages:
                least = bench.capture.bytes[port] + len(message)
                feed(client, message)
                bench.capture.await_bytes(port, least)
                bench.capture.await_quiet(port)
            return bench.capture.bytes[port]


def served_rmse(bench: Bench, served: list[dict[str, str]]) -> float:
    truth = {time_of(r): float(r[bench.target]) for r in bench.readings() if r[bench.target]}
    squares = [
        (float(row[f"{bench.target}+{hours}h"]) - truth[due]) ** 2
        for row in served
        for hours in HORIZONS
        if (due := time_of(row) + timedelta(hours=hours)) in truth
    ]
    return math.sqrt(sum(squares) / len(squares))


def set_clock(clock: Path, reading: dict[str, str]) -> None:
    clock.with_suffix(".new").write_text(f"{time_of(reading):%Y-%m-%d %H:%M:%S}\n")
    clock.with_suffix(".new").replace(clock)


def through_slipcast(bench: Bench, port: int, link: str, *rule: object) -> tuple[int, float]:
    """The bytes, and the error of what the receiver served."""
    folder, clock, readings = bench.folder, bench.folder / f"{port}.clock", bench.readings()
    set_clock(clock, readings[0])
    faked = os.environ | {
        "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
        "TZ": "UTC",
        "FAKETIME_TIMESTAMP_FILE": str(clock),
        "FAKETIME_NO_CACHE": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
    }
    with running(
        BUILD / "receiver/slipcast-receiver",
        "--models",
        folder / "models",
        "--keys",
        folder / "keys",
        "--state",
        folder / f"{port}.receiver",
        "--listen",
        f"127.0.0.1:{port}",
        "--http",
        f"127.0.0.1:{port + 1}",
    ):
        await_listener(port + 1)
        with running(
            BUILD / "sender/slipcast-sender",
            "--model",
            folder / "models/station.model",
            "--input",
            "-",
            "--station",
            "station",
            "--key",
            folder / "keys/station.key",
            "--connect",
            f"127.0.0.1:{port}",
            "--state",
            folder / f"{port}.sender",
            *rule,
            "--link",
            link,
            env=faked,
        ) as sender:
            feed(sender, bench.header.encode())
            for reading, line in zip(readings, bench.lines):
                set_clock(clock, reading)
                feed(sender, line.encode())
                bench.capture.await_bytes(port, 1)
                bench.capture.await_quiet(port)
            spent = bench.capture.bytes[port]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port + 1}/v1/stations/station/predictions.csv?view=served") as answer:
            return spent, served_rmse(bench, list(csv.DictReader(io.TextIOWrapper(answer))))


def batch_length(bench: Bench, error: float) -> float:
    """The timetable that is served with this error, if exact readings took away all the error of coding."""
    figures = [bench.evaluate("--block", length) for length in range(1, 13)]
    coding = figures[0]["served_rmse"] ** 2 - figures[0]["uncompressed_rmse"] ** 2
    errors = [math.sqrt(f["served_rmse"] ** 2 - coding) for f in figures]
    for length, (low, high) in enumerate(pairwise(errors), 1):
        if error <= high:
            return length + max(error - low, 0) / (high - low)
    return len(errors)


def batches(readings: list[dict[str, str]], length: float) -> list[bytes]:
    cuts = [round(i * length) for i in range(math.ceil(len(readings) / length) + 1)]
    return [as_binary(readings[a:b]) for a, b in pairwise(cuts) if readings[a:b]]


def billed_bytes(figures: Any) -> float:
    return float(figures["billed_bytes_per_reading"] * figures["readings"])


def compare(bench: Bench, link: str) -> str:
    port, readings = 2000 + 10 * LINKS.index(link), bench.readings()
    with ThreadPoolExecutor() as pool:
        # A budget spends its cap whatever a block costs, so only a timetable puts eval's prices to the test.
        timed = pool.submit(through_slipcast, bench, port + 4, link, "--block", TIMETABLE)
        plain = through_mosquitto(bench, port, link, [as_json(reading) for reading in readings])
    budget = f"{plain // FEWER_BYTES}B/month"
    spent, error = through_slipcast(bench, port + 1, link, "--budget", budget)
    figures = bench.evaluate("--budget", budget, "--link", link)
    predicted = billed_bytes(figures)
    timed_bytes, timed_error = timed.result()
    timed_predicted = billed_bytes(bench.evaluate("--block", TIMETABLE, "--link", link))
    length = batch_length(bench, error)
    binary = through_mosquitto(bench, port + 3, link, batches(readings, length))
    return (
        f"{link}: {len(readings)} readings\n"
        f"  Mosquitto, JSON each hour      {plain:9,} B  RMSE {figures['uncompressed_rmse']:.3f}\n"
        f"  Slipcast, {budget:20} {spent:9,} B  RMSE {error:.3f} ({error / figures['uncompressed_rmse'] - 1:+.1%}),"
        f" {plain / spent:.1f}x fewer\n"
        f"  eval predicted                 {predicted:9,.0f} B  RMSE {figures['served_rmse']:.3f},"
        f" bytes {predicted / spent - 1:+.1%}\n"
        f"  Mosquitto, binary every {length:4.1f} h {binary:9,} B  same RMSE, {binary / spent:.1f}x ours\n"
        f"  Slipcast, --block {TIMETABLE:<12} {timed_bytes:9,} B  RMSE {timed_error:.3f}\n"
        f"  eval predicted                 {timed_predicted:9,.0f} B  bytes {timed_predicted / timed_bytes - 1:+.1%}"
    )


def prepare(folder: Path, station: Path, month: str, target: str) -> Bench:
    header, *lines = station.read_text().splitlines()
    replayed = [line for line in lines if line.startswith(month)]
    if not replayed:
        sys.exit(f"{station} has no line that starts with {month}")
    (folder / "month.csv").write_text("\n".join([header, *replayed, ""]))
    (folder / "before.csv").write_text("\n".join([header, *lines[: lines.index(replayed[0])], ""]))
    for name in ("models", "keys"):
        (folder / name).mkdir()
    slipcast("keygen", "-o", folder / "keys/station.key")
    slipcast(
        "train",
        folder / "before.csv",
        "--target",
        target,
        "--horizon",
        "1h..24h",
        "-o",
        folder / "models/station.model",
    )
    return Bench(folder, target, header, replayed, Capture())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "station",
        nargs="?",
        type=Path,
        default=SOURCE / "examples/jfk-2013.csv",
        help="hourly CSV whose first column, time, is ISO 8601 in UTC",
    )
    parser.add_argument("--month", default="2013-11")
    parser.add_argument("--target", default="temp")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        script = 'ip link set lo up mtu 1500 && exec "$@"'
        os.execvp("unshare", ["unshare", "--net", "sh", "-c", script, "sh", sys.executable, *sys.argv, "--isolated"])
    with tempfile.TemporaryDirectory(prefix="slipcast-") as folder, ThreadPoolExecutor() as pool:
        bench = prepare(Path(folder), options.station, options.month, options.target)
        results = list(pool.map(lambda link: compare(bench, link), LINKS))
        bench.capture.check_complete()
    print("\n".join(results))


if __name__ == "__main__":
    main()
