"""The receiver's MQTT publishing, against a Mosquitto that the test starts."""

import json
import os
import shutil
import signal
import sys
import unittest

import harness

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
PASSWORD = "a secret phrase"


class Publishing(harness.Case):
    def setUp(self):
        super().setUp()
        self.add_station("roof")
        self.port = harness.free_port()
        self.client_arguments = []

    def start_broker(self, *lines):
        config = self.write("mosquitto.conf", "\n".join(["user root", f"listener {self.port} 127.0.0.1", *lines, ""]))
        broker = self.start(MOSQUITTO, "-c", config)
        broker.await_log("running")
        return broker

    def retained(self, topic):
        return harness.run(
            "mosquitto_sub", "-h", "127.0.0.1", "-p", self.port, "-t", topic, "-C", 1, "-W", 60, *self.client_arguments
        ).stdout.strip()

    def await_newest(self, receiver, topic):
        newest = receiver.json("/v1/stations/roof/forecast")
        harness.wait_for(lambda: json.loads(self.retained(topic))["predictions"] == newest["predictions"], topic)

    def test_the_newest_forecast_is_retained_through_outages(self):
        receiver = self.start_receiver("--mqtt", f"127.0.0.1:{self.port}")
        receiver.await_log("cannot publish")
        self.send("roof", receiver, harness.later_readings(80), "--block", 8)
        broker = self.start_broker("allow_anonymous true")
        self.await_newest(receiver, "slipcast/roof/forecast")
        self.assertTrue(json.loads(self.retained("slipcast/roof/forecast"))["stale"])
        self.send("roof", receiver, harness.later_readings(160), "--block", 8)
        self.await_newest(receiver, "slipcast/roof/forecast")

        broker.stop()
        self.start_broker("allow_anonymous true")
        self.await_newest(receiver, "slipcast/roof/forecast")
        self.assertEqual(self.retained("slipcast/status"), "online")
        self.assertEqual(receiver.stop(), 0)
        harness.wait_for(lambda: self.retained("slipcast/status") == "offline", "the will")

    @unittest.skipUnless(shutil.which("openssl"), "openssl is not installed")
    def test_tls_and_a_password(self):
        certificate, key, users = self.folder / "broker.crt", self.folder / "broker.key", self.folder / "users"
        harness.run(
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-subj",
            "/CN=broker",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-keyout",
            key,
            "-out",
            certificate,
        )
        harness.run("mosquitto_passwd", "-b", "-c", users, "station", PASSWORD)
        self.start_broker(f"certfile {certificate}", f"keyfile {key}", f"password_file {users}")
        self.client_arguments = ["--cafile", certificate, "-u", "station", "-P", PASSWORD]
        receiver = self.start_receiver(
            "--mqtt",
            f"127.0.0.1:{self.port}",
            "--mqtt-prefix",
            "farm/weather",
            "--mqtt-ca",
            certificate,
            "--mqtt-user",
            "station",
            "--mqtt-password-file",
            self.write("password", "wrong\n"),
        )
        receiver.await_log("not authorised")
        self.write("password", PASSWORD + "\n")
        receiver.process.send_signal(signal.SIGHUP)
        self.send("roof", receiver, harness.later_readings(8), "--block", 8)
        self.await_newest(receiver, "farm/weather/roof/forecast")
        self.assertNotIn(PASSWORD, receiver.log())


if __name__ == "__main__":
    if not MOSQUITTO or not shutil.which("mosquitto_sub"):
        print("skipped: mosquitto and mosquitto-clients are not installed")
        sys.exit(harness.SKIPPED)
    unittest.main()
