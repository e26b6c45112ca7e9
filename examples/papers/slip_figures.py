"""Kolchinsky and Wolpert, "Supervised learning with information penalties"."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from bench import Bench, Json, Page, line, log_axis, points, rule
from samples import PIXELS, SIDE, Digit, read_mnist, write_csv, write_digits

FIRST_GIVEN, FIRST_PREDICTED = 8 * SIDE, 12 * SIDE
PARTS = (("training", "blue"), ("test", "green"))


def sweep(bench: Bench, train: Path, test: Path, alphas: Sequence[float], *options: object) -> list[Json]:
    found: list[Json] = bench.json(
        "sweep", train, "--test", test, "--alpha", ",".join(map(str, alphas)), *options,
        "--penalty", "kernel", "--holdout", 0, "--quick", "--no-baselines", "--keep", bench.folder,
    )["points"]  # fmt: skip
    return found


def model_of(bench: Bench, alpha: float) -> Path:
    return bench.folder / f"alpha-{alpha:g}-seed-1.model"


def bits(point: Json, part: str = "training") -> float:
    return float(point[part]["channel"]["kernel_bits"])


def codec(point: Json, part: str) -> Json:
    """In the longest blocks."""
    return point[part]["codec"][-1]


def draw_sweep(page: Page, swept: Sequence[Json], key: str, error_name: str) -> None:
    penalised = [point for point in swept if point["alpha"] > 0]
    alphas = [point["alpha"] for point in penalised]
    errors, rates, curves = [], [], []
    for part, colour in PARTS:
        error = [point[part]["channel"][key] for point in penalised]
        rate = [bits(point, part) for point in penalised]
        sent = [codec(point, part)["payload_bits_per_reading"] for point in penalised]
        sent_error = [codec(point, part)[key] for point in penalised]
        errors.append(line(part, alphas, error, colour=colour, markers=True))
        rates.append(line(f"I(X;M), {part}", alphas, rate, colour=colour, markers=True))
        rates.append(line(f"sent, {part}", alphas, sent, colour=colour, dashed=True))
        curves.append(line(f"channel, {part}", rate, error, colour=colour, markers=True))
        curves.append(points(f"codec, {part}", sent, sent_error, colour="orange" if part == "test" else "purple"))
    errors.append(rule("test, α = 0", swept[0]["test"]["channel"][key]))
    page.chart("Error against α", log_axis("α"), error_name, errors)
    page.chart("Bits against α", log_axis("α"), {"label": "bits an image", "from_zero": True}, rates)
    page.chart("Error against bits", "bits an image", error_name, curves, wide=True)
    page.table(
        ["α", "I(X;M), training", "sent", "error", "I(X;M), test", "sent", "error", "error, codec"],
        [
            [f"{point['alpha']:g}"]
            + [
                text
                for part, _ in PARTS
                for text in (
                    f"{bits(point, part):.2f}",
                    f"{codec(point, part)['payload_bits_per_reading']:.2f}",
                    f"{point[part]['channel'][key]:.3f}",
                )
            ]
            + [f"{codec(point, 'test')[key]:.3f}"]
            for point in swept
        ],
    )
    page.text(
        "I(X;M) is Eq. 13 at the trained noise, and the error is measured with that noise on. Sent is the payload "
        "that the codec really takes for an image, in blocks of 1,024, with no noise."
    )


def rate_text(point: Json) -> str:
    return f"{bits(point):.1f} bits ({codec(point, 'training')['payload_bits_per_reading']:.1f} sent)"


def dot(u: Sequence[float], v: Sequence[float]) -> float:
    return sum(a * b for a, b in zip(u, v, strict=True))


def principal_components(rows: Sequence[Sequence[float]], count: int) -> list[list[float]]:
    """Each component's scores, by power iteration and deflation."""
    columns = [[value - mean for value in column] for column in zip(*rows, strict=True) for mean in [fmean(column)]]
    scatter = [[dot(a, b) for b in columns] for a in columns]
    components = []
    for _ in range(count):
        axis = [1.0 + i for i in range(len(columns))]
        size = 0.0
        for _ in range(300):
            axis = [dot(row, axis) for row in scatter]
            size = math.hypot(*axis)
            axis = [value / (size or 1) for value in axis]
        scatter = [[value - size * axis[i] * axis[j] for j, value in enumerate(row)] for i, row in enumerate(scatter)]
        components.append([dot(row, axis) for row in zip(*columns, strict=True)])
    return components


