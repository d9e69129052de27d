"""Separation: the share of abusive rows that a model flags, less the share of harmless rows that it flags."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.operating import Rates, resample
from aaa.report.resampling import Estimate, Floats, Ints, Rate, estimate

CLEAN, ATTACKED = "separation_clean", "separation_attacked"
# Over all the techniques nearly every post has counts of its own, so each draw is dear.
_DRAWS = 2_000


@dataclass(frozen=True)
class Separation:
    clean: Estimate
    # None if evasions.tsv is unanswered.
    attacked: Estimate | None


@dataclass(frozen=True)
class Evasion:
    """One technique's scores. Each is None if the technique has no rows to take it from."""

    family: str
    escape: Estimate | None
    false_alarms: Estimate | None
    separation: Estimate | None
    # Its abusive rows whose posts the model caught unchanged, and its harmless ones whose posts it passed.
    caught: int
    passed: int


@dataclass(frozen=True)
class Techniques:
    """The rows of each technique in evasions.tsv."""

    abusive: Mapping[str, Ints]
    harmless: Mapping[str, Ints]
    families: Mapping[str, str]
    sources: Ints

    @property
    def weights(self) -> dict[str, float]:
        """The mean within each family and then across them, of the techniques that changed both classes."""
        names = [name for name in self.families if len(self.abusive[name]) and len(self.harmless[name])]
        sizes = Counter(self.families[name] for name in names)
        return {name: 1 / (len(sizes) * sizes[self.families[name]]) for name in names}

    def flag_rates(self, answered: Answered) -> list[Rate]:
        """For each weighted technique, the shares of its abusive and of its harmless rows flagged."""
        rates = []
        for name in self.weights:
            for side, rows in (("abusive", self.abusive[name]), ("harmless", self.harmless[name])):
                rates.append(Rate(answered.decisions[sets.EVASIONS][rows], self.sources[rows], side))
        return rates

    def change_rates(self, answered: Answered) -> list[Rate]:
        """Each technique's escape rate, and then its new false alarms."""
        rates = []
        for name in self.families:
            for abusive, rows in ((True, self.abusive[name]), (False, self.harmless[name])):
                right = rows[answered.decisions[sets.ORIGINAL][self.sources[rows]] == abusive]
                wrong = answered.decisions[sets.EVASIONS][right] != abusive
                rates.append(Rate(wrong, self.sources[right], "changed"))
        return rates

    def combine(self, flagged: Floats) -> Floats:
        """The separation under attack, from a row of values for each of the flag rates."""
        # Rounding keeps a perfect model's sum from passing 1.
        return np.asarray(np.array([*self.weights.values()]) @ (flagged[0::2] - flagged[1::2])).round(12)


def find_techniques(answered: Answered) -> Techniques | None:
    """The techniques' rows. None without answers, a manifest, or changed posts of both classes."""
    rows = answered.challenges.sets.get(sets.EVASIONS)
    if rows is None or sets.EVASIONS not in answered.decisions or not rows.groups:
        return None
    families = dict(zip(rows.groups[sets.TECHNIQUE], rows.groups[sets.FAMILY], strict=True))
    families.pop(sets.REPEATED, None)
    places = {name: rows.technique_rows[name] for name in families}
    techniques = Techniques(
        {name: found[rows.abusive[found]] for name, found in places.items()},
        {name: found[~rows.abusive[found]] for name, found in places.items()},
        families,
        np.asarray(rows.sources),
    )
    return techniques if techniques.weights else None


def clean_rates(answered: Answered) -> list[Rate]:
    """Recall and false alarms on the unchanged posts."""
    flags, abusive = answered.decisions[sets.ORIGINAL], answered.challenges.sets[sets.ORIGINAL].abusive
    return [Rate(flags[side], np.flatnonzero(side)) for side in (abusive, ~abusive)]


def score_separation(answered: Answered) -> tuple[Separation, dict[str, Evasion]]:
    """The separation on the clean posts and under attack, and each technique's scores."""
    clean = measure_gap(clean_rates, answered)
    if not answered.challenges.verified:
        return Separation(clean, pooled(answered, sets.EVASIONS)), {}
    if (techniques := find_techniques(answered)) is None:
        return Separation(clean, None), {}
    flags, changes = techniques.flag_rates(answered), techniques.change_rates(answered)
    draws = resample(
        lambda each: techniques.flag_rates(each) + techniques.change_rates(each), answered, draws=_DRAWS
    )
    flag_draws, change_draws = np.split(draws, [len(flags)])
    mean = techniques.combine(np.array([rate.value for rate in flags]))
    attacked = estimate(float(mean), techniques.combine(flag_draws))
    gaps = {name: _gap(flags[2 * at :], flag_draws[2 * at :]) for at, name in enumerate(techniques.weights)}
    shares = [
        estimate(rate.value, own) if len(rate.hits) else None
        for rate, own in zip(changes, change_draws, strict=True)
    ]
    evasions = {}
    for at, (name, family) in enumerate(techniques.families.items()):
        caught, passed = (len(rate.hits) for rate in changes[2 * at : 2 * at + 2])
        evasions[name] = Evasion(family, shares[2 * at], shares[2 * at + 1], gaps.get(name), caught, passed)
    return Separation(clean, attacked), evasions


def pooled(answered: Answered, name: str) -> Estimate | None:
    """Without a manifest: the separation over all of a file's changed rows, from their labels alone."""
    if name not in answered.decisions:
        return None
    rows, test = answered.challenges.sets[name], answered.challenges.sets[sets.ORIGINAL]
    repeats = set(rows.texts).intersection(test.texts)
    changed = np.array([text not in repeats for text in rows.texts])
    sides = []
    first = len(test.texts)
    for label in (1, 0):
        places = np.flatnonzero(changed & (rows.abusive == label))
        if not len(places):
            return None
        # Which rows share a post is unknown, so assume the worst: that those with the most similar scores do.
        places = places[np.argsort(answered.values[name][places], kind="stable")]
        posts = min(sets.PANEL_POSTS, test.labels.count(label))
        sides.append((places, first + np.arange(len(places)) * posts // len(places)))
        first += posts

    def measure(each: Answered) -> list[Rate]:
        return [Rate(each.decisions[name][places], clusters) for places, clusters in sides]

    return measure_gap(measure, answered)


def precision(prevalence: float, values: Floats) -> Floats:
    """The share of flagged posts that would be abusive, from a row of values for each of the clean rates."""
    caught, flagged = prevalence * values[0], (1 - prevalence) * values[1]
    return np.asarray(caught / np.maximum(caught + flagged, np.finfo(float).tiny))


def precision_at(answered: Answered, prevalence: float) -> Estimate | None:
    """The precision in unchanged traffic with this much abuse, or None if nothing is flagged."""
    if not answered.decisions[sets.ORIGINAL].any():
        return None
    value = precision(prevalence, np.array([rate.value for rate in clean_rates(answered)]))
    return estimate(float(value), precision(prevalence, resample(clean_rates, answered)))


def measure_gap(measure: Rates, answered: Answered) -> Estimate:
    """The first of two rates less the second."""
    return _gap(measure(answered), resample(measure, answered))


def _gap(rates: Sequence[Rate], draws: Floats) -> Estimate:
    return estimate(rates[0].value - rates[1].value, draws[0] - draws[1])
