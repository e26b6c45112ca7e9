"""Enrolling a station, and changing its model and key later, loses no reading."""

import shutil
import unittest

import harness


class Enrolling(harness.Case):
    def enroll(self, *arguments, name="roof", status=0):
        return harness.run(
            harness.SLIPCAST, "enroll", name, "--keys", "keys", "--models", "models", *arguments,
            cwd=self.folder, status=status,
        )

    def first_time(self, port=7700):
        return [
            "--model", harness.small_model(), "--connect", f"127.0.0.1:{port}",
            "--input", self.folder / "a; logger.csv", "--block", 8,
        ]

    def names_in(self, folder):
        return sorted(path.name for path in (self.folder / folder).iterdir())

    def install(self, folder):
        shutil.copytree(self.folder / folder, self.folder / "node", dirs_exist_ok=True)

    def deliver(self, count, status=0):
        self.write("a; logger.csv", harness.later_readings(count))
        harness.run(
            harness.SENDER, "--config", self.folder / "node/sender.conf", "--state", self.folder / "state", "--once",
            status=status,
        )

    def test_a_running_receiver_takes_a_new_station_then_its_next_model_and_key(self):
        receiver = self.start_receiver()
        self.enroll(*self.first_time(receiver.port), "--set", "timezone=UTC")
        self.assertEqual(self.names_in("roof"), ["install", "model.slip", "sender.conf", "station.key"])
        self.assertEqual((self.folder / "roof/station.key").stat().st_mode & 0o777, 0o600)
        harness.run("sh", "-n", self.folder / "roof/install")
        self.install("roof")
        self.deliver(40)

        self.enroll("--model", harness.small_model(seed=2))
        self.assertEqual(self.names_in("roof-2"), ["install", "model.slip"])
        self.assertEqual(len(self.names_in("models")), 2)
        self.install("roof-2")
        self.deliver(80)

        self.enroll("--new-key", "-o", "rekey")
        self.assertEqual(self.names_in("rekey"), ["install", "station.key"])
        self.deliver(120, status=1)
        self.install("rekey")
        self.deliver(160)

        def times(text):
            return [line.split(",")[0] for line in text.splitlines()]

        self.assertEqual(times(receiver.get("/v1/stations/roof/predictions.csv")), times(harness.later_readings(160)))

    def test_a_name_in_use_is_not_given_out_twice_by_accident(self):
        self.enroll(*self.first_time())
        key = (self.folder / "keys/roof.key").read_text()
        self.assertIn("enrolled already", self.enroll(*self.first_time(), status=1).stderr)
        self.enroll(*self.first_time(), "--replace")
        self.assertEqual((self.folder / "roof-2/station.key").read_text(), key)
        self.assertIn("cannot make the folder", self.enroll("--new-key", "-o", "roof", status=1).stderr)
        self.assertEqual((self.folder / "keys/roof.key").read_text(), key)
        self.assertEqual(self.names_in("roof"), self.names_in("roof-2"))

    def test_a_mistake_leaves_nothing_behind(self):
        self.enroll(*self.first_time(), name="../roof", status=None)
        for mistake, status, message in [
            (["--model", harness.EXAMPLE], 1, "jfk-2013.csv"),
            (["--connect", ":7700"], 2, "name or address"),
            (["--input", "here.csv"], 2, "full path"),
            (["--budget", "150kB/month"], 2, "--block"),
            (["--set", "timezone=UTC\nkey=x"], 2, "cannot hold"),
            (["--models", harness.EXAMPLE], 1, "not a folder"),
        ]:
            self.assertIn(message, self.enroll(*self.first_time(), *mistake, status=status).stderr)
        self.assertIn("new station", self.enroll("--new-key", status=2).stderr)
        self.assertEqual(sorted(path.name for path in self.folder.rglob("*")), ["keys", "models"])


if __name__ == "__main__":
    unittest.main()
