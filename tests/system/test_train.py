"""`train`, `predict` and `inspect` as a user runs them."""

import csv
import io
import json
import math
import os
import unittest

import harness

FORECAST = ("--target", "temp", "--horizon", "1h..6h")


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


class Training(harness.Case):
    def train(self, *arguments, name="m.slip", **options):
        data = self.write("data.csv", harness.readings(0, 1000))
        return harness.run(harness.SLIPCAST, "train", data, "-o", self.folder / name, *arguments, **options)

    def test_the_model_is_the_same_with_any_number_of_threads(self):
        for threads in "1", "2":
            done = self.train(*FORECAST, "--bits", 1, name=threads, env={**os.environ, "SLIPCAST_THREADS": threads})
            self.assertIn("persistence", done.stdout)
        self.assertEqual((self.folder / "1").read_bytes(), (self.folder / "2").read_bytes())
        seen = json.loads(harness.slipcast("inspect", self.folder / "1", "--json"))
        self.assertIn(seen["id"], done.stdout)
        self.assertEqual(seen["outputs"], [f"temp+{h}h" for h in range(1, 7)])

    def test_wrong_usage_is_refused_before_anything_is_written(self):
        for arguments, part in [
            ((*FORECAST, "--bits", 1, "--alpha", 1), "only one of"),
            ((*FORECAST, "--extra-error", 1), "%"),
            ((*FORECAST, "--steps", 2), "--recurrent"),
            (("--target", "tmp", "--horizon", "1h"), "temp"),
        ]:
            self.assertIn(part, self.train(*arguments, status=2).stderr)
        self.assertFalse((self.folder / "m.slip").exists())
        self.assertIn("overwrite", self.train(*FORECAST, name="data.csv", status=2).stderr)


class Predicting(harness.Case):
    def predict(self, text, *arguments, **options):
        return harness.run(harness.SLIPCAST, "predict", harness.small_model(), "-", *arguments, input=text, **options)

    def test_a_row_never_depends_on_later_rows(self):
        whole = self.predict(harness.later_readings(300)).stdout
        self.assertEqual(len(rows(whole)), 300)
        self.assertTrue(whole.startswith(self.predict(harness.later_readings(77)).stdout))

    def test_messages_and_uncompressed_forecasts(self):
        text = harness.later_readings(100)
        self.assertEqual(list(rows(self.predict(text, "--messages").stdout)[0]), ["time", "m1", "m2", "m3"])
        pairs = zip(rows(self.predict(text).stdout), rows(self.predict(text, "--uncompressed").stdout))
        squares = [(float(a["temp+6h"]) - float(b["temp+6h"])) ** 2 for a, b in pairs]
        self.assertTrue(0 < math.sqrt(sum(squares) / len(squares)) < 0.5)

    def test_a_vanished_input_is_named_and_can_be_mapped(self):
        text = harness.later_readings(50)
        renamed = text.replace("humidity", "rh", 1)
        self.assertIn("humidity", self.predict(renamed, status=1).stderr)
        self.assertEqual(self.predict(renamed, "--rename", "humidity=rh").stdout, self.predict(text).stdout)


if __name__ == "__main__":
    unittest.main()
