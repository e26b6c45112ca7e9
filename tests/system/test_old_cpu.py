"""The networks give the same bits, and OpenBLAS survives, on QEMU's default CPU, which has no AVX2."""

import platform
import shutil
import sys
import unittest

import harness

NETWORK_TESTS = harness.BUILD / "tests/nn-network"


class OldCpu(unittest.TestCase):
    def test_the_network_tests_pass(self):
        harness.run("qemu-x86_64", "-cpu", "qemu64", NETWORK_TESTS)


if __name__ == "__main__":
    if platform.machine() != "x86_64" or not shutil.which("qemu-x86_64") or b"san_init" in NETWORK_TESTS.read_bytes():
        print("skipped: needs x86-64, qemu-user and a build without sanitizers")
        sys.exit(harness.SKIPPED)
    unittest.main()
