"""Figures and their targets, and the time and peak memory of whole processes."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Bench:
    """What each part is given."""

    data: Path
    folder: Path
    openattack: Sequence[str] | None
    robustcheck: str | None


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    unit: str
    least: float | None
    most: float | None

    @property
    def met(self) -> bool:
        return (self.least is None or self.value >= self.least) and (
            self.most is None or self.value <= self.most
        )

    def __str__(self) -> str:
        limit = f">= {self.least:,g}" if self.most is None else f"<= {self.most:,g}"
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{self.title:68}{value:>8} {self.unit:6}{limit:12}{'met' if self.met else 'MISSED'}"


_FIGURES: list[Figure] = []


def target(
    title: str, value: float, unit: str = "", *, least: float | None = None, most: float | None = None
) -> None:
    _FIGURES.append(Figure(title, value, unit, least, most))
    print(_FIGURES[-1], flush=True)


def run_part(name: str, bench: Bench) -> list[Figure]:
    resolve_name(f"benchmarks.{name}")(bench)
    return _FIGURES


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(arguments: Sequence[object], folder: Path) -> Cost:
    """Run Python with these arguments. Linux counts the parent's memory too, so keep this process small."""
    start = time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{command} failed:\n{(folder / 'log.txt').read_text()}")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Cost(time.perf_counter() - start, kilobytes * 1024 / 1e6)


def interleaved(jobs: Mapping[str, Sequence[object]], folder: Path, rounds: int) -> dict[str, Cost]:
    """Each job's median time and highest memory. Taking turns spreads any noise over all of them."""
    costs = [{name: run(arguments, folder) for name, arguments in jobs.items()} for _ in range(rounds)]
    return {
        name: Cost(median(each[name].seconds for each in costs), max(each[name].megabytes for each in costs))
        for name in jobs
    }
