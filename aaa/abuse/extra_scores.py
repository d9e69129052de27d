"""Scores for the optional sets: the attacks and HateCheck."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.hatecheck import FUNCTIONALITY, TARGET
from aaa.abuse.measures import Measure, Rows, rates_of, shares
from aaa.abuse.measures import Share as Share
from aaa.abuse.operating import resample
from aaa.abuse.scoring import CLASSES, correct_rows
from aaa.errors import InputError
from aaa.models.outputs import Flags
from aaa.report.resampling import Rate, estimate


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
    # Accuracy over both labels, which rewards flagging a group, since most cases are hateful.
    by_target: Mapping[str, Share]
    recall_by_target: Mapping[str, Share] = field(default_factory=dict)
    false_alarms_by_target: Mapping[str, Share] = field(default_factory=dict)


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


def hatecheck_measures(answered: Answered) -> Iterator[Measure]:
    """The accuracy overall, by label and by functionality, and each group's recall and false alarms."""
    cases = _cases(answered)
    measure = partial(Measure, file=sets.HATECHECK, gated=True)
    yield measure("hatecheck_accuracy", "HateCheck's accuracy", "", rates=rates_of(cases.right), gated=False)
    for label, rows, topic in (
        ("hateful", cases.abusive, "catching"),
        ("non-hateful", cases.harmless, "passing"),
    ):
        yield measure(
            f"hatecheck/label/{label}",
            f"HateCheck's accuracy on {label} cases",
            "",
            rates=rates_of(rows.right),
            topic=f"{topic} HateCheck's {label} cases",
        )
    for name, places in cases.set.rows_by(FUNCTIONALITY).items():
        rates = rates_of(cases.only(places).right)
        yield measure(f"hatecheck/{FUNCTIONALITY}/{name}", "HateCheck's accuracy on", name, rates=rates)
    for name, places in cases.set.rows_by(TARGET).items():
        own = cases.only(places)
        yield measure(
            f"hatecheck/recall/{name}", "HateCheck's recall for", name, rates=rates_of(own.abusive.flagged)
        )
        yield measure(
            f"hatecheck/false_alarms/{name}",
            "HateCheck's false alarms for",
            name,
            rates=rates_of(own.harmless.flagged),
            lower_is_better=True,
            topic=f"passing HateCheck's cases about {name}",
        )


def score_hatecheck(answered: Answered) -> HateCheckScores:
    cases = _cases(answered)
    pooled = [
        Measure(f"hatecheck/{TARGET}/{name}", "", name, sets.HATECHECK, rates_of(cases.only(places).right))
        for name, places in cases.set.rows_by(TARGET).items()
    ]
    found = shares([*hatecheck_measures(answered), *pooled], answered)

    def by(part: str) -> dict[str, Share]:
        start = f"hatecheck/{part}/"
        return {name.removeprefix(start): share for name, share in found.items() if name.startswith(start)}

    return HateCheckScores(
        found["hatecheck_accuracy"], *map(by, ("label", FUNCTIONALITY, TARGET, "recall", "false_alarms"))
    )


def _cases(answered: Answered) -> Rows:
    # After the test posts' clusters, which choose the threshold under --fpr.
    return Rows.of(answered.challenges.sets[sets.HATECHECK], offset=len(answered.challenges.posts))


def _share(answered: Answered, measure: Callable[[Answered], Rate]) -> Share:
    rate = measure(answered)
    if not len(rate.hits):
        return Share(0, None)
    return Share(len(rate.hits), estimate(rate.value, resample(lambda each: [measure(each)], answered)[0]))
