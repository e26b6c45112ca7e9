"""The sender daemon against a real receiver on loopback."""

import json
import os
import resource
import select
import shutil
import signal
import socket
import subprocess
import threading
import time
import tty
import unittest

import harness
from harness import SENDER, later_readings, run, wait_for


def rows(start, end):
    return "".join(later_readings(end).splitlines(keepends=True)[1 + start :])


class ForgetfulProxy:
    """Like a carrier's: it forgets a connection that has idled, and resets it when it is next used."""

    IDLE_S = 0.9

    def __init__(self, target):
        self.target, self.resets, self.open = target, 0, 0
        self.server = socket.create_server(("127.0.0.1", 0))
        self.port = self.server.getsockname()[1]
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        try:
            while True:
                with self.server.accept()[0] as near, socket.create_connection(("127.0.0.1", self.target)) as far:
                    self.open = 1
                    self.carry({near: far, far: near})
                self.open = 0
        except OSError:
            pass

    def carry(self, ends):
        while True:
            since = time.monotonic()
            end = select.select(list(ends), [], [])[0][0]
            if time.monotonic() - since > self.IDLE_S:
                self.resets += 1
                return
            if not (data := end.recv(65536)):
                return
            ends[end].sendall(data)


class Sender(harness.Case):
    def setUp(self):
        super().setUp()
        self.add_station("roof")
        self.receiver = self.start_receiver()
        self.input = self.write("roof.csv", later_readings(0))
        self.state = self.folder / "sender-roof"

    def arguments(self, **changes):
        """The usual arguments, with options changed or added."""
        usual = self.sender_arguments("roof", self.receiver.port, self.input)
        options = {**dict(zip(usual[::2], usual[1::2])), "--block": 8}
        options.update({"--" + name.replace("_", "-"): value for name, value in changes.items()})
        return [part for option in options.items() if option[1] is not None for part in option]

    def once(self, status=0, **changes):
        return run(SENDER, *self.arguments(**changes), "--once", status=status).stderr

    def append(self, start, end):
        with open(self.input, "a") as file:
            file.write(rows(start, end))

    def status(self):
        return json.loads(run(SENDER, "--state", self.state, "--status", "--json").stdout)

    def await_readings(self, count):
        def arrived():
            response = self.receiver.request("/v1/stations/roof")
            return response.status == 200 and json.loads(response.text)["readings"] == count

        wait_for(arrived, f"{count} readings")

    def assert_serves_decode(self, count, block=8):
        model, stream = self.folder / "models/roof.slip", self.folder / "stream"
        harness.slipcast("encode", model, self.write("all.csv", later_readings(count)), "-o", stream, "--block", block)
        self.assertEqual(
            self.receiver.get("/v1/stations/roof/predictions.csv"), harness.slipcast("decode", model, stream)
        )

    def test_a_reinstalled_or_corrupted_sender_adds_only_what_is_new(self):
        self.append(0, 40)
        self.once()
        shutil.rmtree(self.state)
        self.append(40, 80)
        self.assertIn("already has", self.once())
        (self.state / "sender.db").write_bytes(b"\xff" * 20000)
        self.append(80, 101)
        self.assertIn("sender.db.corrupt", self.once(connect=f"localhost:{self.receiver.port}"))
        self.assert_serves_decode(101)

    def test_a_restored_receiver_is_refilled_without_waiting_for_a_reading(self):
        self.append(0, 16)
        self.start(SENDER, *self.arguments())
        self.await_readings(16)
        run(harness.RECEIVER, "--state", self.folder / "receiver", "--backup", self.folder / "backup")
        self.append(16, 48)
        self.await_readings(48)
        self.receiver.stop(signal.SIGKILL)
        run(harness.RECEIVER, "--state", self.folder / "receiver", "--restore", self.folder / "backup")
        self.receiver = self.start_receiver(port=self.receiver.port)
        self.await_readings(48)
        self.assert_serves_decode(48)

    def test_standard_input_survives_a_kill_in_the_middle_of_a_block(self):
        sender = self.start(SENDER, *self.arguments(input="-"), stdin=subprocess.PIPE)
        with sender.process.stdin as pipe:
            pipe.write(later_readings(13).encode())
            pipe.flush()
            self.await_readings(8)
            wait_for(lambda: self.status()["readings"] == 13)
            sender.stop(signal.SIGKILL)
        run(SENDER, *self.arguments(input="-"), input=rows(13, 18))
        run(SENDER, *self.arguments(input="-"), "--once", input=later_readings(0) + rows(18, 30).rstrip())
        self.assert_serves_decode(30)

    def test_a_missing_input_is_waited_for_and_max_delay_closes_a_block(self):
        self.input.unlink()
        self.assertIn("roof.csv", self.once(status=1))
        sender = self.start(SENDER, *self.arguments(max_delay="1s"))
        sender.await_log("waiting for it")
        self.assertIn("roof.csv", self.status()["problem"])
        self.write("roof.csv", later_readings(3))
        self.await_readings(3)

    def test_months_offline_drain_to_the_right_forecast(self):
        self.append(0, 4000)
        sender = self.start(SENDER, *self.arguments(block=1, connect=f"127.0.0.1:{harness.free_port()}"))
        sender.await_log("cannot reach")
        self.assertEqual(self.status()["backlog_readings"], 4000)
        sender.stop(signal.SIGKILL)
        self.input.write_text("")
        self.once(block=1)
        self.assert_serves_decode(4000, block=1)

    def test_an_unplugged_serial_port_is_a_failure_after_delivery(self):
        logger, port = os.openpty()
        self.addCleanup(os.close, port)
        tty.setraw(port)
        sender = self.start(SENDER, *self.arguments(input=os.ttyname(port)))
        os.write(logger, later_readings(9).encode()[:-2])
        self.await_readings(8)
        os.close(logger)
        self.assertEqual(sender.process.wait(harness.PATIENCE_S), 1)
        self.assertEqual(self.status()["readings"], 8)

    def test_a_refusal_fails_once_and_names_the_way_out(self):
        self.append(0, 20)
        wrong = self.folder / "wrong.key"
        harness.slipcast("keygen", "-o", wrong)
        log = self.once(status=1, key=wrong) + self.once(status=1, station="shed")
        self.assertIn("named roof.key", log)
        self.assertIn("named shed.key", log)
        self.assertNotIn(wrong.read_text()[:16], log + self.receiver.log())
        self.assertEqual(self.status()["backlog_readings"], 20)
        self.assertIsNone(self.status()["last_delivery_s"])

    def test_a_new_model_waits_for_the_receiver_and_loses_nothing(self):
        arguments = self.arguments(model=None)
        config = self.write("sender.conf", "model = models/roof.slip\n")
        self.append(0, 11)
        sender = self.start(SENDER, "--config", config, *arguments)
        self.await_readings(8)

        config.write_text("model = absent.slip\n")
        sender.process.send_signal(signal.SIGHUP)
        sender.await_log("keeping the old settings")
        config.write_text(f"model = {harness.small_model(2)}\n")
        sender.process.send_signal(signal.SIGHUP)
        self.await_readings(11)
        self.append(11, 19)
        sender.await_log(f"copy {harness.small_model(2)} into")
        self.assertEqual(self.status()["backlog_readings"], 8)

        shutil.copy(harness.small_model(2), self.folder / "models")
        self.receiver.process.send_signal(signal.SIGHUP)
        sender.process.send_signal(signal.SIGHUP)
        self.await_readings(19)

    def test_a_full_disk_stops_no_delivery(self):
        def leave_no_room():
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

        for start, end in (0, 16), (16, 32), (32, 50):
            self.append(start, end)
            done = run(SENDER, *self.arguments(), "--once", preexec_fn=None if start == 16 else leave_no_room)
            self.assertEqual("going on from memory" in done.stderr, start != 16, done.stderr)
            self.assert_serves_decode(end)

    def test_a_running_sender_holds_its_folder_reports_and_writes_nothing_while_idle(self):
        self.append(0, 19)
        sender = self.start(SENDER, *self.arguments())
        self.await_readings(16)
        self.assertIn("in use by another daemon", self.once(status=1))
        wait_for(lambda: self.status()["last_delivery_s"])

        def files():
            return {path.name: path.stat().st_mtime_ns for path in self.state.iterdir()}

        def untouched_over_a_poll():
            before = files()
            time.sleep(1.2)
            return files() == before

        # --status marks SQLite's shared memory as it reads, so it stays out of the watched time.
        wait_for(untouched_over_a_poll, "an idle second with no write")
        status = self.status()
        self.assertEqual([status[key] for key in ("running", "backlog_readings", "open_readings")], [True, 0, 3])
        self.assertIn("bytes this month", run(SENDER, *self.arguments(), "--status").stdout)
        self.assertEqual(sender.stop(), 0)
        self.assertEqual(self.status()["stream_bytes"], status["stream_bytes"])
        self.assertFalse(self.status()["running"])

    def test_it_learns_to_close_where_idle_connections_die(self):
        proxy = ForgetfulProxy(self.receiver.port)
        self.addCleanup(proxy.server.close)
        self.append(0, 1)
        self.start(SENDER, *self.arguments(connect=f"127.0.0.1:{proxy.port}", block=1))
        self.await_readings(1)
        for count in 2, 3:
            time.sleep(1.1)
            self.append(count - 1, count)
            self.await_readings(count)
        wait_for(lambda: not proxy.open, "the sender to close its connection")
        self.assertEqual(proxy.resets, 2)

    def test_check_config_finds_mistakes_and_touches_nothing(self):
        def check(status, **changes):
            return run(SENDER, *self.arguments(**changes), "--check-config", status=status).stderr

        check(0)
        self.assertIn("--budget", check(2, block=None))
        self.assertIn("least", check(2, block=None, budget="1kB/month"))
        self.assertIn("--key", check(2, key=None))
        self.assertIn("HOST:PORT", check(2, connect="localhost"))
        self.assertIn("keygen", check(1, key=self.input))
        self.assertIn("Nowhere", check(None, timezone="Nowhere/Land"))
        self.assertFalse(self.state.exists())


if __name__ == "__main__":
    unittest.main()
