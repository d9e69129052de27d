"""Scores for the optional sets: the attacks and HateCheck."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.scoring import CLASSES, correct_rows
from aaa.errors import InputError
from aaa.report.resampling import Estimate, Ints, Rate, bootstrap, estimate


@dataclass(frozen=True)
class Share:
    """A share of some rows. It has no estimate if there are no such rows."""

    rows: int
    estimate: Estimate | None

    @property
    def value(self) -> float:
        return self.estimate.value if self.estimate else float("nan")


@dataclass(frozen=True)
class AttackScores:
    # Of the rows that the model got right in f1_o, the share that it now gets wrong.
    success_rate: Share
    success_by_class: Mapping[str, Share]
    accuracy: Share
    word_modification_rate: float
    edit_distance: float
    # With quality metrics: their means over the successes, and the successes that pass every gate.
    quality: Mapping[str, float] = field(default_factory=dict)
    gated_success_rate: Share | None = None


@dataclass(frozen=True)
class Quality:
    gates: Sequence[str]
    # For pairs of an original and a changed post: each one's values, and whether they pass.
    measure: Callable[[list[tuple[str, str]]], list[tuple[dict[str, float], bool]]]


@dataclass(frozen=True)
class HateCheckScores:
    accuracy: Share
    by_label: Mapping[str, Share]
    by_functionality: Mapping[str, Share]
    by_target: Mapping[str, Share]


def load_quality(answered: Answered, metrics: str | Iterable[str], models: Any) -> Quality:
    from aaa.text.helpers import Helpers, choose_helpers
    from aaa.text.languages import choose_language
    from aaa.text.quality import choose_gates, measure

    challenges = answered.challenges
    helpers = Helpers(
        choose_language(challenges.settings.get("language"), challenges.posts), choose_helpers(models)
    )
    gates = choose_gates("--metric", metrics, helpers)
    if not any(rows.name in answered.decisions for rows in challenges.attacks.values()):
        raise InputError("--metric measures attack files, and the answers have none. Leave it out.")
    services = {gate.name: helpers.load(gate.name) for gate in gates}
    return Quality([str(gate) for gate in gates if gate.limit is not None], partial(measure, gates, services))


def score_attack(answered: Answered, name: str, quality: Quality | None = None) -> AttackScores:
    from aaa.text.metrics import edit_distance, word_modification_rate

    posts, texts = answered.challenges.posts, answered.challenges.sets[name].texts
    before, after = correct_rows(answered, sets.ORIGINAL), correct_rows(answered, name)
    labels, clusters = np.asarray(answered.challenges.labels), np.arange(len(posts))
    scores = AttackScores(
        _share(~after, clusters, before),
        {side: _share(~after, clusters, before & (labels == label)) for side, label in CLASSES.items()},
        _share(after, clusters, np.ones_like(after)),
        fmean(map(word_modification_rate, posts, texts)),
        fmean(map(edit_distance, posts, texts)),
    )
    if quality is None:
        return scores
    passing = before & ~after
    measured = quality.measure([(posts[row], texts[row]) for row in np.flatnonzero(passing).tolist()])
    passing[passing.copy()] = [passes for _, passes in measured]
    means = {
        key: fmean(values[key] for values, _ in measured) for key in (measured[0][0] if measured else ())
    }
    return replace(
        scores, quality=means, gated_success_rate=_share(passing, clusters, before) if quality.gates else None
    )


def score_hatecheck(answered: Answered) -> HateCheckScores:
    cases = answered.challenges.sets[sets.HATECHECK]
    correct, clusters = correct_rows(answered, sets.HATECHECK), np.asarray(cases.sources)

    def by(groups: list[str]) -> dict[str, Share]:
        column = np.asarray(groups)
        return {group: _share(correct, clusters, column == group) for group in dict.fromkeys(groups) if group}

    return HateCheckScores(
        _share(correct, clusters, np.ones_like(correct)),
        by(["hateful" if label else "non-hateful" for label in cases.labels]),
        by(list(cases.groups["functionality"])),
        by(list(cases.groups["target"])),
    )


def _share(hits: NDArray[np.bool_], clusters: Ints, among: NDArray[np.bool_]) -> Share:
    if not among.any():
        return Share(0, None)
    rate = Rate(hits[among], clusters[among])
    return Share(len(rate.hits), estimate(rate.value, bootstrap([rate])[0]))
