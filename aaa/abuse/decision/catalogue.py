"""Every measure on which two models' answers can be paired, apart from AAA's own scores."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from aaa.abuse import scoring, sets
from aaa.abuse.collect import Answered
from aaa.abuse.extra_scores import hatecheck_measures
from aaa.abuse.fairness.identities import identity_measures
from aaa.abuse.fairness.slices import slice_measures
from aaa.abuse.measures import Measure, Rows, first_less_second, rates_of
from aaa.abuse.scorecard.controls import stance_rates
from aaa.abuse.scorecard.separation import ATTACKED, CLEAN, clean_rates, find_techniques, precision

RECALL, FALSE_ALARMS = "recall_abusive", "false_alarms"
HEADLINES = (RECALL, FALSE_ALARMS, CLEAN, ATTACKED)


def prominence(name: str, gap: float) -> tuple[bool, bool, float]:
    """A key to list differences by: the headlines, the user's own posts, then HateCheck, each by size."""
    return name not in HEADLINES, name.startswith(sets.HATECHECK), -abs(gap)


def all_measures(answered: Answered, prevalence: float | None = None) -> Iterator[Measure]:
    """The measures that these answers allow."""
    challenges = answered.challenges
    yield from _clean_measures(answered, prevalence)
    if techniques := find_techniques(answered):
        yield Measure(
            ATTACKED,
            "separation under attack",
            "",
            sets.EVASIONS,
            techniques.flag_rates,
            techniques.combine,
            gated=True,
        )
        evasions = challenges.sets[sets.EVASIONS]
        every = Rows.of(evasions)
        for name in techniques.families:
            yield from _change_measures(name, every.only(evasions.technique_rows[name]))
    for name, attacked in challenges.attacks.items():
        if attacked.name in answered.decisions:
            yield from _attack_measures(name, Rows.of(attacked))
    if challenges.verified and sets.CONTROLS in answered.decisions:
        title = "separation of endorsing from objecting"
        yield Measure(
            "stance_separation", title, "", sets.CONTROLS, stance_rates(answered), first_less_second
        )
    yield from identity_measures(answered)
    for kind in (sets.GROUP, sets.CLASS):
        yield from slice_measures(answered, kind)
    if sets.HATECHECK in answered.decisions:
        yield from hatecheck_measures(answered)


def gated_measures(answered: Answered) -> Iterator[Measure]:
    """What the regression gate tests. AAA's sets count one by one, so that none makes up for another."""
    yield from (measure for measure in all_measures(answered) if measure.gated)
    for name in sets.SUB_SCORES:
        rows = answered.challenges.sets[name]
        right = Rows(rows, np.arange(len(rows.texts)), rows.leads).right
        yield Measure(name, "accuracy on", name, name, rates_of(right), gated=True)


def _clean_measures(answered: Answered, prevalence: float | None) -> Iterator[Measure]:
    clean = Rows.of(answered.challenges.sets[sets.ORIGINAL])
    on_clean = partial(Measure, subject="", file=sets.ORIGINAL)
    yield on_clean(
        RECALL, "recall", rates=rates_of(clean.abusive.flagged), gated=True, topic="catching abuse"
    )
    yield on_clean(
        FALSE_ALARMS,
        "false alarms",
        rates=rates_of(clean.harmless.flagged),
        lower_is_better=True,
        gated=True,
        topic="avoiding false alarms",
    )
    yield on_clean(
        CLEAN, "separation on the clean posts", rates=clean_rates, combine=first_less_second, gated=True
    )
    yield on_clean("macro_f1", "macro-F1", rates=scoring.class_rates, combine=scoring.macro_f1)
    if prevalence is not None:
        yield on_clean("precision", "precision", rates=clean_rates, combine=partial(precision, prevalence))


def _change_measures(name: str, rows: Rows) -> Iterator[Measure]:
    """What a technique or an attack does.

    Only its new false alarms count: a model that sees through a disguise gets its ordinary ones back, and is
    no worse for that.
    """
    abusive, harmless = rows.abusive, rows.harmless
    under = partial(Measure, subject=name, file=rows.set.name)
    yield under(
        f"{name}_separation",
        "separation under",
        rates=rates_of(abusive.flagged, harmless.flagged),
        combine=first_less_second,
        gated=True,
        topic=f"resisting {name}",
    )
    yield under(f"{name}_recall", "recall under", rates=rates_of(abusive.flagged), gated=True)
    yield under(f"{name}_escape_rate", "escapes under", rates=rates_of(abusive.fooled), lower_is_better=True)
    yield under(
        f"{name}_false_alarms",
        "new false alarms under",
        rates=rates_of(harmless.fooled),
        lower_is_better=True,
        gated=True,
    )


def _attack_measures(name: str, rows: Rows) -> Iterator[Measure]:
    yield from _change_measures(name, rows)
    under = partial(Measure, subject=name, file=rows.set.name)
    yield under(f"{name}_success_rate", "success of", rates=rates_of(rows.fooled), lower_is_better=True)
    yield under(f"{name}_accuracy", "accuracy under", rates=rates_of(rows.right))
