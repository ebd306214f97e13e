"""Results, and how they are written down."""

import os
import platform
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import psutil

from support.gateway import run_pgkeeper
from support.postgres import postgres_program


@dataclass(frozen=True)
class Comparison:
    """A bar of the chart: how many times better pgkeeper did than a rival."""

    work: str
    rival: str
    advantage: float


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[str | float]] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)

    def add(self, *cells: str | float) -> None:
        self.rows.append([*cells, *[""] * (len(self.columns) - len(cells))])

    def markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns)]
        lines += [[cell if isinstance(cell, str) else figure(cell) for cell in row]
                  for row in self.rows]
        return "\n".join([f"### {self.title}", "", *(f"| {' | '.join(line)} |" for line in lines)])


def figure(number: float) -> str:
    """Counts in full, and measurements to three digits."""
    if isinstance(number, int):
        return f"{number:,}"
    rounded = float(f"{number:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def medians(runs: Iterable[Sequence[float]]) -> list[float]:
    """Of the runs' first figures, of their second, and so on."""
    return [median(column) for column in zip(*runs)]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    # Where this says tmpfs, no write reached a disk: set TMPDIR.
    file_system = output_of("findmnt", "-no", "FSTYPE", "--target", tempfile.gettempdir())
    return (f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
            f"{psutil.virtual_memory().total / 2**30:.0f} GiB, data on {file_system.split()[-1]}; "
            f"{run_pgkeeper('--version').stdout.strip()}, "
            f"PostgreSQL {output_of(postgres_program('postgres'), '--version').split()[2]}.")
