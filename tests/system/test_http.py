"""The receiver's HTTP API, held to its OpenAPI description."""

import base64
import csv
import http.client
import io
import json
import re
import shutil
import signal
import socket
import unittest
from datetime import datetime

import harness

TYPES = {
    "object": dict,
    "array": list,
    "string": str,
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "null": type(None),
}
KEYWORDS = {
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "pattern",
    "format",
    "minimum",
}
FORMATS = {"date-time": "%Y-%m-%dT%H:%M:%SZ", "date": "%Y-%m-%d"}


class Description:
    """Stricter than OpenAPI in one way: a property that is not described is a fault."""

    def __init__(self, document):
        self.document = document

    def resolve(self, node):
        if "$ref" not in node:
            return node
        _, section, kind, name = node["$ref"].split("/")
        return self.document[section][kind][name]

    def check(self, value, schema, where):
        schema = self.resolve(schema)
        assert set(schema) <= KEYWORDS, f"{where}: this test does not know {set(schema) - KEYWORDS}"
        kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        assert any(
            isinstance(value, TYPES[kind]) and isinstance(value, bool) == (kind == "boolean") for kind in kinds
        ), f"{where}: {value!r} is not {kinds}"
        if value is None:
            return
        assert value in schema.get("enum", [value]), f"{where}: {value!r}"
        assert "minimum" not in schema or value >= schema["minimum"], f"{where}: {value!r}"
        assert "pattern" not in schema or re.search(schema["pattern"], value), f"{where}: {value!r}"
        if "format" in schema:
            datetime.strptime(value, FORMATS[schema["format"]])
        if isinstance(value, list):
            for item in value:
                self.check(item, schema["items"], where + "[]")
        if isinstance(value, dict) and ("properties" in schema or "additionalProperties" in schema):
            assert set(schema.get("required", [])) <= set(value), f"{where}: lacks some of {schema['required']}"
            for key, item in value.items():
                inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
                assert inner, f"{where}: {key} is not described"
                self.check(item, inner, f"{where}.{key}")

    def check_response(self, template, response):
        described = self.resolve(self.document["paths"][template]["get"]["responses"][str(response.status)])
        kind = response.getheader("Content-Type").split(";")[0]
        value = json.loads(response.text) if kind == "application/json" else response.text
        self.check(value, described["content"][kind]["schema"], template)


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


