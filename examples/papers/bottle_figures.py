"""Kunin, Paul and Bull, "Message in a bottle: learning dynamics in the information plane"."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from statistics import correlation, fmean, stdev

from bench import COLOURS, Bench, Json, Page, line, log_axis, points, rule
from samples import draw_mixture, mixture_truth, read_mnist, write_digits, write_mixture, write_moons

METHODS = ("bins", "kde", "kde-cv", "variational", "knn")
INPUT_AXIS, TARGET_AXIS = "I(X;T), bits", "I(T;Y), bits"


def estimators(bench: Bench) -> Page:
    """Figures 1 and 2: the estimators' bias and variance"""
    sizes = (100, 300) if bench.rough else (100, 300, 1000, 3000, 10000)
    repeats, draws = bench.size(20, 2), bench.size(4_000_000, 10_000)

    def estimate_all(size: int, seed: int) -> list[Json]:
        data = write_mixture(bench.folder / f"mixture-{size}-{seed}.csv", size, seed)
        return [bench.json("mi", data, "--x", "x1,x2", "--y", "class", "--method", method) for method in METHODS]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [[pool.submit(estimate_all, size, size + seed) for seed in range(repeats)] for size in sizes]
        truth, truth_error = mixture_truth(draws)
        results = [[job.result() for job in each] for each in jobs]
    bench.commands = sorted(command for command in bench.commands if "mixture-100-100." in command)

    page = Page()
    page.text(
        f"The truth is {truth:.4f} ± {truth_error:.4f} bits, by Monte Carlo over {draws:,} draws. Bars are one "
        f"standard deviation over {repeats} samples."
    )
    labels, xs, ys = zip(*draw_mixture(1000, 1), strict=True)
    page.chart("Figure 1: the mixture", "x1", "x2", [points(None, xs, ys, classes=labels)], class_names=["A", "B"])
    axis = {"label": "bits", "min": truth - 0.15, "max": truth + 0.15}
    rows, summaries = [], {}
    for index, method in enumerate(METHODS):
        samples = [[each[index] for each in at_size] for at_size in results]
        means = [fmean(each["bits"] for each in at_size) for at_size in samples]
        spreads = [stdev(each["bits"] for each in at_size) for at_size in samples]
        low, high = ([mean + sign * spread for mean, spread in zip(means, spreads, strict=True)] for sign in (-1, 1))
        series = [line(None, sizes, means, low=low, high=high, markers=True), rule("truth", truth)]
        page.chart(f"Figure 2: {method}", log_axis("rows"), axis, series)
        for size, mean, spread, at_size in zip(sizes, means, spreads, samples, strict=True):
            stated = fmean(each["standard_error_bits"] for each in at_size)
            warned = sum(each["sample_too_small"] for each in at_size)
            rows.append([method, f"{size:,}", f"{mean - truth:+.4f}", f"{spread:.4f}", f"{stated:.4f}", str(warned)])
        summaries[method] = "; ".join(
            f"bias {means[i] - truth:+.3f}, deviation {spreads[i]:.3f} at {sizes[i]:,} rows" for i in (1, -1)
        )
    page.table(["method", "rows", "bias", "deviation", "stated standard error", "warnings"], rows)
    page.finding("Binning is unbiased, with a large variance", summaries["bins"])
    page.finding("A simple kernel density has a large bias and little variance", summaries["kde"])
    page.finding("Cross-validation leaves a smaller bias", summaries["kde-cv"])
    return page


def layer_of(traced: Json, name: str) -> Json:
    return next(layer for layer in traced["layers"] if layer["name"] == name)


def path(layer: Json, name: str | None, **more: Json) -> Json:
    return line(name, layer["input_bits"], layer["target_bits"], **more)


def epochs_of(traced: Json) -> list[float]:
    """For a logarithmic colour bar."""
    return [max(epoch, 1) for epoch in traced["epoch"]]


def errors_of(traced: Json, part: str) -> list[float]:
    return [1 - accuracy for accuracy in traced[f"{part}_accuracy"]]


def gaps_of(traced: Json) -> list[float]:
    return [a - b for a, b in zip(traced["training_accuracy"], traced["held_out_accuracy"], strict=True)]


def draw_plane(page: Page, title: str, series: Sequence[Json], shade: Json = None, **more: Json) -> None:
    page.chart(title, INPUT_AXIS, TARGET_AXIS, series, shade=shade or log_axis("epoch"), **more)


