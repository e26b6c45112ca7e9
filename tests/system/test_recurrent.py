"""A recurrent decoder works through the codec and both daemons."""

import csv
import io
import unittest

import harness
from harness import slipcast


class Recurrent(harness.Case):
    def test_the_receiver_unrolls_the_forecast_that_decode_prints(self):
        model, stream = self.folder / "recurrent.slip", self.folder / "stream"
        slipcast(
            "train", "-", "-o", model, "--target", "temp", "--horizon", "1h..4h", "--recurrent", "--decoder", 8,
            "--latent", 3, "--bits", 3, input=harness.readings(0, 800),
        )
        self.assertIn("recurrent", slipcast("inspect", model))
        later = harness.readings(800, 120)
        slipcast("encode", model, "-", "-o", stream, "--block", 16, input=later)
        decoded = slipcast("decode", model, stream)

        self.add_station("roof", model)
        receiver = self.start_receiver()
        self.send("roof", receiver, later, "--block", 16)
        self.assertEqual(receiver.get("/v1/stations/roof/predictions.csv"), decoded)

        truth = [float(row["temp"]) for row in csv.DictReader(io.StringIO(later))]
        forecasts = [float(row["temp+1h"]) for row in csv.DictReader(io.StringIO(decoded))]
        misses = [abs(forecast - actual) for forecast, actual in zip(forecasts, truth[1:])]
        self.assertLess(sum(misses) / len(misses), 1.5)


if __name__ == "__main__":
    unittest.main()
