"""`eval` and `sweep`, as a user runs them."""

import csv
import html
import io
import json
import math
import random
import re
import shlex
import unittest
from datetime import datetime, timedelta

import harness
from harness import SLIPCAST, run, slipcast

SMALL = ("--epochs", 3, "--encoder", 16, "--decoder", 16, "--latent", 3)


def forecasts(text):
    return {datetime.fromisoformat(row["time"]): row for row in csv.DictReader(io.StringIO(text))}


class Eval(harness.Case):
    def setUp(self):
        super().setUp()
        self.model, self.data = harness.small_model(), self.write("data.csv", harness.later_readings(800))

    def decoded(self, *rule):
        slipcast("encode", self.model, self.data, "-o", self.folder / "stream", *rule)
        return forecasts(slipcast("decode", self.model, self.folder / "stream"))

    def test_its_error_is_that_of_decode_with_no_credit_for_look_ahead(self):
        decoded, predicted = self.decoded("--block", 16), forecasts(slipcast("predict", self.model, self.data))
        truth, plain, charged = forecasts(self.data.read_text()), [], []
        for time, row in decoded.items():
            for hours in range(1, 7):
                if known := truth.get(time + timedelta(hours=hours), {}).get("temp"):
                    d, p = (float(r[f"temp+{hours}h"]) for r in (row, predicted[time]))
                    plain.append((d - float(known)) ** 2)
                    charged.append((p - float(known)) ** 2 + (d - p) ** 2)
        figures = json.loads(slipcast("eval", self.model, self.data, "--block", 16, "--json"))
        self.assertAlmostEqual(figures["rmse"], math.sqrt(max(sum(plain), sum(charged)) / len(plain)), delta=0.003)
        self.assertAlmostEqual(sum(figures["parts_bytes_per_reading"].values()), figures["billed_bytes_per_reading"], 4)
        self.assertLess(figures["bound_bits_per_reading"], figures["independent_bound_bits_per_reading"])

    def test_a_budget_closes_the_blocks_that_encode_closes(self):
        rule = ("--budget", "100kB/month", "--billing-day", 12)
        figures = json.loads(slipcast("eval", self.model, self.data, *rule, "--json"))
        self.assertEqual(figures["blocks"], len({row["known_at"] for row in self.decoded(*rule).values()}))
        self.assertLessEqual(figures["billed_bytes_per_month"], 100_000)

    def test_wrong_usage_is_refused_before_any_work(self):
        for arguments, message in [
            (("--budget", "5kB/month"), "the least is"),
            (("--block", 4, "--budget", "1MB/month"), "not both"),
            (("--report", self.data), "would overwrite"),
        ]:
            self.assertIn(message, run(SLIPCAST, "eval", self.model, self.data, *arguments, status=2).stderr)

    def test_the_page_is_self_contained(self):
        self.assertIn("blocks of 1,024", slipcast("eval", self.model, self.data, "--report", self.folder / "page.html"))
        page = (self.folder / "page.html").read_text()
        for part in ("slipcast enroll NAME --model", "Served error against the bill", "handshakes", "Error by horizon"):
            self.assertIn(part, page)
        self.assertIsNone(re.search(r"<script|src=|href='(?!data:)|\bnan\b", page))


class Sweep(harness.Case):
    def test_a_station_gets_a_page_models_and_a_command_that_works(self):
        name = "<b>it's</b>"
        data = self.write("the station.csv", harness.readings(0, 800).replace("temp", name, 1))
        figures = json.loads(
            slipcast(
                "sweep",
                data,
                "--target",
                name,
                "--horizon",
                "1h..3h",
                "--inputs",
                name,
                "--bits=3,0.5",
                *SMALL,
                "--json",
                "--report",
                self.folder / "page.html",
                "--keep",
                self.folder / "kept",
            )
        )
        coarse, fine = (point["test"]["codec"][-1] for point in figures["points"])
        self.assertEqual((figures["training_readings"], figures["readings"]), (600, 200))
        self.assertLess(coarse["payload_bits_per_reading"], fine["payload_bits_per_reading"])
        self.assertGreater(coarse["rmse"], fine["rmse"])
        for approach in ("compress_readings", "compress_prediction"):
            self.assertLess(figures[approach][-1]["rmse"], 1.2 * figures["uncompressed_rmse"])
        kept = json.loads(slipcast("eval", self.folder / "kept/bits-3-seed-1.model", data, "--block", 99, "--json"))
        self.assertEqual(kept["model"], figures["points"][1]["model"])

        page = (self.folder / "page.html").read_text()
        self.assertNotIn(name, page)
        command = shlex.split(html.unescape(page[page.index("slipcast train") :].splitlines()[0]))
        slipcast(*command[1:], cwd=self.folder)
        self.assertTrue((self.folder / "station.model").exists())

    def test_classes_without_times_by_alpha_with_seeds_and_a_test_file(self):
        rng = random.Random(1)

        def samples(name):
            points = [(rng.gauss(0, 1), rng.gauss(0, 1)) for _ in range(300)]
            return self.write(
                name, "a,b,side\n" + "".join(f"{a:.3f},{b:.3f},{'up' if a > b else 'down'}\n" for a, b in points)
            )

        figures = json.loads(
            slipcast(
                "sweep",
                samples("train.csv"),
                "--test",
                samples("test.csv"),
                "--target",
                "side",
                "--alpha",
                0.05,
                "--seeds",
                2,
                "--encoder",
                16,
                "--decoder",
                16,
                "--latent",
                2,
                "--json",
                "--report",
                self.folder / "page.html",
            )
        )
        self.assertEqual([point["seed"] for point in figures["points"]], [1, 2])
        self.assertGreater(figures["points"][0]["test"]["channel"]["accuracy"], 0.9)
        self.assertGreater(figures["points"][0]["training"]["channel"]["kernel_bits"], 0.7)
        self.assertIsNone(figures["recommended"]["billed_bytes_per_month"])

    def test_bad_lists_are_refused(self):
        for arguments in (("--bits", "1,,2"), ("--bits", "0"), ("--bits", "1", "--alpha", "1")):
            run(SLIPCAST, "sweep", harness.EXAMPLE, "--target", "temp", "--horizon", "1h", *arguments, status=2)


if __name__ == "__main__":
    unittest.main()
