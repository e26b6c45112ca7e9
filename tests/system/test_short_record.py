"""A model from a short record in seasons that it has not seen."""

import json
import unittest

import harness


class ShortRecord(harness.Case):
    def test_two_winter_months_beat_persistence_in_summer(self):
        header, *lines = harness.EXAMPLE.read_text().splitlines(keepends=True)
        winter, summer, model = (self.folder / name for name in ("winter.csv", "summer.csv", "winter.model"))
        winter.write_text("".join([header, *lines[:1400]]))
        summer.write_text("".join([header, *lines[3000:6000]]))
        harness.slipcast("train", winter, "--target", "temp", "--horizon", "1h..24h", "--bits", 2, "-o", model)
        report = json.loads(harness.slipcast("eval", model, summer, "--block", 16, "--json"))
        self.assertLess(report["rmse"], report["persistence_rmse"])


if __name__ == "__main__":
    unittest.main()