def learning_curves(traced: Json, name: str, colour: str) -> list[Json]:
    return [
        line(f"{name}, training", traced["epoch"], traced["training_accuracy"], colour=colour, dashed=True),
        line(f"{name}, test", traced["epoch"], traced["held_out_accuracy"], colour=colour),
    ]


def region(bench: Bench) -> Page:
    """Figure 3: the achievable region"""
    data = write_mixture(bench.folder / "mixture.csv", bench.size(10000, 200), 1)
    traced = bench.json(
        "plane", data, "--target", "class", "--hidden", "6,3", "--epochs", bench.size(100, 3),
        "--learning-rate", 0.0003, "--sample", 4000,
    )  # fmt: skip
    curve, entropy = traced["bottleneck_curve"], traced["target_entropy_bits"]
    widest = max(max(layer["input_bits"]) for layer in traced["layers"])
    reach_x, reach_y = [*curve["input_bits"], widest], [*curve["target_bits"], curve["target_bits"][-1]]
    series = [
        line("achievable", [*reach_x, widest], [*reach_y, 0], mark="area", colour="grey"),
        line("I(T;Y) ≤ I(X;T) and H(Y)", [0, entropy, widest], [0, entropy, entropy], colour="grey", dashed=True),
        *(path(layer, layer["name"], shades=epochs_of(traced), colour=colour)
          for layer, colour in zip(traced["layers"], COLOURS, strict=False)),
    ]  # fmt: skip
    page = Page()
    page.text(
        "The shaded region lies under the information bottleneck's curve for the Gaussian mixture, computed from a "
        "trained network's class probabilities. The paths are that network's layers."
    )
    draw_plane(page, "The information plane", series, wide=True, height=380)
    truth, _ = mixture_truth(bench.size(400_000, 1000))
    page.finding(
        "A concave bound, which levels off at I(X;Y)",
        f"It levels off at {curve['target_bits'][-1]:.3f} bits; the true I(X;Y) is {truth:.3f}",
    )
    return page


def linear_models(bench: Bench) -> Page:
    """Figure 4: the perceptron, logistic regression and the SVM"""
    data = write_mixture(bench.folder / "mixture.csv", bench.size(2000, 200), 1)
    page = Page()
    page.text(
        "One run each on the Gaussian mixture. Margins and probabilities are rounded to 30 bins over their range."
    )
    correlations, reversals, motions = [], [], []
    for model, rate in (("perceptron", 0.001), ("logistic", 0.005), ("svm", 0.002)):
        traced = bench.json(
            "plane", data, "--target", "class", "--model", model, "--learning-rate", rate, "--bins", 30,
            "--epochs", bench.size(1000, 20), "--snapshots", 60,
        )  # fmt: skip
        errors, (state, prediction) = errors_of(traced, "training"), traced["layers"]
        page.heading(model)
        for shades, shade in ((epochs_of(traced), log_axis("epoch")), (errors, log_axis("training error"))):
            for layer in (prediction, state):
                draw_plane(page, f"T is the {layer['name']}", [path(layer, None, shades=shades, colour="grey")], shade)
        useful = prediction["target_bits"]
        correlations.append(f"{model} {correlation(errors, useful):.2f}")
        reversals.append(f"{model} {sum(max(a - b, 0) for a, b in pairwise(useful)):.2f}")
        motions.append(f"{model} {max(state['input_bits']):.2f} to {state['input_bits'][-1]:.2f}")
    page.finding(
        "The perceptron jumps about; the others move steadily",
        f"Backward steps in the prediction's I(T;Y) add up to these bits: {', '.join(reversals)}",
    )
    page.finding("The position follows the training error", f"Its correlation with I(T;Y): {', '.join(correlations)}")
    page.finding(
        "The logistic output and the SVM's margin compress", f"I(X;T) from its peak to the end: {', '.join(motions)}"
    )
    return page


