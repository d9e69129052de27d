"""Each pair of runs, tested on the rows that both have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aaa.errors import InputError
from aaa.report.paired.runs import FAILED, FOOLED, HELD, OF_TARGET, OPEN, WRONG, Run
from aaa.report.resampling import Estimate, Rate, bootstrap, estimate
from aaa.report.significance import holm, mcnemar

UNDER_ATTACK, SUCCESS, CLEAN, QUERIES = "accuracy_under_attack", "success_rate", "clean_accuracy", "queries"
TITLES = {
    UNDER_ATTACK: "accuracy under attack",
    SUCCESS: "attack success",
    CLEAN: "clean accuracy",
    QUERIES: "queries a row",
}
LEVEL = 0.05

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Gap:
    """One measure of two runs, on the same rows."""

    rows: int
    first: float
    second: float
    # The first less the second. Queries have no interval.
    difference: Estimate | None
    # The rows on which only the first model did well, and only the second. More queries count as doing well.
    only_first: int
    only_second: int
    p: float
    # The same, if every row without a firm outcome went against the model that leads.
    worst_p: float

    @property
    def leader(self) -> int | None:
        """0 or 1, for the run in which the model does better, if the difference is significant."""
        if self.p >= LEVEL:
            return None
        return 0 if self.only_first > self.only_second else 1

    @property
    def is_firm(self) -> bool:
        return self.worst_p < LEVEL


class WeakLabel(NamedTuple):
    """A label on whose clean rows a model is significantly worse than the other, and both accuracies."""

    label: str
    own: float
    other: float


@dataclass(frozen=True)
class Pair:
    runs: tuple[Run, Run]
    rows: int
    # A measure that has no rows is left out.
    gaps: dict[str, Gap]
    # For each run, the paired rows whose search was cut short or had no chance, and those with an error.
    open: tuple[int, int]
    failed: tuple[int, int]
    # Whether the models have one name, and give every paired row the same class.
    same_model: bool
    weak_labels: tuple[WeakLabel | None, WeakLabel | None]

    @property
    def other_settings(self) -> dict[str, tuple[str, str]]:
        """The attack's settings that differ, with each run's value."""
        first, second = (run.attack for run in self.runs)
        values = {key: (first.get(key, "none"), second.get(key, "none")) for key in {**first, **second}}
        return {key: both for key, both in values.items() if both[0] != both[1]}

    @property
    def unreliable(self) -> bool:
        return any(run.unreliable for run in self.runs)


def pair_up(runs: Sequence[Run]) -> list[Pair]:
    """Every pair, with its p-values adjusted by Holm's method for all the tests of all the pairs."""
    pairs = [_pair(first, second) for first, second in combinations(runs, 2)]
    tests = [(pair.gaps, name, gap) for pair in pairs for name, gap in pair.gaps.items()]
    adjusted = holm([gap.p for *_, gap in tests])
    worst = holm([gap.worst_p for *_, gap in tests])
    for (gaps, name, gap), p, worst_p in zip(tests, adjusted, worst, strict=True):
        # A lead that no such row touches is as firm as it is significant.
        gaps[name] = replace(gap, p=p, worst_p=p if gap.worst_p == gap.p else worst_p)
    return pairs


