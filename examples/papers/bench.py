"""What every figure works with: the slipcast program, a folder for its files, and a page to fill."""

import csv
import io
import json
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = Any
COLOURS = ("blue", "orange", "green", "red", "purple", "teal", "pink", "yellow", "brown")
LONGEST_WORD = 70


class CommandError(Exception):
    """slipcast failed."""


def shown(word: object) -> str:
    """A command's word for the reader: a file by its name, and a long list by its ends."""
    text = word.name if isinstance(word, Path) else str(word)
    items = text.split(",")
    return f"{items[0]},...,{items[-1]}" if len(text) > LONGEST_WORD else shlex.quote(text)


@dataclass
class Bench:
    program: Path
    mnist: Path
    folder: Path
    stations: Sequence[Path]
    rough: bool
    commands: list[str] = field(default_factory=list)

    def size(self, full: int, rough: int) -> int:
        return rough if self.rough else full

    def run(self, *words: object) -> str:
        line = " ".join(["slipcast", *map(shown, words)])
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise CommandError(f"{line} failed:\n{done.stderr}")
        self.commands.append(line)
        return done.stdout

    def json(self, *words: object) -> Json:
        return json.loads(self.run(*words, "--json"))

    def numbers(self, *words: object) -> list[list[float]]:
        """The rows of a command's CSV, without the header and the first column."""
        _, *rows = csv.reader(io.StringIO(self.run(*words)))
        return [[float(cell) for cell in row[1:]] for row in rows]


@dataclass
class Page:
    """Parts for `slipcast plot`, and what the paper says beside what was measured."""

    parts: list[Json] = field(default_factory=list)
    findings: list[list[str]] = field(default_factory=list)

    def heading(self, text: str) -> None:
        self.parts.append({"heading": text})

    def text(self, text: str) -> None:
        self.parts.append({"text": text})

    def table(self, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        self.parts.append({"table": [headings, *rows]})

    def chart(self, title: str, x: Json, y: Json, series: Sequence[Json], **more: Json) -> None:
        """An axis may be just its label."""
        x, y = ({"label": axis} if isinstance(axis, str) else axis for axis in (x, y))
        self.parts.append({"chart": {"title": title, "x": x, "y": y, "series": series, **more}})

    def finding(self, claim: str, measured: str) -> None:
        self.findings.append([claim, measured])


def log_axis(label: str) -> Json:
    return {"label": label, "scale": "log"}


def line(name: str | None, x: Sequence[float], y: Sequence[float], **more: Json) -> Json:
    return {"x": x, "y": y, **({"name": name} if name else {}), **more}


def points(name: str | None, x: Sequence[float], y: Sequence[float], **more: Json) -> Json:
    return line(name, x, y, mark="points", **more)


def rule(name: str, at: float) -> Json:
    return {"mark": "rule-y", "name": name, "at": at}
