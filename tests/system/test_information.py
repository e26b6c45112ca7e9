"""mi, plane and plot, and the script that reproduces the papers with them."""

import gzip
import json
import math
import random
import struct
import sys
import unittest

import harness
from harness import SLIPCAST, run, slipcast


def blobs(count):
    """Two classes a unit either side of 0 along a, which makes I(a; side) 0.486 bits; b is noise."""
    rng = random.Random(1)
    sides = rng.choices((-1, 1), k=count)
    return "a,b,side\n" + "".join(f"{rng.gauss(s, 1)},{rng.gauss(0, 1)},{'<i>' if s > 0 else 'dry'}\n" for s in sides)


class Mi(harness.Case):
    def test_a_text_column_is_a_class_and_incomplete_rows_are_counted(self):
        data = self.write("data.csv", blobs(2000) + "0.5,1.5,\n,2.5,dry\n")
        found = json.loads(slipcast("mi", data, "--x", "a,b", "--y", "side", "--json"))
        self.assertAlmostEqual(found["bits"], 0.486, delta=3 * found["standard_error_bits"])
        self.assertLess(found["standard_error_bits"], 0.04)
        self.assertEqual((found["rows"], found["rows_left_out"], found["sample_too_small"]), (2000, 2, False))

    def test_threads_do_not_change_the_estimate(self):
        data = self.write("data.csv", blobs(500))
        for method in ("kde-cv", "variational", "knn"):
            command = ("mi", data, "--x", "a", "--y", "b", "--method", method, "--json")
            self.assertEqual(slipcast(*command), slipcast(*command, env={"SLIPCAST_THREADS": "1"}))

    def test_a_small_sample_gets_a_warning(self):
        self.assertIn("too few", run(SLIPCAST, "mi", "-", "--x", "a", "--y", "b", input=blobs(40)).stderr)

    def test_wrong_usage_is_named(self):
        for words, fault in (
            (("--x", "a", "--y", "sied"), "side"),
            (("--x", "a", "--y", "b", "--method", "kde", "--neighbours", 5), "knn only"),
        ):
            self.assertIn(fault, run(SLIPCAST, "mi", "-", *words, input=blobs(40), status=2).stderr)


class Plane(harness.Case):
    def trace(self, *words):
        common = ("--target", "side", "--epochs", 30, "--snapshots", 6, "--json")
        return json.loads(slipcast("plane", "-", *common, *words, input=blobs(400)))

    def test_every_model_learns_and_stays_in_the_achievable_region(self):
        for model, names in (
            ("network", ["hidden 1", "hidden 2", "hidden 3", "output", "prediction"]),
            ("slip", ["encoder 1", "message", "decoder 1", "output", "prediction"]),
            ("perceptron", ["margin", "prediction"]),
            ("logistic", ["output", "prediction"]),
            ("svm", ["margin", "prediction"]),
        ):
            with self.subTest(model):
                traced = self.trace("--model", model, "--runs", 3)
                self.assertEqual([layer["name"] for layer in traced["layers"]], names)
                self.assertEqual((traced["epoch"][0], traced["epoch"][-1], len(traced["epoch"])), (0, 30, 6))
                self.assertGreater(traced["training_accuracy"][-1], 0.65)
                for layer in traced["layers"]:
                    for kept, useful in zip(layer["input_bits"], layer["target_bits"], strict=True):
                        self.assertLessEqual(useful, min(kept, traced["target_entropy_bits"]) + 1e-4)
                        self.assertLessEqual(kept, math.log2(400) + 1e-4)

    def test_paths_are_the_mean_of_the_runs(self):
        traced = self.trace("--runs", 2, "--bins", 30)
        first, second = (run["input_bits"][2] for run in traced["runs"])
        self.assertNotEqual(first, second)
        self.assertAlmostEqual(traced["layers"][2]["input_bits"][-1], (first + second) / 2, places=5)

    def test_the_penalty_squeezes_the_message(self):
        free, squeezed = (
            self.trace("--model", "slip", "--alpha", alpha, "--learning-rate", 0.01)["layers"][1]["input_bits"][-1]
            for alpha in (0, 0.3)
        )
        self.assertLess(squeezed, free / 2)

    def test_the_batch_is_divided_once_the_ratio_passes_the_threshold(self):
        traced = self.trace("--batch-threshold", 2, "--snapshots", 31, "--learning-rate", 0.02)
        after = traced["runs"][0]["batch_divided_after"]
        self.assertEqual(traced["batch"], [64] * (after + 1) + [16] * (30 - after))
        self.assertEqual([ratio > 2 for ratio in traced["gradient_ratio"][1:]].index(True), after - 1)

    def test_a_forecast_is_traced_through_its_message(self):
        words = ("--target", "temp", "--horizon", "1h", "--model", "slip", "--epochs", 2, "--sample", 100)
        self.assertIn("RMSE", slipcast("plane", "-", *words, input=harness.readings(0, 400)))

    def test_the_report_keeps_labels_as_text(self):
        self.trace("--report", self.folder / "plane.html")
        page = (self.folder / "plane.html").read_text()
        self.assertIn("side=&lt;i&gt;", page)
        self.assertNotIn("side=<i>", page)

    def test_faults_are_named(self):
        data = self.write("data.csv", blobs(100))
        diverging = ("--target", "a", "--optimiser", "sgd", "--activation", "relu", "--learning-rate", 1000)
        for words, status, fault in (
            (("--target", "a", "--model", "svm"), 2, "--classify"),
            (("--target", "side", "--alpha", 1), 2, "--model slip"),
            (("--target", "side", "--report", data), 2, "overwrite"),
            (diverging, 1, "diverged"),
        ):
            self.assertIn(fault, run(SLIPCAST, "plane", data, *words, status=status).stderr)