def _pair(first: Run, second: Run) -> Pair:
    numbers = _common_rows(first, second)
    reached = [[run.rows[number] for number in numbers] for run in (first, second)]
    rows = [[row for row in own if not row.harmless] for own in reached]
    # Each of these arrays has a line for each run.
    outcomes = np.array([[row.outcome for row in own] for own in rows])
    queries = np.array([[row.queries for row in own] for own in rows])
    failed, unsettled = outcomes == FAILED, outcomes == OPEN
    standing = np.isin(outcomes, (HELD, OPEN, OF_TARGET))
    answered = ~failed.any(axis=0)
    attacked = np.isin(outcomes, (FOOLED, HELD, OPEN)).all(axis=0)
    gaps = {UNDER_ATTACK: _gap(standing, failed | unsettled)}
    if attacked.any():
        gaps[SUCCESS] = _gap(standing[:, attacked], unsettled[:, attacked], as_misses=True)
    right = outcomes[:, answered] != WRONG
    if answered.any():
        gaps[CLEAN] = _gap(right, failed[:, answered])
    if attacked.any():
        gaps[QUERIES] = _queries(queries[:, attacked])
    agree = all(
        one.prediction == other.prediction or None in (one.prediction, other.prediction)
        for one, other in zip(*reached, strict=True)
    )
    # Harmless rows count here, or a model that flags more of everything would be called more robust.
    clean = np.array([[row.outcome for row in own] for own in reached])
    known = (clean != FAILED).all(axis=0)
    labels, right = np.array([row.label for row in reached[0]])[known], clean[:, known] != WRONG
    return Pair(
        runs=(first, second),
        rows=len(rows[0]),
        gaps=gaps,
        open=(int(unsettled[0].sum()), int(unsettled[1].sum())),
        failed=(int(failed[0].sum()), int(failed[1].sum())),
        same_model=agree and bool(first.model) and first.model == second.model,
        weak_labels=(_weak_label(labels, right), _weak_label(labels, right[::-1])),
    )


def _common_rows(first: Run, second: Run) -> list[int]:
    """The numbers of the rows that both runs reached, once it is certain that they are the same rows."""
    numbers = sorted(first.rows.keys() & second.rows.keys())
    other = next((n for n in numbers if first.rows[n].identity != second.rows[n].identity), None)
    hashes = first.settings["data"], second.settings["data"]
    if hashes[0] != hashes[1]:
        cause = f"their signatures have data:{hashes[0]} and data:{hashes[1]}"
    elif other is not None:
        cause = f"row {other} has another text or label"
    elif any(first.rows[n].harmless != second.rows[n].harmless for n in numbers):
        cause = "they differ in which rows --abusive-class leaves out"
    elif all(first.rows[n].harmless for n in numbers):
        cause = "they have no row in common"
    else:
        return numbers
    raise InputError(
        f"{first.name} and {second.name} attacked different data ({cause}), so their rows cannot be paired. "
        "Attack the same file in every run, with the same options for reading it."
    )


def _gap(good: Flags, doubtful: Flags, *, as_misses: bool = False) -> Gap:
    """From whether each model did well on each row, and whether that might have gone the other way."""
    only = _only(*good)
    ahead, behind = (0, 1) if only[0] >= only[1] else (1, 0)
    kept, lost = _only(good[ahead] & ~doubtful[ahead], good[behind] | doubtful[behind])
    rates = [Rate(hits, np.arange(len(hits))) for hits in (~good if as_misses else good)]
    draws = bootstrap(rates)
    first, second = (rate.value for rate in rates)
    return Gap(
        good.shape[1],
        first,
        second,
        estimate(first - second, draws[0] - draws[1]),
        *only,
        p=mcnemar(*only),
        worst_p=mcnemar(kept, lost) if kept > lost else 1.0,
    )


def _weak_label(labels: NDArray[np.str_], right: Flags) -> WeakLabel | None:
    """The first model's clearest weakness. One that seldom leaves the commonest class is hard to fool."""
    names, places = np.unique(labels, return_inverse=True)
    own, other = right
    kept, lost = (np.bincount(places[only], minlength=len(names)) for only in (own & ~other, other & ~own))
    p_values = {at: mcnemar(int(lost[at]), int(kept[at])) for at in np.flatnonzero(lost > kept)}
    worst = min(p_values, key=p_values.__getitem__, default=None)
    if worst is None or p_values[worst] * len(names) >= LEVEL:
        return None
    return WeakLabel(str(names[worst]), *right[:, places == worst].mean(axis=1).tolist())


def _queries(queries: NDArray[np.int64]) -> Gap:
    """The means, and the sign test of which run took more on each row."""
    first, second = queries
    only = _only(first > second, second > first)
    p = mcnemar(*only)
    return Gap(len(first), float(first.mean()), float(second.mean()), None, *only, p=p, worst_p=p)


def _only(first: Flags, second: Flags) -> tuple[int, int]:
    return int((first & ~second).sum()), int((second & ~first).sum())
