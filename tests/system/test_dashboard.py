"""The dashboard's pages, and how they behave in a browser. Set SLIPCAST_SCREENSHOTS to a folder to keep pictures."""

import html
import os
import re
import time
import unittest
from datetime import datetime, timezone
from pathlib import Path

import browser
import harness

HOSTILE = "<img src=x onerror=window.hacked=1>&'"


def recent_readings(count, hours_ago=0):
    """Later rows of the bundled station, moved so that they run up to the present."""
    header, *rows = harness.later_readings(count).splitlines()
    last_hour = int(time.time()) // 3600 - hours_ago
    times = (datetime.fromtimestamp(3600 * (last_hour - count + 1 + i), timezone.utc) for i in range(count))
    return "".join([f"{header}\n", *(f"{t:%Y-%m-%dT%H:%M:%SZ},{r.split(',', 1)[1]}\n" for t, r in zip(times, rows))])


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", " ", page.split("</head>")[1]))


class Dashboard(harness.Case):
    def train(self, text, *arguments):
        path = self.folder / "trained.slip"
        small = "--epochs", 1, "--encoder", 8, "--decoder", 8, "--bits", 1
        harness.slipcast("train", "-", "-o", path, *small, *arguments, input=text)
        return path

    def hostile_station(self, name):
        """Its target and one class are named like markup. Returns its readings."""
        text = f"x,sky {HOSTILE}\n" + "".join(f"{i % 7}.5,{HOSTILE if i % 7 > 2 else 'sun'}\n" for i in range(400))
        self.add_station(name, self.train(text, "--target", f"sky {HOSTILE}"))
        return "x\n5.5\n6.5\n"


class Pages(Dashboard):
    def test_the_fleet_lists_trouble_first_and_can_be_searched(self):
        for name in "field", "roof":
            self.add_station(name)
        receiver = self.start_receiver()
        self.assertIn("No station has connected yet", receiver.get("/"))
        self.send("field", receiver, recent_readings(30), "--block", 16)
        self.send("roof", receiver, harness.later_readings(30), "--block", 16)
        self.assertRegex(
            text_of(receiver.get("/")), r"(?s)1\s+needs attention\s+60\s+readings.*roof\s+stale.*field\s+current"
        )
        self.assertNotIn("roof", text_of(receiver.get("/?find=FIE&page=7")))
        self.assertNotIn("<b>x", receiver.get("/?find='%3E%3Cb%3Ex"))
        unknown = receiver.request("/?station=%3Cb%3Ex")
        self.assertEqual(unknown.status, 404)
        self.assertNotIn("<b>x", unknown.text)

    def test_a_station_shows_what_the_api_says(self):
        self.add_station("roof")
        receiver = self.start_receiver()
        header, *rows = recent_readings(150).splitlines(keepends=True)
        without_wind = [row.rsplit(",", 2)[0] + ",,\n" for row in rows]
        self.send("roof", receiver, "".join([header, *without_wind]), "--block", 6)
        page, station = receiver.get("/?station=roof"), receiver.json("/v1/stations/roof")
        text = text_of(page)
        self.assertEqual(page.count("<figure"), 4)
        self.assertNotIn("class='no-data'", page)
        self.assertRegex(text, "Missing or stuck.*wind_speed")
        bits = float(re.search(r"([\d.]+)\s+bits a reading;", text)[1])
        self.assertAlmostEqual(bits, station["payload_bits_per_reading"], delta=0.006)
        value, low, high = map(float, re.search(r"temp\+6h\s+(\S+)\s+(\S+) to (\S+)", text).groups())
        self.assertTrue(low < value < high)
        last_prediction = receiver.get("/v1/stations/roof/predictions.csv").splitlines()[-1].split(",")
        self.assertAlmostEqual(value, float(last_prediction[6]), delta=0.5)

    def test_events_and_angles_are_shown_in_their_own_terms(self):
        for name, target in ("wet", "rain>0"), ("vane", "wind_dir"):
            self.add_station(name, self.train(harness.readings(0, 900), "--target", target, "--horizon", "1h,2h"))
        receiver = self.start_receiver()
        for name, expected in ("wet", r"rain>0\+2h\s+\d+%"), ("vane", r"wind_dir\+2h\s+\d+°"):
            self.send(name, receiver, recent_readings(10), "--block", 16)
            self.assertRegex(text_of(receiver.get(f"/?station={name}")), expected)


@unittest.skipUnless(browser.PROGRAM, "Chromium is not installed")
class InBrowser(Dashboard):
    @classmethod
    def setUpClass(cls):
        cls.browser = browser.Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, receiver, query, **display):
        self.browser.open("about:blank")
        self.browser.events.clear()
        self.browser.open(f"http://127.0.0.1:{receiver.http_port}/{query}", **display)

    def check_page(self, receiver, name):
        if folder := os.environ.get("SLIPCAST_SCREENSHOTS"):
            Path(folder, f"{name}.png").write_bytes(self.browser.screenshot())
        self.assertEqual(self.browser.complaints(), [])
        for url in self.browser.requested():
            self.assertTrue(url.startswith((f"http://127.0.0.1:{receiver.http_port}/", "data:")), url)
        self.assertTrue(self.browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), name)
        self.assertTrue(self.browser.evaluate("!window.hacked && !document.querySelector('img')"))

    def test_a_page_follows_its_station_and_says_when_it_cannot(self):
        self.add_station("roof")
        receiver = self.start_receiver()
        lines = recent_readings(60).splitlines(keepends=True)
        self.send("roof", receiver, "".join(lines[:51]), "--block", 16)
        self.open(receiver, "?station=roof")
        self.browser.wait_until("document.getElementById('link').textContent == 'Live'")
        self.browser.evaluate("document.querySelector('details').open = true")
        # Without the slow timer, only the event stream can bring the change.
        self.browser.wait_until("!fetching && (clearTimeout(timer), dueMs = Infinity, true)")
        self.send("roof", receiver, "".join(lines), "--block", 16)
        self.browser.wait_until("document.body.innerText.includes('Readings: 60')")
        self.assertTrue(self.browser.evaluate("document.querySelector('details').open"))
        self.check_page(receiver, "station")
        self.assertEqual(receiver.stop(), 0)
        self.browser.wait_until("document.getElementById('link').textContent == 'Receiver unreachable'")

    def test_pages_fit_a_phone_in_the_dark_and_names_stay_text(self):
        long_name = "a-station-" + "w" * 54
        self.add_station(long_name)
        readings = self.hostile_station("odd")
        receiver = self.start_receiver()
        self.send(long_name, receiver, recent_readings(100), "--block", 16)
        self.send("odd", receiver, readings, "--block", 16)
        for name, query in ("fleet", ""), ("long", f"?station={long_name}"), ("odd", "?station=odd"):
            self.open(receiver, query, width=360, dark=True)
            self.check_page(receiver, f"phone-{name}")
        self.assertIn(f"sky {HOSTILE}", self.browser.text())
        background = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
        self.assertLess(max(map(int, re.findall(r"\d+", background))), 64)


if __name__ == "__main__":
    unittest.main()
