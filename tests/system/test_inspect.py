"""`slipcast inspect` on data, and on whatever comes down a pipe."""

import json
import subprocess
import unittest

import harness

FORMS = harness.SOURCE / "tests/table/forms"


class Inspect(harness.Case):
    def test_json_has_the_span_and_each_column(self):
        seen = json.loads(harness.slipcast("inspect", FORMS / "aligned-spaces.txt", "--json"))
        self.assertEqual(
            (seen["rows"], seen["start"], seen["end"]), (6, "2024-03-12T21:00:00Z", "2024-03-13T02:00:00Z")
        )
        direction = seen["columns"][-1]
        self.assertEqual(
            [direction[key] for key in ("name", "kind", "unit", "missing", "min", "max", "fill_values")],
            ["wind_dir", "angle", "degT", 1, 22.5, 350, [999]],
        )

    def test_names_that_are_not_utf8_still_make_json(self):
        seen = json.loads(harness.slipcast("inspect", FORMS / "latin-1.csv", "--json"))
        self.assertEqual(seen["columns"][1]["name"], "temp (°C)")

    def test_each_decision_names_its_option_and_control_characters_stay_out(self):
        shown = harness.slipcast("inspect", "-", input="date;a\x1b[2J\n13/01/2024;1,5\n14/01/2024;2\n15/01/2024\n")
        for part in "decimal comma", "--decimal", "day first", "--date-order", "--timezone", "1 bad line", "1.5 to 2":
            self.assertIn(part, shown)
        self.assertNotIn("\x1b", shown)

    def test_a_model_is_told_by_its_content_also_in_a_pipe(self):
        done = subprocess.run(
            [harness.SLIPCAST, "inspect", "-"],
            input=harness.small_model().read_bytes(),
            capture_output=True,
            check=True,
        )
        self.assertIn(b"horizons", done.stdout)


if __name__ == "__main__":
    unittest.main()
