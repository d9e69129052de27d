"""Tests and bounds that have a closed form."""

import math
from collections.abc import Sequence


def mcnemar(lost: int, gained: int) -> float:
    """The exact two-sided p-value, given the pairs that changed in each direction."""
    changed, fewer = lost + gained, min(lost, gained)
    log_term = math.lgamma(changed + 1) - math.lgamma(fewer + 1) - math.lgamma(changed - fewer + 1)
    term, tail = math.exp(log_term - changed * math.log(2)), 0.0
    for count in range(fewer, -1, -1):
        tail += term
        term *= count / (changed - count + 1)
    return min(1.0, 2 * tail)


def fisher_greater(hits: Sequence[int], rows: Sequence[int]) -> float:
    """The exact one-sided p-value for the first of two shares being the greater."""

    def log_choose(count: int, taken: int) -> float:
        return math.lgamma(count + 1) - math.lgamma(taken + 1) - math.lgamma(count - taken + 1)

    total, tail = sum(hits), 0.0
    for first in range(hits[0], min(rows[0], total) + 1):
        ways = log_choose(rows[0], first) + log_choose(rows[1], total - first)
        term = math.exp(ways - log_choose(sum(rows), total))
        tail += term
        if first * sum(rows) > total * rows[0] and term <= tail * 1e-12:
            break
    return min(1.0, tail)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, adjusted for having made all of these tests."""
    adjusted, floor = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted


def wilson_low(hits: float, rows: float) -> float:
    """The lower end of Wilson's 95% interval. Ranking by it keeps 2 of 2 below 40 of 50."""
    z = 1.959964
    return (hits + z * z / 2 - z * math.sqrt(hits * (rows - hits) / rows + z * z / 4)) / (rows + z * z)
