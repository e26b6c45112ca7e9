"""The daemons in two network namespaces of their own, joined by a link that this test carries packet by packet,
and so can count, delay, drop or cut. It needs root."""

import collections
import fcntl
import json
import os
import random
import re
import select
import struct
import subprocess
import sys
import threading
import time
import unittest

import harness
from harness import SENDER, later_readings, run, wait_for

RECEIVER_V4, RECEIVER_V6, PORT = "10.77.0.1", "fd77::1", 7700
TUNSETIFF, IFF_TUN_NO_PI, TCP = 0x400454CA, 0x1001, 6


def open_tun(name):
    fd = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(fd, TUNSETIFF, struct.pack("16sH22x", name.encode(), IFF_TUN_NO_PI))
    return fd


class Link:
    """The receiver is in this process's namespace. `station` is the prefix that runs a command in the other."""

    def __init__(self):
        self.holder = subprocess.Popen(["unshare", "--net", "cat"], stdin=subprocess.PIPE)
        wait_for(lambda: os.readlink(f"/proc/{self.holder.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
        self.station = ["nsenter", f"--net=/proc/{self.holder.pid}/ns/net"]
        self.ends = [open_tun("near"), open_tun("far")]
        run("ip", "link", "set", "far", "netns", self.holder.pid)
        for prefix, device, host in ([], "near", 1), (self.station, "far", 2):
            run(
                *prefix,
                "ip",
                "-batch",
                "-",
                input=f"link set lo up\nlink set {device} up\n"
                f"address add 10.77.0.{host}/24 dev {device}\naddress add fd77::{host}/64 dev {device} nodad\n",
            )
        self.reset()
        threading.Thread(target=self.carry, daemon=True).start()

    def reset(self):
        self.delay_s, self.loss, self.rng = 0.002, 0, random.Random(1)
        self.bytes = self.packets = self.dropped = 0
        self.active = time.monotonic()

    def carry(self):
        flying = collections.deque()
        while True:
            wait_s = max(flying[0][0] - time.monotonic(), 0) if flying else None
            for end in select.select(self.ends, [], [], wait_s)[0]:
                packet = os.read(end, 65536)
                if packet[9 if packet[0] >> 4 == 4 else 6] != TCP:
                    continue
                self.active = time.monotonic()
                lost = self.rng.random() < self.loss
                self.dropped += lost
                if not lost or end == self.ends[1]:  # as seen at the station
                    self.bytes += len(packet)
                    self.packets += 1
                if not lost:
                    flying.append((self.active + self.delay_s, sum(self.ends) - end, packet))
            while flying and flying[0][0] <= time.monotonic():
                os.write(*flying.popleft()[1:])

    def settled_bytes(self):
        wait_for(lambda: time.monotonic() - self.active > 0.25, "the link to go quiet")
        return self.bytes


class Network(harness.Case):
    @classmethod
    def setUpClass(cls):
        cls.link = Link()

    def setUp(self):
        super().setUp()
        self.add_station("roof")
        self.receiver = self.start_receiver("--listen", f":{PORT}")
        self.input = self.write("roof.csv", later_readings(0))
        self.rows = later_readings(400).splitlines(keepends=True)[1:]
        self.link.reset()

    def start_receiver(self, *arguments):
        receiver = harness.Receiver(self.folder, *arguments)
        self.addCleanup(receiver.close)
        receiver.http_port = receiver.logged_port("serving HTTP on http://127.0.0.1:")
        return receiver

    def sender(self, *arguments, host=RECEIVER_V4):
        usual = [str(part).replace("127.0.0.1", host) for part in self.sender_arguments("roof", PORT, self.input)]
        return [*self.link.station, SENDER, *usual, *arguments]

    def log(self, count):
        with open(self.input, "a") as file:
            file.writelines(self.rows[:count])
        del self.rows[:count]

    def station(self):
        response = self.receiver.request("/v1/stations/roof")
        return json.loads(response.text) if response.status == 200 else {"readings": 0}

    def status(self):
        return json.loads(run(*self.sender("--status", "--json")).stdout)

    def assert_both_ends_count(self, captured):
        self.assertAlmostEqual(self.status()["billed_bytes"] / captured, 1, delta=0.03)
        wait_for(lambda: abs(self.station()["billed_bytes"] / captured - 1) <= 0.03, "the receiver's count")
        print(
            f"captured {captured} bytes in {self.link.packets} packets; the sender counted",
            f"{self.status()['billed_bytes']} and the receiver {self.station()['billed_bytes']}",
        )

    def test_a_whole_call_is_cheap_and_counted(self):
        for host in RECEIVER_V4, RECEIVER_V4, f"[{RECEIVER_V6}]":
            before = self.link.bytes
            self.log(1)
            run(*self.sender("--block", 1, "--once", host=host))
            cost = self.link.settled_bytes() - before
            print(f"connect, send and close to {host}: {cost} bytes")
            self.assertLessEqual(cost, 1300 if host == RECEIVER_V4 else 1500)
        self.assert_both_ends_count(self.link.bytes)

    def test_a_block_on_an_open_connection_is_cheap_and_counted(self):
        sender = self.start(*self.sender("--block", 1, "--input", "-"), stdin=subprocess.PIPE, bufsize=0)
        with sender.process.stdin as pipe:
            pipe.write(later_readings(1).encode())
            wait_for(lambda: self.station()["readings"] == 1)
            before = self.link.settled_bytes()
            for row in self.rows[1:101]:
                packets, deadline = self.link.packets, time.monotonic() + harness.PATIENCE_S
                pipe.write(row.encode())
                while self.link.packets < packets + 2 and time.monotonic() < deadline:  # each is acknowledged alone
                    time.sleep(0.002)
            each = (self.link.settled_bytes() - before) / 100
            print(f"a one-reading block on an open connection: {each} bytes")
            self.assertLessEqual(each, 140)
        self.assertEqual(sender.process.wait(harness.PATIENCE_S), 0)
        self.assert_both_ends_count(self.link.settled_bytes())

    def test_loss_delay_and_a_partition_lose_and_double_nothing(self):
        self.link.delay_s, self.link.loss = 0.03, 0.15
        sender = self.start(*self.sender("--block", 4))
        self.log(40)
        wait_for(lambda: self.station()["readings"] == 40)
        for step in range(30):
            self.link.loss = 1 if 10 <= step < 20 else 0.15
            if step == 15:  # the receiver is left with a connection that looks alive
                sender.stop()
                sender = self.start(*self.sender("--block", 4))
            self.log(12)
            time.sleep(0.05)
        wait_for(lambda: self.station()["readings"] == 400)
        self.assertGreater(self.link.dropped, 3)

        model, stream = self.folder / "models/roof.slip", self.folder / "stream"
        harness.slipcast("encode", model, self.input, "-o", stream, "--block", 4)
        self.assertEqual(
            self.receiver.get("/v1/stations/roof/predictions.csv"), harness.slipcast("decode", model, stream)
        )
        self.link.loss = 0
        sender.stop()
        self.link.settled_bytes()

    def test_the_cap_holds_across_restarts_and_drops_no_reading(self):
        refusal = run(*self.sender("--budget", "1kB/month", "--check-config"), status=2).stderr
        cap = 1000 * round(float(re.findall(r"([\d.]+) ?kB", refusal)[-1]) + 1)
        for logged in range(1, 100):
            self.log(1)
            done = run(*self.sender("--budget", f"{cap}B/month", "--once"), status=None)
            if done.returncode != 0:
                break
        self.assertIn("the budget allows no delivery", done.stderr)
        captured = self.link.settled_bytes()
        self.assertTrue(cap - 2000 < captured <= cap, f"{captured} of {cap}")
        self.log(1)
        run(*self.sender("--budget", f"{cap}B/month", "--once"), status=1)
        self.assertEqual(self.link.settled_bytes(), captured)
        self.assertEqual(self.station()["readings"] + self.status()["backlog_readings"], logged + 1)


def can_make_namespaces():
    try:
        probe = "ip tuntap add probe mode tun && command -v nsenter"
        return run("unshare", "--net", "sh", "-c", probe, status=None).returncode == 0
    except OSError:
        return False


if __name__ == "__main__":
    if os.environ.get("SLIPCAST_IN_NAMESPACE"):
        unittest.main()
    if not can_make_namespaces():
        print("skipped: this needs root, iproute2 and /dev/net/tun")
        sys.exit(harness.SKIPPED)
    os.execvpe(
        "unshare", ["unshare", "--net", sys.executable, "-B", *sys.argv], {**os.environ, "SLIPCAST_IN_NAMESPACE": "1"}
    )
