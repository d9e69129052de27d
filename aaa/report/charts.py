"""The geometry of line charts and histograms. charts.html draws them, in a box of 100 by 100."""

from collections.abc import Mapping, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

_MOST_POINTS = 400


class Chart(NamedTuple):
    title: str
    across: list[str]
    # From the top down.
    down: list[str]
    # Each line's name and points.
    lines: Mapping[str, str]
    # Each bar's left edge, width, height and description.
    bars: Sequence[tuple[float, float, float, str]] = ()


def ticks(most: float, count: int, *, whole: bool = False) -> list[float]:
    """Up to `count` round steps, from 0 to `most` or just past it."""
    rough = max((most or 1) / count, whole)
    power = 10.0 ** floor(log10(rough))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= rough * (1 - 1e-9))
    return [round(step * index, 10) for index in range(max(1, ceil(most / step - 1e-9)) + 1)]


def lines(
    title: str,
    series: Mapping[str, Sequence[tuple[float, float]]],
    *,
    steps: bool = False,
    top: float | None = None,
) -> Chart:
    """Shares against a quantity. With `steps`, a share holds until the next point."""
    everything = [point for points in series.values() for point in points]
    across = ticks(max(x for x, _ in everything), 5, whole=all(x % 1 == 0 for x, _ in everything))
    down = ticks(100 * (top or max(y for _, y in everything)), 5)
    drawn = {}
    for name, points in series.items():
        kept = [*points[: -1 : len(points) // _MOST_POINTS + 1], points[-1]]
        if steps:
            ends = [*(x for x, _ in kept[1:]), across[-1]]
            kept = [corner for (x, y), end in zip(kept, ends, strict=True) for corner in ((x, y), (end, y))]
        drawn[name] = " ".join(f"{100 * x / across[-1]:.2f},{100 - 1e4 * y / down[-1]:.2f}" for x, y in kept)
    return Chart(title, _labels(across), [f"{label}%" for label in _labels(down[::-1])], drawn)


def bins(values: Sequence[float]) -> tuple[list[float], list[float], list[int]]:
    """A histogram's ticks, edges and counts. A bar holds its right edge, and not its left."""
    whole = all(value % 1 == 0 for value in values)
    across = ticks(max(values), 5, whole=whole)
    # Bars that held unequal numbers of whole values would show peaks that are not there.
    parts = next(n for n in (5, 2, 1) if not whole or across[1] % n == 0)
    edges = np.linspace(0, across[-1], parts * (len(across) - 1) + 1)
    places = np.searchsorted(edges[1:-1], np.array(values) - 1e-9)
    return across, edges.tolist(), np.bincount(places, minlength=len(edges) - 1).tolist()


def histogram(title: str, values: Sequence[float]) -> Chart:
    across, edges, counts = bins(values)
    down, width = ticks(max(counts), 4, whole=True), 100 / len(counts)
    bars = [
        (index * width, width, 100 * count / down[-1], f"{edges[index]:g} to {edges[index + 1]:g}: {count:,}")
        for index, count in enumerate(counts)
        if count
    ]
    return Chart(title, _labels(across), _labels(down[::-1]), {}, bars)


def _labels(values: Sequence[float]) -> list[str]:
    return [f"{value:,.10g}" for value in values]