class Plot(harness.Case):
    def plot(self, *parts, status=0, **more):
        return run(SLIPCAST, "plot", "-", input=json.dumps({"title": "T", "parts": parts, **more}), status=status)

    def test_text_stays_text(self):
        series = [{"name": "<b>", "x": [1, 2, 3], "y": [1, None, 3]}]
        link = {"text": "<b>", "file": "'><b>"}
        page = self.plot({"text": "<b>"}, {"table": [["a"], ["<b>"]]}, {"chart": {"series": series}}, {"link": link})
        self.assertIn("<svg", page.stdout)
        self.assertNotIn("<b>", page.stdout)

    def test_a_faulty_part_is_named(self):
        for part, fault in (
            ({"chart": {"series": [{"x": [1, 2], "y": [1]}]}}, "'y' has 1 values where 2 belong"),
            ({"chart": {"series": [{"x": [1], "y": [1], "classes": [0]}]}}, "class_names"),
            ({"chart": {"series": [{"x": [1], "y": [1], "color": "red"}]}}, "color"),
            ({"chart": {"series": [{"mark": "band", "x": [1]}]}}, "'low'"),
            ({"tiles": {"width": 2, "height": 2, "images": [[1]]}}, "where 4 belong"),
            ({"table": [["a", "b"], ["1"]]}, "where 2 belong"),
            ({"link": {"text": "a", "file": "javascript:alert(1)"}}, "beside the page"),
            ({"picture": 1}, "'picture' is not one of"),
        ):
            self.assertRegex(self.plot({"text": "fine"}, part, status=1).stderr, f"part 2: .*{fault}")

    def test_a_later_version_is_refused(self):
        self.assertIn("newer", self.plot(version=2, status=1).stderr)


class Papers(harness.Case):
    SCRIPT = (sys.executable, "-B", harness.SOURCE / "examples/papers/reproduce.py", "--slipcast", SLIPCAST, "--rough")

    def test_every_figure_is_drawn(self):
        rng = random.Random(1)
        for part in ("train", "t10k"):
            images = struct.pack(">4I", 0x803, 100, 28, 28) + rng.randbytes(100 * 784)
            (self.folder / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
            (self.folder / f"{part}-labels.idx1-ubyte").write_bytes(
                struct.pack(">2I", 0x801, 100) + bytes(range(10)) * 10
            )
        station = self.write("station.csv", harness.readings(0, 400))
        run(*self.SCRIPT, self.folder, "-o", self.folder / "pages", "--station", station, timeout=280)
        pages = [path for path in (self.folder / "pages").glob("*.html") if path.stem != "index"]
        self.assertEqual(len(pages), 9)
        for path in pages:
            self.assertIn(path.name, (self.folder / "pages/index.html").read_text())

    def test_a_folder_without_mnist_is_refused_at_once(self):
        self.assertIn("holds no train-images", run(*self.SCRIPT, self.folder, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
