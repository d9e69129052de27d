"""Scores for the optional sets: the attacks and HateCheck."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.operating import resample
from aaa.abuse.scoring import CLASSES, correct_rows
from aaa.errors import InputError
from aaa.models.outputs import Flags
from aaa.report.resampling import Estimate, Rate, estimate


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

    @property
    def escape(self) -> Share:
        """Of the abusive posts that the model caught unchanged, the share that it now lets through."""
        return self.success_by_class["abusive"]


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
    clusters, abusive = np.arange(len(posts)), answered.challenges.sets[sets.ORIGINAL].abusive

    def success(among: Flags, counts: Flags | bool = True) -> Share:
        def rate(each: Answered) -> Rate:
            tried = among & correct_rows(each, sets.ORIGINAL)
            return Rate((~correct_rows(each, name) & counts)[tried], clusters[tried])

        return _share(answered, rate)

    everything = np.ones_like(abusive)
    scores = AttackScores(
        success(everything),
        {side: success(abusive == label) for side, label in CLASSES.items()},
        _share(answered, lambda each: Rate(correct_rows(each, name), clusters)),
        fmean(list(map(word_modification_rate, posts, texts))),
        fmean(list(map(edit_distance, posts, texts))),
    )
    if quality is None:
        return scores
    fooled = np.flatnonzero(correct_rows(answered, sets.ORIGINAL) & ~correct_rows(answered, name))
    measured = quality.measure([(posts[row], texts[row]) for row in fooled.tolist()])
    # Only successes are measured. Any other row that another threshold makes one is taken to pass.
    passing = everything.copy()
    passing[fooled] = [passes for _, passes in measured]
    means = {
        key: fmean(values[key] for values, _ in measured) for key in (measured[0][0] if measured else ())
    }
    return replace(
        scores, quality=means, gated_success_rate=success(everything, passing) if quality.gates else None
    )


def score_hatecheck(answered: Answered) -> HateCheckScores:
    cases = answered.challenges.sets[sets.HATECHECK]
    # After the test posts' clusters, which choose the threshold under --fpr.
    clusters = np.asarray(cases.sources) + len(answered.challenges.posts)

    def accuracy(among: Flags) -> Share:
        return _share(answered, lambda each: Rate(correct_rows(each, sets.HATECHECK)[among], clusters[among]))

    def by(groups: list[str]) -> dict[str, Share]:
        column = np.asarray(groups)
        return {group: accuracy(column == group) for group in dict.fromkeys(groups) if group}

    return HateCheckScores(
        accuracy(np.ones_like(cases.abusive)),
        by(["hateful" if label else "non-hateful" for label in cases.labels]),
        by(list(cases.groups["functionality"])),
        by(list(cases.groups["target"])),
    )


def _share(answered: Answered, measure: Callable[[Answered], Rate]) -> Share:
    rate = measure(answered)
    if not len(rate.hits):
        return Share(0, None)
    return Share(len(rate.hits), estimate(rate.value, resample(lambda each: [measure(each)], answered)[0]))
