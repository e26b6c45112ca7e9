"""The demo does the main job, keeps its dashboard up, and tidies away."""

import os
import re
import signal
import unittest
import urllib.request

import harness


class Demo(harness.Case):
    def test_the_forecast_is_good_and_cheap_and_nothing_is_left(self):
        temporary = self.folder / "temporary"
        temporary.mkdir()
        demo = self.start(harness.SLIPCAST, "demo", cwd="/", env={**os.environ, "TMPDIR": str(temporary)})
        demo.await_log("until you press Ctrl-C")
        report = demo.log()

        def row(label):
            return [float(cell.replace(",", "")) for cell in re.search(f"^  {label} +(.*)", report, re.M)[1].split()]

        self.assertEqual(row("readings"), [2177] * 3)
        self.assertLessEqual(row("payload sent")[-1], 2)
        self.assertLessEqual(row("each reading's prediction")[-1], 3.05)

        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(re.search(r"http://127\.0\.0\.1:\d+/", report)[0]) as dashboard:
            self.assertIn("jfk-blocks-of-16", dashboard.read().decode())
        self.assertEqual(demo.stop(signal.SIGINT), 0, demo.log())
        self.assertEqual(list(temporary.iterdir()), [])


if __name__ == "__main__":
    unittest.main()
