"""The specification describes the streams that the programs write."""

import struct
import unittest
import zlib

import harness
import reference_decoder

GOLDEN = harness.SOURCE / "tests/stream/golden"


def digest(name):
    """The number of readings, and the CRC-32 of their times and points."""
    model, stream = ((GOLDEN / f"{name}.{kind}").read_bytes() for kind in ("model", "stream"))
    rows = [struct.pack(f"<q{len(point)}i", time, *point) for time, point in reference_decoder.decode(model, stream)]
    return f"{name} {len(rows)} {zlib.crc32(b''.join(rows)):08x}"


class Specification(unittest.TestCase):
    def test_another_decoder_gets_the_golden_integers(self):
        lines = (GOLDEN / "expected.txt").read_text().splitlines()
        self.assertEqual(len(lines), len(list(GOLDEN.glob("*.stream"))))
        self.assertEqual([digest(line.split()[0]) for line in lines], lines)


if __name__ == "__main__":
    unittest.main()
