"""Running a receiver: its configuration, keys, backups, and a store that fails."""

import resource
import signal
import socket
import sqlite3
import unittest
from contextlib import closing

import harness

CSV = "/v1/stations/roof/predictions.csv"


class Operating(harness.Case):
    def setUp(self):
        super().setUp()
        self.add_station("roof")
        self.state = self.folder / "receiver"

    def act(self, *arguments, status=0):
        return harness.run(harness.RECEIVER, "--state", self.state, *arguments, status=status).stderr

    def deliver(self, receiver, count, **options):
        return self.send("roof", receiver, harness.later_readings(count), "--block", 1, **options)

    def test_a_restored_backup_is_filled_in_by_the_sender(self):
        receiver = self.start_receiver()
        self.deliver(receiver, 200)
        self.act("--backup", self.folder / "backup")
        self.deliver(receiver, 400)
        before = receiver.get(CSV)
        self.act("--restore", self.folder / "backup", status=1)
        receiver.stop(signal.SIGKILL)

        self.act("--restore", self.write("junk", "no backup " * 100), status=1)
        self.act("--restore", self.folder / "backup")
        receiver = self.start_receiver()
        self.assertEqual(receiver.json("/v1/stations/roof")["readings"], 200)
        self.deliver(receiver, 401)
        self.assertEqual(receiver.get(CSV).splitlines()[:-1], before.splitlines())
        self.assertEqual(receiver.json("/v1/stations/roof/gaps"), [])

    def test_a_full_disk_acknowledges_nothing_and_heals(self):
        receiver = self.start_receiver()
        self.deliver(receiver, 50)
        harness.wait_for(lambda: not receiver.json("/v1/stations/roof")["connected"])
        limits = resource.prlimit(receiver.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(receiver.process.pid, resource.RLIMIT_FSIZE, (4000, limits[1]))
        source = self.write("roof.csv", harness.later_readings(100))
        self.start(harness.SENDER, *self.sender_arguments("roof", receiver.port, source), "--block", 1)
        harness.wait_for(lambda: receiver.request("/healthz").status == 503)
        self.assertEqual(len(receiver.get(CSV).splitlines()), 51)
        self.assertIn("cannot commit", receiver.log())
        resource.prlimit(receiver.process.pid, resource.RLIMIT_FSIZE, limits)
        harness.wait_for(lambda: receiver.json("/v1/stations/roof")["readings"] == 100)
        harness.wait_for(lambda: receiver.request("/healthz").status == 200)

    def test_corruption_found_while_running_is_set_aside(self):
        receiver = self.start_receiver()
        self.deliver(receiver, 50)
        before = receiver.get(CSV)
        receiver.stop()
        with closing(sqlite3.connect(self.state / "receiver.db")) as store:
            ((page,),) = store.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'day'")
            ((page_size,),) = store.execute("PRAGMA page_size")
        with open(self.state / "receiver.db", "r+b") as store:
            store.seek((page - 1) * page_size)
            store.write(b"\xff" * page_size)

        receiver = self.start_receiver()
        self.assertEqual(receiver.request("/v1/stations/roof/days").status, 500)
        source = self.write("roof.csv", harness.later_readings(100))
        self.start(harness.SENDER, *self.sender_arguments("roof", receiver.port, source), "--block", 1)
        receiver.await_log("serving HTTP", count=2)
        harness.wait_for(lambda: [station["readings"] for station in receiver.json("/v1/stations")] == [100])
        self.assertEqual(receiver.get(CSV).splitlines()[:51], before.splitlines())
        self.assertIn("\nslipcast_store_set_aside 1\n", receiver.get("/metrics"))

    def test_a_key_is_added_and_revoked_without_a_restart(self):
        receiver = self.start_receiver()
        self.add_station("shed")
        source = self.write("shed.csv", harness.later_readings(5))
        self.start(harness.SENDER, *self.sender_arguments("shed", receiver.port, source), "--block", 1)
        harness.wait_for(
            lambda: [(s["readings"], s["connected"]) for s in receiver.json("/v1/stations")] == [(5, True)]
        )
        (self.folder / "keys/shed.key").unlink()
        receiver.await_log("key was removed")
        with open(source, "a") as file:
            file.write(harness.later_readings(6).splitlines(keepends=True)[-1])
        receiver.await_log("no key for the station shed")
        self.assertEqual(receiver.json("/v1/stations/shed")["readings"], 5)

    def test_silent_strangers_do_not_crowd_a_station_out(self):
        receiver = self.start_receiver(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
        for _ in range(300):
            self.enterContext(socket.create_connection(("127.0.0.1", receiver.port)))
        self.deliver(receiver, 5)
        self.assertEqual(receiver.json("/v1/stations/roof")["readings"], 5)
        self.assertLess(len(receiver.log().splitlines()), 30)

    def test_sighup_applies_a_sound_config_and_survives_a_broken_one(self):
        receiver = self.start_receiver("--config", self.write("receiver.conf", "stale-after = 50000d\n"))
        self.deliver(receiver, 400)
        self.write("receiver.conf", "stale-afterwards = 1d\n")
        receiver.process.send_signal(signal.SIGHUP)
        receiver.await_log("keeping the old settings")
        self.assertFalse(receiver.json("/v1/stations/roof/forecast")["stale"])

        self.write("receiver.conf", "retention = 30d\n")
        receiver.process.send_signal(signal.SIGHUP)
        receiver.await_log("reloaded")
        self.assertTrue(receiver.json("/v1/stations/roof/forecast")["stale"])
        self.assertEqual(len(receiver.get(CSV).splitlines()), 1)
        with closing(sqlite3.connect(f"file:{self.state}/receiver.db?mode=ro", uri=True)) as store:
            harness.wait_for(lambda: store.execute("SELECT count(*) FROM segment").fetchall() == [(0,)])

    def test_a_forgotten_station_is_gone(self):
        receiver = self.start_receiver()
        self.deliver(receiver, 200)
        receiver.stop()
        self.assertIn("no station named", self.act("--forget", "shed", status=1))
        self.act("--forget", "roof")
        self.assertEqual(self.start_receiver().json("/v1/stations"), [])

    def test_mistakes_are_named_before_starting(self):
        folders = ["--models", self.folder / "models", "--keys", self.folder / "keys"]
        self.act(*folders, "--check-config")
        self.assertFalse(self.state.exists())
        self.assertIn("no receiver's store", self.act("--backup", self.folder / "backup", status=1))
        self.assertIn("--models", self.act("--check-config", status=2))
        self.assertIn(
            "--mqtt-prefix",
            self.act(*folders, "--check-config", "--mqtt", "127.0.0.1:1", "--mqtt-prefix", "a/#", status=2),
        )
        receiver = self.start_receiver()
        self.act(*folders, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", status=1)
        self.state = self.folder / "other"
        self.assertIn(
            "another port",
            self.act(*folders, "--listen", f"127.0.0.1:{receiver.port}", "--http", "127.0.0.1:0", status=1),
        )
        self.write("keys/shed.key", "no key\n")
        self.assertIn("shed.key", self.act(*folders, "--check-config", status=1))


if __name__ == "__main__":
    unittest.main()
