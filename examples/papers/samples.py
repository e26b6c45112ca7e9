"""The papers' data sets, as CSV files."""

import gzip
import math
import random
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

SIDE = 28
PIXELS = SIDE * SIDE
IMAGES_MAGIC, LABELS_MAGIC = 0x803, 0x801


class MnistError(Exception):
    """The folder does not hold MNIST."""


@dataclass(frozen=True)
class Digit:
    label: int
    pixels: bytes


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> Path:
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in (header, *rows)))
    return path


def read_idx(folder: Path, name: str, magic: int) -> bytes:
    """What follows the header. The file may be gzipped, and may have a dot before `idx`."""
    names = [stem + end for stem in (name, name.replace("-idx", ".idx")) for end in (".gz", "")]
    path = next((folder / each for each in names if (folder / each).is_file()), None)
    if path is None:
        raise MnistError(f"{folder} holds no {name}.gz; give the folder with MNIST's four files")
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    except (OSError, EOFError) as fault:
        raise MnistError(f"cannot read {path}: {fault}") from fault
    if not content.startswith(struct.pack(">I", magic)):
        raise MnistError(f"{path} is not in MNIST's format")
    return content[4 + 4 * (magic & 0xFF) :]


def read_mnist(folder: Path, part: str, count: int) -> list[Digit]:
    """A random sample of `train` or `t10k`, the same on every call."""
    pixels = read_idx(folder, f"{part}-images-idx3-ubyte", IMAGES_MAGIC)
    labels = read_idx(folder, f"{part}-labels-idx1-ubyte", LABELS_MAGIC)
    if len(pixels) != PIXELS * len(labels) or len(labels) < count:
        raise MnistError(f"{folder} needs at least {count} labelled '{part}' images of {SIDE} by {SIDE} pixels")
    chosen = random.Random(1).sample(range(len(labels)), count)
    return [Digit(labels[i], pixels[i * PIXELS : (i + 1) * PIXELS]) for i in chosen]


def write_digits(path: Path, digits: Sequence[Digit]) -> Path:
    header = ["label", *(f"p{i}" for i in range(PIXELS))]
    return write_csv(path, header, ((digit.label, *digit.pixels) for digit in digits))


def write_moons(path: Path, count: int, spread: float, noise_columns: int = 0) -> Path:
    """Two interleaved half circles, laid out as scikit-learn's make_moons does."""
    rng = random.Random(1)
    rows = []
    for i in range(count):
        angle = rng.uniform(0, math.pi)
        x, y = (1 - math.cos(angle), 0.5 - math.sin(angle)) if i % 2 else (math.cos(angle), math.sin(angle))
        values = [rng.gauss(x, spread), rng.gauss(y, spread), *(rng.gauss(0, 1) for _ in range(noise_columns))]
        rows.append(["lower" if i % 2 else "upper", *(f"{value:.4f}" for value in values)])
    rng.shuffle(rows)
    return write_csv(path, ["moon", "x1", "x2", *(f"noise{i}" for i in range(noise_columns))], rows)


@dataclass(frozen=True)
class Blob:
    """A Gaussian in the plane."""

    x: float
    y: float
    x_spread: float
    y_spread: float

    def draw(self, rng: random.Random) -> tuple[float, float]:
        return rng.gauss(self.x, self.x_spread), rng.gauss(self.y, self.y_spread)

    def density(self, x: float, y: float) -> float:
        squares = ((x - self.x) / self.x_spread) ** 2 + ((y - self.y) / self.y_spread) ** 2
        return math.exp(-squares / 2) / (2 * math.pi * self.x_spread * self.y_spread)


# One equally likely blob a class. The paper does not give its own.
MIXTURE = (Blob(-1, -0.75, 1, 0.6), Blob(1, 0.75, 0.8, 1.3))


def draw_mixture(count: int, seed: int) -> list[tuple[int, float, float]]:
    rng = random.Random(seed)
    return [(label, *MIXTURE[label].draw(rng)) for label in rng.choices(range(len(MIXTURE)), k=count)]


def write_mixture(path: Path, count: int, seed: int) -> Path:
    rows = (("AB"[label], f"{x:.6f}", f"{y:.6f}") for label, x, y in draw_mixture(count, seed))
    return write_csv(path, ["class", "x1", "x2"], rows)


def mixture_truth(draws: int) -> tuple[float, float]:
    """I(X;Y) = E log p(x|y)/p(x) by Monte Carlo, and its standard error, in bits."""
    rng = random.Random(0)
    total = squares = 0.0
    for i in range(draws):
        x, y = MIXTURE[i % len(MIXTURE)].draw(rng)
        densities = [blob.density(x, y) for blob in MIXTURE]
        term = math.log2(densities[i % len(MIXTURE)] * len(MIXTURE) / sum(densities))
        total += term
        squares += term * term
    return total / draws, math.sqrt((squares / draws - (total / draws) ** 2) / draws)
