"""A sender built for ARM, under qemu-user, delivers to this machine's receiver.

SLIPCAST_CROSS_BUILDS lists folders made by deploy/cross/build, with colons between."""

import csv
import os
import sys
import unittest
from pathlib import Path

import harness

BUILDS = [Path(folder) for folder in os.environ.get("SLIPCAST_CROSS_BUILDS", "").split(":") if folder]


class Arm(harness.Case):
    def test_the_forecasts_are_those_of_a_native_sender(self):
        for name in ["native", *(build.name for build in BUILDS)]:
            self.add_station(name)
        receiver = self.start_receiver()

        def predictions(name):
            return list(csv.reader(receiver.get(f"/v1/stations/{name}/predictions.csv").splitlines()))

        # The second run of each sender resumes from the state that the first one saved.
        for count in (150, 400):
            self.send("native", receiver, harness.later_readings(count), "--block", 16)
            for build in BUILDS:
                harness.run(
                    build / "emulate", build / "sender/slipcast-sender", "--block", 16, "--once",
                    *self.sender_arguments(build.name, receiver.port, self.folder / "native.csv"),
                )
        self.assertEqual(len(predictions("native")), 401)
        for build in BUILDS:
            self.assertEqual(predictions(build.name), predictions("native"), build.name)


if __name__ == "__main__":
    if not BUILDS:
        print("skipped: SLIPCAST_CROSS_BUILDS is not set")
        sys.exit(harness.SKIPPED)
    unittest.main()
