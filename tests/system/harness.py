"""Runs the built programs for the system tests, with the daemons on loopback.

    class Delivery(harness.Case):
        def test_every_reading_arrives(self):
            self.add_station("roof")
            receiver = self.start_receiver()
            self.send("roof", receiver, harness.later_readings(200), "--block", 16)
            self.assertEqual(receiver.json("/v1/stations/roof")["readings"], 200)

    if __name__ == "__main__":
        unittest.main()
"""

import fcntl
import hashlib
import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("SLIPCAST_SOURCE", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("SLIPCAST_BUILD", SOURCE / "build")).resolve()
EXAMPLE = SOURCE / "examples/jfk-2013.csv"
SLIPCAST = BUILD / "cli/slipcast"
SENDER = BUILD / "sender/slipcast-sender"
RECEIVER = BUILD / "receiver/slipcast-receiver"
PATIENCE_S = 120
TRAINING_ROWS = 1500
SKIPPED = 77  # the exit status that Meson reports as a skipped test


def run(*command, status=0, **options):
    """Runs a command to its end and checks its exit status, unless that is None."""
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, errors="replace", check=False,
        **{"timeout": PATIENCE_S, **options},
    )
    if status is not None and done.returncode != status:
        raise AssertionError(f"{done.args} exited {done.returncode}, not {status}:\n{done.stdout}{done.stderr}")
    return done


def slipcast(*arguments, **options):
    return run(SLIPCAST, *arguments, **options).stdout


def wait_for(condition, what="the condition"):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def readings(start, count):
    """Rows of the bundled station, as CSV text with the header."""
    header, *rows = EXAMPLE.read_text().splitlines(keepends=True)
    return header + "".join(rows[start : start + count])


def later_readings(count):
    """Rows that small_model() was not trained on."""
    return readings(TRAINING_ROWS, count)


def small_model(seed=1):
    """The path of a quickly trained forecaster of temp+1h..6h, which all tests of one build share."""
    version = hashlib.sha256(SLIPCAST.read_bytes()).hexdigest()[:12]
    path = BUILD / f"tests/system/small-{version}-{seed}.slip"
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path.parent / "small.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            slipcast(
                "train", "-", "-o", path, "--target", "temp", "--horizon", "1h..6h", "--seed", seed,
                "--epochs", 3, "--encoder", 16, "--decoder", 16, "--latent", 3, "--bits", 2, "--quick",
                input=readings(0, TRAINING_ROWS),
            )
    return path


class Daemon:
    """A program in the background, with both its outputs in one log."""

    def __init__(self, *command, **options):
        self.output = tempfile.NamedTemporaryFile(prefix="slipcast-log-")
        self.process = subprocess.Popen(
            [str(part) for part in command], stdout=self.output, stderr=self.output,
            **{"stdin": subprocess.DEVNULL, **options},
        )

    def log(self):
        return Path(self.output.name).read_text(errors="replace")

    def await_log(self, part, count=1):
        wait_for(lambda: self.process.poll() is not None or self.log().count(part) >= count, repr(part))
        if self.log().count(part) < count:
            raise AssertionError(f"exited {self.process.returncode} before {part!r}:\n{self.log()}")

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_S)

    def close(self):
        """A daemon that still runs must stop cleanly, which is when a sanitizer reports leaks."""
        try:
            if self.process.poll() is None and self.stop() != 0:
                raise AssertionError(f"exited {self.process.returncode}:\n{self.log()}")
        finally:
            self.process.kill()
            self.output.close()


class Receiver(Daemon):
    """`port` is for stations and `http_port` for clients."""

    def __init__(self, folder, *arguments, port=0, **options):
        super().__init__(
            RECEIVER, "--models", folder / "models", "--keys", folder / "keys", "--state", folder / "receiver",
            "--listen", f"127.0.0.1:{port}", "--http", "127.0.0.1:0", *arguments, **options,
        )
        self.port = self.http_port = 0

    def await_ready(self):
        self.port = self.logged_port("listening for stations on 127.0.0.1:")
        self.http_port = self.logged_port("serving HTTP on http://127.0.0.1:")

    def logged_port(self, announcement):
        self.await_log(announcement)
        return int(self.log().split(announcement)[1].split()[0].rstrip("/"))

    def request(self, path, headers=None, method="GET"):
        """Returns the response, with its body as `text`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.http_port, timeout=PATIENCE_S)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def get(self, path):
        response = self.request(path)
        if response.status != 200:
            raise AssertionError(f"GET {path} gave {response.status}: {response.text}")
        return response.text

    def json(self, path):
        return json.loads(self.get(path))


class Case(unittest.TestCase):
    """Each test gets `folder`, holding models/ and keys/, and its daemons are stopped after it."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="slipcast-")))
        (self.folder / "models").mkdir()
        (self.folder / "keys").mkdir()

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def add_station(self, name, model=None):
        """Makes keys/NAME.key and models/NAME.slip."""
        slipcast("keygen", "-o", self.folder / f"keys/{name}.key")
        shutil.copy(model or small_model(), self.folder / f"models/{name}.slip")

    def start(self, *command, **options):
        daemon = Daemon(*command, **options)
        self.addCleanup(daemon.close)
        return daemon

    def start_receiver(self, *arguments, **options):
        receiver = Receiver(self.folder, *arguments, **options)
        self.addCleanup(receiver.close)
        receiver.await_ready()
        return receiver

    def sender_arguments(self, name, port, source):
        return [
            "--model", self.folder / f"models/{name}.slip", "--input", source, "--station", name,
            "--key", self.folder / f"keys/{name}.key", "--connect", f"127.0.0.1:{port}",
            "--state", self.folder / f"sender-{name}",
        ]

    def send(self, name, receiver, text, *arguments, **options):
        """Writes the station's input file and delivers it with --once."""
        source = self.write(f"{name}.csv", text)
        return run(SENDER, *self.sender_arguments(name, receiver.port, source), "--once", *arguments, **options)