def moons(bench: Bench) -> Page:
    """Figure 5: too few, enough and too many hidden units"""
    data = write_moons(bench.folder / "moons.csv", 400, 0.3)
    runs = bench.size(25, 2)
    page = Page()
    page.text(f"200 training and 200 test points; the mean of {runs} runs, and the decisions of the first.")
    outputs: list[Json] = []
    hidden: list[Json] = []
    curves, rows = [], []
    for units, colour in zip((1, 3, 200), COLOURS, strict=False):
        traced = bench.json(
            "plane", data, "--target", "moon", "--holdout", 0.5, "--hidden", units, "--runs", runs, "--batch", 50,
            "--epochs", bench.size(4000, 5), "--learning-rate", 0.01, "--bins", 30,
        )  # fmt: skip
        name, surface = f"{units} hidden", traced["surface"]
        series = [{"mark": "cells", **surface["grid"]}, {"mark": "points", **surface["points"]}]
        page.chart(name, "x1, scaled", "x2, scaled", series, class_names=["lower moon", "upper moon"])
        curves += learning_curves(traced, name, colour)
        for paths, layer in ((outputs, "output"), (hidden, "hidden 1")):
            paths.append(path(layer_of(traced, layer), name, colour=colour, shades=epochs_of(traced)))
        rows.append(
            [
                str(units),
                *(f"{errors_of(traced, part)[-1]:.1%}" for part in ("training", "held_out")),
                *(f"{paths[-1][axis][-1]:.2f}" for paths in (outputs, hidden) for axis in "xy"),
            ]
        )
    page.chart("Learning curves", log_axis("epoch"), "accuracy", curves)
    draw_plane(page, "The output layer", outputs)
    draw_plane(page, "The hidden layer", hidden)
    page.table(
        ["hidden units", "training error", "test error", "output I(X;T)", "I(T;Y)", "hidden I(X;T)", "I(T;Y)"], rows
    )
    page.finding(
        "3 and 200 units have similar test errors, and 3 the smaller gap",
        "Training and test error: " + "; ".join(f"{row[0]}: {row[1]}, {row[2]}" for row in rows),
    )
    page.finding(
        "More units move the output right and up; a higher I(X;T) goes with overfitting",
        "I(X;T) of the output and the hidden layer: " + "; ".join(f"{row[0]}: {row[3]}, {row[5]}" for row in rows),
    )
    return page


def mean_text(values: Sequence[float], form: str) -> str:
    """With its standard error."""
    return f"{fmean(values):{form}} ± {stdev(values) / len(values) ** 0.5:{form}}"


def final_errors(traced: Json, part: str = "held_out") -> list[float]:
    return [1 - run[f"{part}_accuracy"] for run in traced["runs"]]


def final_input_bits(traced: Json, layer: int) -> list[float]:
    return [run["input_bits"][layer] for run in traced["runs"]]


def noisy_moons(bench: Bench) -> Page:
    """Figure 6: moons among 100 columns of noise, at two depths"""
    count, runs = bench.size(2000, 100), bench.size(25, 2)
    data = write_moons(bench.folder / "noisy-moons.csv", count, 0.2, 100)
    page = Page()
    page.text(
        f"{count // 2:,} training and as many test rows; the mean of {runs} runs, with its standard "
        "error. The gap is the training accuracy less the test accuracy."
    )
    curves, tests, kept, gaps = [], [], [], []
    for hidden, colour in zip(("10,6,4", "10,8,6,5,4"), COLOURS, strict=False):
        traced = bench.json(
            "plane", data, "--target", "moon", "--holdout", 0.5, "--hidden", hidden, "--runs", runs,
            "--epochs", bench.size(500, 5), "--learning-rate", 0.001, "--bins", 30,
        )  # fmt: skip
        name = f"{hidden.count(',') + 1} layers"
        curves += learning_curves(traced, name, colour)
        series = [
            path(layer, layer["name"], shades=gaps_of(traced), colour=each)
            for layer, each in zip(traced["layers"][:-1], COLOURS, strict=False)
        ]
        draw_plane(page, f"{name}: {hidden}", series, {"label": "gap"}, height=300)
        last = layer_of(traced, f"hidden {hidden.count(',') + 1}")["input_bits"]
        peak = last.index(max(last))
        tests.append(f"{name} {mean_text(final_errors(traced), '.1%')}")
        kept.append(f"{name} {mean_text(final_input_bits(traced, -3), '.2f')}")
        gaps.append(f"{name} {gaps_of(traced)[peak]:.1%} to {gaps_of(traced)[-1]:.1%}")
    page.chart("Learning curves", log_axis("epoch"), "accuracy", curves, wide=True)
    page.finding("The deeper network generalises better", f"Test error: {', '.join(tests)}")
    page.finding("It compresses further", f"The last hidden layer's I(X;T): {', '.join(kept)}")
    page.finding(
        "Generalisation worsens while both compress", f"The gap, from I(X;T)'s peak to the end: {', '.join(gaps)}"
    )
    return page