def share_between_classes(rows: Sequence[Sequence[float]], labels: Sequence[int]) -> float:
    """How much of the variance the class means account for: 1 for points, 0 for no structure."""

    def scatter(group: Sequence[Sequence[float]]) -> float:
        centre = [fmean(column) for column in zip(*group, strict=True)]
        return sum(math.dist(row, centre) ** 2 for row in group)

    groups = [[row for row, label in zip(rows, labels, strict=True) if label == each] for each in set(labels)]
    return 1 - sum(map(scatter, groups)) / (scatter(rows) or 1)


def draw_middle_layers(bench: Bench, page: Page, data: Path, labels: list[int], chosen: Sequence[Json]) -> None:
    page.heading("Figure 3: the middle layer")
    shares = []
    for point in chosen:
        messages = bench.numbers("predict", model_of(bench, point["alpha"]), data, "--messages")
        first, second = ([value / point["noise"] for value in each] for each in principal_components(messages, 2))
        page.chart(
            f"α = {point['alpha']:g}: {rate_text(point)}",
            "first principal component, in units of the noise σ",
            "second",
            [points(None, first, second, classes=labels)],
            class_names=list("0123456789"),
            height=320,
        )
        shares.append(f"{share_between_classes(messages, labels):.1%} at α = {point['alpha']:g}")
    page.finding(
        "Diffuse clouds at α = 0, compact clusters at 1, little structure at 2",
        f"The digit accounts for this much of the messages' variance: {', '.join(shares)}",
    )


def digits(bench: Bench) -> Page:
    """Figures 2 and 3: digits through ten noisy units"""
    count = bench.size(2000, 100)
    images = read_mnist(bench.mnist, "train", count)
    train = write_digits(bench.folder / "digits.csv", images)
    test = write_digits(bench.folder / "test-digits.csv", read_mnist(bench.mnist, "t10k", count))
    alphas = (0, 0.8, 2) if bench.rough else (0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 0.8, 0.9, 1, 1.2, 2)
    options = ("--target", "label", "--classify", "--latent", 10, "--epochs", bench.size(100, 2))
    swept = sweep(bench, train, test, alphas, *options, *(("--encoder", 8) if bench.rough else ()))

    page = Page()
    page.heading("Figure 2: the sweep over α")
    page.text(f"{count:,} training and {count:,} test images; 784-128-128-10, noise, 10-128-10.")
    draw_sweep(page, swept, "cross_entropy_bits", "cross-entropy, bits")
    errors = {point["alpha"]: float(point["test"]["channel"]["cross_entropy_bits"]) for point in swept}
    best = min((point for point in swept if point["alpha"] >= 0.01), key=lambda point: errors[point["alpha"]])
    tiny = swept[1]
    page.finding("About 15 bits at α = 0", rate_text(swept[0]))
    page.finding(
        "About 8 bits at a tiny α, with no loss",
        f"{rate_text(tiny)} at α = {tiny['alpha']:g}; test error {errors[tiny['alpha']]:.2f} against {errors[0]:.2f}",
    )
    page.finding(
        "The least test error at α ≈ 1, near 3 bits",
        f"{errors[0]:.2f} at α = 0. From α = 0.01 up the least is {errors[best['alpha']]:.2f}, "
        f"at α = {best['alpha']:g}: {rate_text(best)}",
    )
    chosen = [point for point in swept if point["alpha"] in (0, 0.8, 1, 2)]
    draw_middle_layers(bench, page, train, [image.label for image in images], chosen)
    return page


def write_rows(path: Path, images: Sequence[Digit]) -> Path:
    return write_csv(
        path, [f"p{i}" for i in range(FIRST_GIVEN, PIXELS)], (each.pixels[FIRST_GIVEN:] for each in images)
    )


