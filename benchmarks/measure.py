"""Time and peak memory of whole processes, on one thread."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
# Every target judged so far, for the exit code.
VERDICTS: list[bool] = []
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(arguments: Sequence[object], folder: Path) -> Cost:
    """Run Python with these arguments. Linux counts the parent's memory too, so keep this process small."""
    start = time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=os.environ | _ONE_THREAD)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"{command} failed:\n{(folder / 'log.txt').read_text()}")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Cost(time.perf_counter() - start, kilobytes * 1024 / 1e6)


def interleaved(jobs: Mapping[str, Sequence[object]], folder: Path, rounds: int) -> dict[str, Cost]:
    """Each job's median time and highest memory. Taking turns spreads any noise over all of them."""
    costs = [{name: run(arguments, folder) for name, arguments in jobs.items()} for _ in range(rounds)]
    return {
        name: Cost(median(each[name].seconds for each in costs), max(each[name].megabytes for each in costs))
        for name in jobs
    }


def verdict(met: bool) -> str:
    VERDICTS.append(met)
    return "met" if met else "MISSED"