def draw_gradients(page: Page, traced: Json) -> None:
    series = []
    for layer, colour in zip(traced["gradients"], COLOURS, strict=False):
        series.append(line(layer["name"], traced["epoch"], layer["mean"], colour=colour))
        series.append(line(None, traced["epoch"], layer["deviation"], colour=colour, dashed=True))
    caption = "The mean (solid) and deviation (dashed) over an epoch's batches."
    page.chart(
        "Gradients, fixed batch of 512", log_axis("epoch"), log_axis("over the weights' norm"), series, caption=caption
    )


def dynamic_batch(bench: Bench) -> Page:
    """Figure 7: the dynamic batch rule"""
    count, runs = bench.size(10000, 100), bench.size(10, 2)
    data = write_digits(bench.folder / "digits.csv", read_mnist(bench.mnist, "train", count))
    arms = {
        name: bench.json(
            "plane", data, "--target", "label", "--classify", "--hidden", "10,8,8,5,3", "--activation", "sigmoid",
            "--learning-rate", 0.004, "--epochs", bench.size(300, 3), "--runs", runs, "--bins", 30, "--snapshots", 30,
            *options,
        )
        for name, options in (
            ("fixed 512", ("--batch", 512)),
            ("dynamic", ("--batch", 512, "--dynamic-batch")),
            ("fixed 128", ("--batch", 128)),
        )
    }  # fmt: skip
    page = Page()
    page.text(
        f"{count:,} images, of which 15% are the test; 10-8-8-5-3 sigmoid units; the mean of {runs} seeds, with its "
        "standard error. Adam's rate is ten times the paper's, to save time. A fixed batch of 128, which the paper "
        "did not try, shows what the smaller batch gives without the rule."
    )
    planes, errors, curves, ratios = [], [], [], []
    for (name, traced), colour in zip(arms.items(), ("red", "blue", "green"), strict=True):
        planes += [
            path(layer, None if i else name, colour=colour, markers=True)
            for i, layer in enumerate(traced["layers"][:-1])
        ] * (name != "fixed 128")
        training, test = errors_of(traced, "training"), errors_of(traced, "held_out")
        errors.append(line(name, training, test, colour=colour, shades=epochs_of(traced)))
        curves.append(line(name, traced["epoch"], test, colour=colour))
        ratios.append(line(name, traced["epoch"], traced["gradient_ratio"], colour=colour))
    errors.append(line("test = training", [0.1, 1], [0.1, 1], colour="grey", dashed=True))
    page.chart("Every layer; later ones lie to the left", INPUT_AXIS, TARGET_AXIS, planes, wide=True, height=340)
    page.chart(
        "Test against training error",
        log_axis("training error"),
        log_axis("test error"),
        errors,
        shade=log_axis("epoch"),
    )
    page.chart("Learning curves", log_axis("epoch"), log_axis("test error"), curves)
    draw_gradients(page, arms["fixed 512"])
    page.chart("Drift and diffusion", log_axis("epoch"), log_axis("gradients' deviation over mean"), ratios)
    rows = [
        [name, *(mean_text(final_errors(traced, part), ".1%") for part in ("training", "held_out")),
         *(mean_text(final_input_bits(traced, layer), ".2f") for layer in range(5))]
        for name, traced in arms.items()
    ]  # fmt: skip
    page.table(["batch", "training error", "test error", *(f"I(X;T), hidden {i}" for i in range(1, 6))], rows)
    divided = [run["batch_divided_after"] for run in arms["dynamic"]["runs"] if run["batch_divided_after"]]
    when = f", after epochs {min(divided)} to {max(divided)}" if divided else ""
    ratio = arms["fixed 512"]["gradient_ratio"]
    page.finding(
        "The gradients turn from drift to diffusion",
        f"Deviation over mean goes from {ratio[1]:.1f} to {ratio[-1]:.1f}; "
        f"the rule fires in {len(divided)} of {runs} runs{when}",
    )
    page.finding("Test error 1.1% with the rule, 3.2% without", "; ".join(f"{row[0]} {row[2]}" for row in rows))
    page.finding(
        "The rule compresses better",
        "I(X;T) of the first and last hidden layers: " + "; ".join(f"{row[0]} {row[3]}, {row[-1]}" for row in rows),
    )
    return page
