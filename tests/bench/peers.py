"""Prints the seconds that PyTorch or pandas takes over the work that benchmark.py times in Slipcast.

usage: peers.py weather | images | kernel POINTS | csv FILE | versions

Training is Nonlinear Information Bottleneck's recipe: ReLU, fused Adam, and the error plus the squared
kernel bound. Unlike Slipcast it leaves out the leave-one-out choice of the bandwidth.
"""

import math
import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from itertools import pairwise
from typing import Any


def median_s(work: Callable[[], object], repeats: int) -> float:
    laps = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        laps.append(time.perf_counter() - start)
    return statistics.median(laps)


def kernel_bound(points: Any, log_variance: Any) -> Any:
    norms = (points * points).sum(1)
    distances = norms[:, None] + norms - 2 * points @ points.T
    return math.log(len(points)) - (distances / (-2 * log_variance.exp())).logsumexp(1).mean()


def dense(*widths: int) -> Any:
    nn = import_module("torch.nn")
    return nn.Sequential(*[part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())][:-1])


def training_row_s(task: str) -> float:
    torch = import_module("torch")
    torch.manual_seed(1)
    if task == "images":
        inputs, batch, error = torch.randn(60000, 784), 128, torch.nn.functional.cross_entropy
        targets, encoder, decoder = inputs[:, :10].argmax(1), dense(784, 128, 128, 10), dense(10, 128, 10)
    else:
        inputs, batch, error = torch.randn(32768, 64), 256, torch.nn.functional.mse_loss
        targets, encoder, decoder = inputs[:, :24].tanh(), dense(64, 64, 8), dense(8, 64, 24)
    log_variance = torch.zeros((), requires_grad=True)
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters(), log_variance], fused=True)

    def epoch() -> None:
        for rows in torch.randperm(len(inputs)).split(batch):
            points = encoder(inputs[rows])
            messages = points + (log_variance / 2).exp() * torch.randn_like(points)
            loss = error(decoder(messages), targets[rows]) + 0.05 * kernel_bound(points, log_variance) ** 2
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()

    return median_s(epoch, 5) / len(inputs)


def kernel_s(count: int) -> float:
    torch = import_module("torch")
    points, log_variance = torch.randn(count, 10, requires_grad=True), torch.zeros((), requires_grad=True)
    return median_s(lambda: kernel_bound(points, log_variance).backward(), 21)


def csv_s(path: str) -> float:
    """The times stay text, which spares pandas work that Slipcast does."""
    pandas = import_module("pandas")
    return median_s(lambda: pandas.read_csv(path), 3)


def main() -> None:
    match sys.argv[1:]:
        case ["weather" | "images" as task]:
            print(training_row_s(task))
        case ["kernel", count]:
            print(kernel_s(int(count)))
        case ["csv", path]:
            print(csv_s(path))
        case ["versions"]:
            print(
                f"PyTorch {import_module('torch').__version__}, pandas {import_module('pandas').__version__}"
            )
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
