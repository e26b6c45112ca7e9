"""A second decoder, written from docs/formats.md and sharing nothing with the first."""

import hashlib
import itertools
import zlib
from collections import defaultdict


def varints(data, at=0):
    while at < len(data):
        value = shift = 0
        while True:
            value |= (data[at] & 127) << shift
            at, shift = at + 1, shift + 7
            if data[at - 1] < 128:
                break
        yield value, at


def fields(data):
    """A protobuf message as lists of raw values by field number."""
    found, at = defaultdict(list), 0
    while at < len(data):
        tag, at = next(varints(data, at))
        value = None
        if tag & 7 in (0, 2):
            value, at = next(varints(data, at))
        if tag & 7:
            size = {1: 8, 2: value, 5: 4}[tag & 7]
            value, at = data[at : at + size], at + size
        found[tag >> 3].append(value)
    return found


def unsigned(packed):
    return [value for value, _ in varints(b"".join(packed))]


def signed(packed):
    return [value >> 1 ^ -(value & 1) for value in unsigned(packed)]


def clamp(value):
    return max(-(2**29), min(2**29, value))


class Stage:
    def __init__(self, data):
        stage = fields(data)
        self.energy, self.by_phase, self.by_activity, self.by_grid = (unsigned(stage[i]) for i in (1, 2, 3, 4))
        self.vectors, self.fine, self.size = signed(stage[5]), stage[6][0], len(self.energy)

    def weights(self, phase, level, grid):
        n = self.size
        return [
            1 + self.by_phase[phase * n + s] * self.by_activity[level * n + s] * self.by_grid[grid * n + s] // 2**20
            for s in range(n)
        ]


class Tier:
    def __init__(self, data):
        tier = fields(data)
        self.least_readings, self.stages = tier[1][0], [Stage(stage) for stage in tier[2]]
        self.activity_steps, self.escape_step = unsigned(tier[3]), tier[4][0]


class RangeDecoder:
    def __init__(self, data):
        self.bytes = itertools.chain(data, itertools.repeat(0))
        self.range, self.low = 2**56, int.from_bytes(bytes(itertools.islice(self.bytes, 7)), "big")
        self.chances = {}

    def narrow(self, start, size):
        self.low, self.range = self.low - start, size
        while self.range <= 2**48:
            self.range, self.low = self.range * 256, self.low * 256 + next(self.bytes)

    def flag(self, chance):
        top = self.range // 65536 * chance
        true = self.low >= self.range - top
        self.narrow(*((self.range - top, top) if true else (0, self.range - top)))
        return true

    def learn(self, name):
        chance = self.chances.get(name, 1024 if name in ("off_beat", "sharpened") else 32768)
        true = self.flag(chance)
        self.chances[name] = chance + (65535 - chance) // 32 if true else chance - chance // 32
        return true

    def bits(self, count):
        return sum(self.flag(32768) << place for place in reversed(range(count)))

    def symbol(self, weights):
        unit, starts = self.range // sum(weights), [0, *itertools.accumulate(weights)]
        symbol = max(s for s in range(len(weights)) if unit * starts[s] <= self.low)
        self.narrow(unit * starts[symbol], unit * weights[symbol])
        return symbol

    def digits(self, length):
        return length and (2 ** (length - 1) + self.bits(length - 1)) * (-1 if self.bits(1) else 1)

    def small(self):
        return self.digits(next(n for n in itertools.count() if not self.bits(1)))

    def usual(self):
        return self.digits(next(n for n in itertools.count() if not self.learn(f"longer {min(n, 15)}")))

    def large(self):
        return self.digits(self.bits(6))


class Decoder:
    def __init__(self, model_file):
        model = fields(model_file)
        code = fields(model[14][0])
        self.id = int.from_bytes(hashlib.sha256(model_file).digest()[:8], "big")
        self.phase_s, self.phases, self.cadence_s = model[4][0], code[1][0], code[2][0]
        self.predictor, self.tiers = signed(code[3]), [Tier(tier) for tier in code[7]]
        self.d, self.beat = len(b"".join(code[6])) // 4 // self.phases, self.cadence_s or 1
        self.time = self.count = self.trellis = self.activity = 0
        self.point = []

    def slot(self, time):
        return (time - self.phase_s + self.beat // 2) // self.beat

    def phase(self, slot):
        return slot * self.cadence_s % 86400 * self.phases // 86400

    def add(self, table, row, times):
        self.point = [clamp(x + times * v) for x, v in zip(self.point, table[row * self.d : (row + 1) * self.d])]

    def jump(self, coder, step):
        self.add([coder.small() for _ in self.point], 0, step)

    def predict(self, time):
        for slot in range(max(self.slot(self.time), self.slot(time) - 1024) + 1, self.slot(time) + 1):
            rows = (self.predictor[(self.phase(slot) * self.d + i) * self.d :][: self.d] for i in range(self.d))
            self.point = [clamp((sum(a * x for a, x in zip(row, self.point)) + 2**19) // 2**20) for row in rows]
        self.time = time

    def axis(self, coder, stage, phase, level):
        grid = self.trellis % 2
        index = symbol = coder.symbol(stage.weights(phase, level, grid))
        if symbol >= 16:
            index = (4 + symbol % 4 << symbol // 4 - 2) + coder.bits(symbol // 4 - 2)
        if index and coder.bits(1):
            index = -index
        self.add(stage.vectors, phase, 2 * index - grid * ((index > 0) - (index < 0)))
        parity = index % 2 ^ (stage.fine and grid and index < 0)
        self.trellis = self.trellis // 2 ^ grid * 0xB4E5 ^ parity * 0x6D3B
        self.activity += stage.energy[symbol]

    def reading(self, coder, tier, time):
        self.predict(time)
        phase, level = self.phase(self.slot(time)), sum(self.activity > step for step in tier.activity_steps)
        codebook, *axes = tier.stages
        symbol = coder.symbol(codebook.weights(phase, level, 0))
        self.activity += codebook.energy[symbol] - self.activity // 8
        if symbol == codebook.size - 1:
            self.jump(coder, tier.escape_step)
        else:
            self.add(codebook.vectors, phase * (codebook.size - 1) + symbol, 1)
        for stage in axes:
            self.axis(coder, stage, phase, level)

    def block(self, coder):
        if key := coder.flag(64):
            assert coder.bits(64) == self.id
            started, self.time = coder.bits(1), coder.large()
            self.trellis, self.activity, *self.point = (coder.large() if started else 0 for _ in range(2 + self.d))
            coder.chances = {}
        if key or coder.learn("resized"):
            self.count = coder.large()
        times = [self.time]
        for _ in range(self.count):
            times.append(times[-1] + self.beat)
            if coder.learn("off_beat"):
                times[-1] += coder.small() * self.beat if coder.learn("whole_beats") else coder.usual()
        tier = [tier for tier in self.tiers if tier.least_readings <= self.count][-1]
        for number, time in enumerate(times[1:], 1):
            self.reading(coder, tier, time)
            if number == self.count and coder.learn("sharpened"):
                self.jump(coder, 2 ** coder.bits(5))
            yield time, self.point


def decode(model_file, stream):
    """Yields each reading's time and point."""
    assert stream[:4] == b"\x89SS\x01" and zlib.crc32(stream[:-4]) == int.from_bytes(stream[-4:], "little")
    decoder, coder = Decoder(model_file), RangeDecoder(stream[4:-4])
    while coder.flag(65535):
        yield from decoder.block(coder)