def draw_rows(page: Page, title: str, images: Sequence[Digit], rests: Sequence[Sequence[float]]) -> None:
    pixels = [[*image.pixels[FIRST_GIVEN:FIRST_PREDICTED], *rest] for image, rest in zip(images, rests, strict=True)]
    tiles = {"title": title, "width": SIDE, "height": SIDE - 8, "images": pixels, "white": 0, "black": 255}
    page.parts.append({"tiles": tiles})


def image_rows(bench: Bench) -> Page:
    """Figures 4 and 5: the rest of an image from four of its rows"""
    count = bench.size(2000, 100)
    images = read_mnist(bench.mnist, "t10k", count)
    train = write_rows(bench.folder / "rows.csv", read_mnist(bench.mnist, "train", count))
    test = write_rows(bench.folder / "test-rows.csv", images)
    given, wanted = (
        ",".join(f"p{i}" for i in span)
        for span in (range(FIRST_GIVEN, FIRST_PREDICTED), range(FIRST_PREDICTED, PIXELS))
    )
    alphas = (0, 1, 10) if bench.rough else (0, 0.03, 0.1, 0.3, 1, 2, 3, 10)
    swept = sweep(
        bench, train, test, alphas, "--inputs", given, "--target", wanted, "--recurrent", "--steps", 4,
        "--encoder", "none", "--latent", 15, "--decoder", 15, "--epochs", bench.size(200, 2),
    )  # fmt: skip

    page = Page()
    page.heading("Figure 4: predicted rows")
    page.text(
        "The top four rows of each picture are given. Their message sets the first state of 15 recurrent units, "
        "which unroll the other sixteen rows in four steps. These are test images, decoded from the codec's stream."
    )
    shown = images[:10]
    few, stream = write_rows(bench.folder / "few-rows.csv", shown), bench.folder / "few.stream"
    draw_rows(page, "The truth", shown, [list(image.pixels[FIRST_PREDICTED:]) for image in shown])
    for point in (point for point in swept if point["alpha"] in (0, 1, 3)):
        model = model_of(bench, point["alpha"])
        bench.run("encode", model, few, "--block", 1024, "-o", stream)
        draw_rows(page, f"α = {point['alpha']:g}: {rate_text(point)}", shown, bench.numbers("decode", model, stream))
    page.heading("Figure 5: the sweep over α")
    draw_sweep(page, swept, "rmse", "RMSE, in grey levels of 255")
    errors = [point["test"]["channel"]["rmse"] for point in swept]
    page.finding(
        "α trades error for bits smoothly",
        f"From {rate_text(swept[0])} and a test RMSE of {errors[0]:.1f} to {rate_text(swept[-1])} and {errors[-1]:.1f}",
    )
    page.finding(
        "No regularisation at small α", f"Test RMSE {errors[0]:.2f} at α = 0; at best {min(errors[1:]):.2f} above it"
    )
    return page


def decoders(bench: Bench) -> Page:
    """Section 2.4: the recurrent decoder against the feed-forward one, on stations"""
    page = Page()
    seeds = bench.size(2, 1)
    page.text(
        f"Temperature 1 to 24 hours ahead, asked for at 1 bit a reading, on the end of each record; the mean of "
        f"{seeds} seeds. The errors are those of the decoded stream, in blocks of 1,024."
    )
    rough = ("--epochs", 1, "--latent", 2) if bench.rough else ()
    rows = []
    for station in bench.stations:
        errors = []
        for name, options in (("feed-forward", ()), ("recurrent", ("--recurrent",))):
            swept = bench.json(
                "sweep", station, "--target", "temp", "--horizon", "1h..24h", "--bits", 1, "--seeds", seeds,
                "--quick", "--no-baselines", *options, *rough,
            )["points"]  # fmt: skip
            keys = ("bound_bits_per_reading", "payload_bits_per_reading", "rmse")
            means = [fmean(codec(point, "test")[key] for point in swept) for key in keys]
            rows.append([station.stem, name, *(f"{mean:.3f}" for mean in means)])
            errors.append(f"{name} {means[2]:.3f} at {means[1]:.2f} bits")
        page.finding("Proposed for weather trajectories; not measured", f"RMSE on {station.stem}: {', '.join(errors)}")
    page.table(["station", "<decoder", "I(X;M)", "sent", "RMSE"], rows)
    return page
