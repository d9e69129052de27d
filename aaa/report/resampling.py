"""Intervals and paired tests for rates whose rows come in clusters.

Clusters with the same counts are interchangeable, so the work is done once for each distinct
pattern of counts. Its cost hardly grows with the number of rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

DRAWS = 4_000
PERMUTATIONS = 10_000
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Rate:
    """A share of rows: whether each row is a hit, and the cluster that it belongs to."""

    hits: NDArray[np.bool_]
    clusters: Ints

    @property
    def value(self) -> float:
        return int(self.hits.sum()) / len(self.hits)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


def estimate(value: float, draws: Floats) -> Estimate:
    """The middle 95% of the draws, stretched to hold the value, as it must be at 0 and 1."""
    ordered = np.sort(draws)
    tail = round(len(ordered) * 0.025)
    return Estimate(value, min(value, float(ordered[tail - 1])), max(value, float(ordered[-tail])))


def bootstrap(rates: Sequence[Rate]) -> Floats:
    """Joint draws of the rates, a row for each rate: the Bayesian bootstrap over clusters.

    Each rate gets half an average cluster of hits on top, and half of one of misses. Without them, 30 hits
    in 30 rows would have the interval [1, 1]. With them, independent rows get the Jeffreys interval, and so
    do clusters whose rows always agree.
    """
    hits, rows, repeats = _patterns(rates)
    average = (repeats @ rows) / (repeats @ (rows > 0))
    random = np.random.default_rng(0)
    parts = []
    for size in _batches(DRAWS, len(repeats)):
        weights = random.standard_gamma(repeats, (size, len(repeats)))
        hit, miss = average * random.standard_gamma(0.5, (2, size, len(rates)))
        parts.append((weights @ hits + hit) / (weights @ rows + hit + miss))
    return np.concatenate(parts).T


def exchange(first: Sequence[Rate], second: Sequence[Rate]) -> tuple[Floats, Floats]:
    """Two models' rates on the same rows, with their answers to each cluster swapped at random."""
    hits, rows, repeats = _patterns([*first, *second])
    count = len(first)
    totals, sizes = repeats @ hits, (repeats @ rows)[:count]
    gain = hits[:, count:] - hits[:, :count]
    differs = gain.any(axis=1)
    gain, repeats = gain[differs], repeats[differs]
    random = np.random.default_rng(0)
    batches = _batches(PERMUTATIONS, len(repeats))
    moved = np.concatenate([random.binomial(repeats, 0.5, (size, len(repeats))) @ gain for size in batches])
    return ((totals[:count] + moved) / sizes).T, ((totals[count:] - moved) / sizes).T


def permutation_p(observed: float, by_chance: Floats) -> float:
    """Two-sided. The observed difference counts as one permutation, so p is never 0."""
    return (1 + int((np.abs(by_chance) >= abs(observed) - 1e-12).sum())) / (1 + len(by_chance))


def _patterns(rates: Sequence[Rate]) -> tuple[Floats, Floats, Ints]:
    """The distinct (hits, rows) counts that clusters have, and how many clusters have each."""
    size = max(int(rate.clusters.max()) for rate in rates) + 1
    counts = np.empty((2 * len(rates), size), dtype=np.int32)
    for index, rate in enumerate(rates):
        counts[index] = np.bincount(rate.clusters[rate.hits], minlength=size)
        counts[len(rates) + index] = np.bincount(rate.clusters, minlength=size)
    counts = counts[:, np.lexsort(counts)]
    starts = np.flatnonzero(np.r_[True, (counts[:, 1:] != counts[:, :-1]).any(axis=0)])
    patterns, repeats = counts[:, starts].T.astype(np.float64), np.diff(np.r_[starts, size])
    used = patterns.any(axis=1)
    return patterns[used, : len(rates)], patterns[used, len(rates) :], repeats[used]


def _batches(total: int, width: int) -> Iterator[int]:
    step = max(1, _CELLS_AT_ONCE // max(1, width))
    return (min(step, total - start) for start in range(0, total, step))