class Served(harness.Case):
    def setUp(self):
        super().setUp()
        self.add_station("roof")
        self.receiver = self.start_receiver()
        self.send("roof", self.receiver, harness.later_readings(200), "--block", 8)

    def add_other_kind(self, name, text, *training):
        model = self.folder / f"{name}.slip"
        harness.slipcast(
            "train",
            "-",
            "-o",
            model,
            "--epochs",
            1,
            "--encoder",
            8,
            "--decoder",
            8,
            "--latent",
            2,
            "--bits",
            1,
            "--quick",
            *training,
            input=text,
        )
        self.add_station(name, model)
        self.send(name, self.receiver, text, "--block", 50)

    def test_every_path_answers_as_described(self):
        self.add_other_kind("vane", harness.readings(0, 500), "--target", "wind_dir", "--horizon", "1h")
        labels = ['"a ""b"", c"', "<i>\\", "=1+1"]
        self.add_other_kind(
            "sorter",
            "x,y,kind\n" + "".join(f"{i % 3 + i % 7 / 9},{i % 11},{labels[i % 3]}\n" for i in range(300)),
            "--target",
            "kind",
        )
        description = Description(self.receiver.json("/openapi.json"))
        for template in set(description.document["paths"]) - {"/v1/events"}:
            for name, query, status in [
                ("roof", "", 200),
                ("roof", "?view=served&from=2013-01-01", 200),
                ("vane", "", 200),
                ("sorter", "", 200),
                ("nobody", "", 404),
                ("roof", "?from=noon", 400),
            ]:
                operation = description.document["paths"][template]["get"]
                expected = status if str(status) in operation["responses"] else 200
                with self.subTest(template=template, name=name, query=query):
                    response = self.receiver.request(template.replace("{name}", name) + query)
                    self.assertEqual(response.status, expected, response.text)
                    description.check_response(template, response)
        classes = self.receiver.json("/v1/stations/sorter/forecast")["predictions"][0]["probabilities"]
        self.assertEqual(set(classes), {'a "b", c', "<i>\\", "=1+1"})
        self.assertIn("concentration", self.receiver.json("/v1/stations/vane/forecast")["predictions"][0])
        self.assertEqual(
            [station["name"] for station in self.receiver.json("/v1/stations")], ["roof", "sorter", "vane"]
        )

    def test_every_route_of_the_api_is_described(self):
        sources = "".join(path.read_text() for path in (harness.SOURCE / "receiver/http").glob("*.c"))
        routes = {route.replace("*", "{name}") for route in re.findall(r'http_route\w*\([^,]+,\s*"([^"]+)"', sources)}
        self.assertEqual(routes, set(self.receiver.json("/openapi.json")["paths"]))

    def test_history_is_what_decode_prints_and_takes_ranges(self):
        model, stream = self.folder / "models/roof.slip", self.folder / "stream"
        harness.slipcast("encode", model, self.folder / "roof.csv", "--block", 8, "-o", stream)
        path = "/v1/stations/roof/predictions"
        self.assertEqual(self.receiver.get(path + ".csv"), harness.slipcast("decode", model, stream))
        whole = rows(self.receiver.get(path + ".csv"))
        self.assertEqual(
            [[float(row["temp+3h"]), row["time"]] for row in whole],
            [[row["predictions"][2]["value"], row["time"]] for row in self.receiver.json(path + ".json")],
        )
        day = whole[100]["time"][:10]
        seconds = int(datetime.fromisoformat(f"{day}T06:00:00+00:00").timestamp())
        for query, first, last in [
            (f"from={day}&to={day}", 0, 23),
            (f"from={day}T06:00:00Z&to={day}T08:00", 6, 8),
            (f"from={day}T08:00:00+02:00&to={day}T03:00:00.000-05:00", 6, 8),
            (f"from={seconds}&to={seconds}", 6, 6),
        ]:
            wanted = [row for row in whole if f"{day}T{first:02}" <= row["time"][:13] <= f"{day}T{last:02}"]
            self.assertEqual(rows(self.receiver.get(f"{path}.csv?{query}")), wanted, query)
        self.assertEqual(self.receiver.json(path + ".json?from=2020-01-01"), [])
        for query in [
            "from=2013-02-30",
            "to=2013-03-01T25:00",
            "from=2014-01-01&to=2013-01-01",
            "view=other",
            "from=%FF%22",
        ]:
            response = self.receiver.request(f"{path}.csv?{query}")
            self.assertEqual(json.loads(response.text)["status"], 400, query)

    def test_an_old_record_is_stale_and_carries_its_live_error(self):
        forecast, station = self.receiver.json("/v1/stations/roof/forecast"), self.receiver.json("/v1/stations/roof")
        self.assertTrue(forecast["stale"])
        self.assertEqual(forecast["horizons_from"], station["last_reading"])
        self.assertGreater(station["error"]["served"], station["error"]["model"])
        self.assertEqual(sum(day["readings"] for day in self.receiver.json("/v1/stations/roof/days")), 200)

    def test_metrics_satisfy_promtool(self):
        metrics = self.receiver.get("/metrics")
        self.assertIn('\nslipcast_station_readings_total{station="roof"} 200\n', metrics)
        if not shutil.which("promtool"):
            self.skipTest("promtool is not installed")
        harness.run("promtool", "check", "metrics", input=metrics)

    def listen(self, path="/v1/events", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.receiver.http_port, timeout=harness.PATIENCE_S)
        self.addCleanup(connection.close)
        connection.request("GET", path, headers=headers)
        stream = connection.getresponse()
        self.assertEqual(stream.getheader("Content-Type"), "text/event-stream")
        return stream

    def next_event(self, stream):
        fields = {}
        while (line := stream.readline().decode()) != "\n" or "data" not in fields:
            self.assertTrue(line, "the stream ended")
            name, _, value = line.rstrip("\n").partition(": ")
            fields[name] = value
        return {**fields, **json.loads(fields["data"])}

    def test_events_tell_of_new_forecasts_and_resume(self):
        everything, only_shed = self.listen(), self.listen("/v1/events?station=shed")
        self.send("roof", self.receiver, harness.later_readings(208), "--block", 8)
        event = self.next_event(everything)
        self.assertEqual(
            (event["event"], event["time"]), ("forecast", self.receiver.json("/v1/stations/roof")["last_reading"])
        )
        self.add_station("shed")
        self.send("shed", self.receiver, harness.later_readings(8), "--block", 8)
        self.assertEqual(self.next_event(only_shed)["station"], "shed")
        self.assertEqual(self.next_event(self.listen(**{"Last-Event-ID": event["id"]}))["station"], "shed")
        self.assertEqual(self.next_event(self.listen(**{"Last-Event-ID": "0"}))["station"], "roof")
        self.assertEqual(self.receiver.stop(), 0)

    def test_stalled_clients_hold_up_nothing(self):
        for request in [
            b"GET /v1/stations/roof/predictions.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 50,
            b"GET /he",
        ] * 10:
            client = self.enterContext(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(("127.0.0.1", self.receiver.http_port))
            client.sendall(request)
        self.send("roof", self.receiver, harness.later_readings(400), "--block", 8)
        self.assertEqual(self.receiver.json("/v1/stations/roof")["readings"], 400)

    def test_it_is_read_only_and_keeps_connections_open(self):
        for method in ["POST", "PUT", "DELETE"]:
            self.assertEqual(self.receiver.request("/v1/stations/roof", method=method).status, 405)
        connection = http.client.HTTPConnection("127.0.0.1", self.receiver.http_port, timeout=harness.PATIENCE_S)
        self.addCleanup(connection.close)
        for method, path in [("GET", "/healthz"), ("GET", "/metrics"), ("HEAD", "/healthz"), ("GET", "/healthz")]:
            connection.request(method, path)
            response = connection.getresponse()
            self.assertEqual(
                (response.status, bool(response.read()), response.will_close), (200, method == "GET", False)
            )
        with socket.create_connection(("127.0.0.1", self.receiver.http_port), harness.PATIENCE_S) as client:
            client.sendall(b"HEAD /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
            self.assertEqual(client.makefile("rb").read().partition(b"\r\n\r\n")[2], b"")


class Access(harness.Case):
    def test_a_rebound_name_is_refused(self):
        receiver = self.start_receiver("--allow-host", "weather.example")
        for host, status in [
            ("localhost:80", 200),
            ("127.0.0.1", 200),
            ("[::1]:80", 200),
            ("Weather.Example:443", 200),
            ("other.example", 403),
            ("127.0.0.1.example", 403),
            ("weather.example.net", 403),
        ]:
            self.assertEqual(receiver.request("/v1/stations", {"Host": host}).status, status, host)

    def test_other_addresses_need_a_token(self):
        check = [
            harness.RECEIVER,
            "--models",
            self.folder / "models",
            "--keys",
            self.folder / "keys",
            "--state",
            self.folder / "state",
            "--check-config",
            "--http",
        ]
        for address in ["0.0.0.0:8470", ":8470", "[::]:8470"]:
            self.assertIn("--token-file", harness.run(*check, address, status=2).stderr)
        self.assertNotIn(
            "hunter2", harness.run(*check, ":8470", "--token-file", self.write("short", "hunter2\n"), status=1).stderr
        )
        harness.run(*check, ":8470", "--token-file", self.write("token", "a" * 32))

    def test_a_token_is_needed_and_can_be_changed(self):
        token = "first-token-of-the-test"
        receiver = self.start_receiver("--token-file", self.write("token", token + "\n"))

        def status(authorization, path="/v1/stations"):
            return receiver.request(path, {"Authorization": authorization, "Host": "any.example"}).status

        def basic(password):
            return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()

        self.assertEqual([status(f"Bearer {token}"), status(basic(token)), status("", "/healthz")], [200] * 3)
        for wrong in ["", "Bearer ", f"Bearer {token}x", f"Bearer {token[:-1]}", token, basic(""), "Basic !"]:
            self.assertEqual([status(wrong, path) for path in ["/", "/metrics", "/v1/events"]], [401] * 3, wrong)
        self.assertIn("Basic", receiver.request("/").getheader("WWW-Authenticate"))

        self.write("token", "second-token-of-the-test")
        receiver.process.send_signal(signal.SIGHUP)
        receiver.await_log("reloaded")
        self.assertEqual([status(f"Bearer {token}"), status("Bearer second-token-of-the-test")], [401, 200])
        self.assertNotIn("token-of-the-test", receiver.log())


if __name__ == "__main__":
    unittest.main()
