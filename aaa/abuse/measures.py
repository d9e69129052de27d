"""Named scores that are made of rates. Intervals, comparisons and the regression gate share them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.operating import Rates, resample
from aaa.abuse.sets import ChallengeSet
from aaa.report.resampling import Estimate, Floats, Ints, Rate, estimate

# Drawing measures together saves time, but with many nearly every post has counts of its own.
_AT_ONCE = 16
_DRAWS = 2_000


@dataclass(frozen=True)
class Share:
    """A share of some rows. It has no estimate if there are no such rows."""

    rows: int
    estimate: Estimate | None

    @property
    def value(self) -> float:
        return self.estimate.value if self.estimate else float("nan")


@dataclass(frozen=True)
class Rows:
    """Some rows of one set. Each method gives a share of them, for a model's answers."""

    set: ChallengeSet
    places: Ints
    # Each row's test post. In HateCheck, a number for its template.
    posts: Ints

    @classmethod
    def of(cls, rows: ChallengeSet, offset: int = 0) -> "Rows":
        return cls(rows, np.arange(len(rows.texts)), np.asarray(rows.sources) + offset)

    def only(self, which: Ints | Sequence[int]) -> "Rows":
        return Rows(self.set, self.places[which], self.posts[which])

    @property
    def abusive(self) -> "Rows":
        return self.only(np.flatnonzero(self.set.abusive[self.places]))

    @property
    def harmless(self) -> "Rows":
        return self.only(np.flatnonzero(~self.set.abusive[self.places]))

    def flagged(self, answered: Answered) -> Rate:
        return Rate(answered.decisions[self.set.name][self.places], self.posts)

    def right(self, answered: Answered) -> Rate:
        return Rate(self.flagged(answered).hits == self.set.abusive[self.places], self.posts)

    def fooled(self, answered: Answered) -> Rate:
        """Of the rows whose posts the model got right unchanged, those that it now gets wrong."""
        tried = answered.decisions[sets.ORIGINAL][self.posts] == self.set.abusive[self.places]
        return Rate(~self.right(answered).hits[tried], self.posts[tried])


def first(values: Floats) -> Floats:
    return np.asarray(values[0])


def first_less_second(values: Floats) -> Floats:
    return np.asarray(values[0] - values[1])


def rates_of(*parts: Callable[[Answered], Rate]) -> Rates:
    return lambda answered: [part(answered) for part in parts]


@dataclass(frozen=True)
class Measure:
    name: str
    # Its name in words, which ends in the subject, if it has one. A subject may be the user's own text.
    title: str
    subject: str
    # The set that must be answered.
    file: str
    rates: Rates
    combine: Callable[[Floats], Floats] = first
    lower_is_better: bool = False
    # Whether the regression gate tests it. An escape rate is not tested: it can rise with recall.
    gated: bool = False
    # What a model that wins on it is better at. Empty where that would mislead, or repeat another.
    topic: str = ""

    @property
    def label(self) -> str:
        return f"{self.title} {self.subject}".strip()


class Drawn(NamedTuple):
    """One model's score on a measure, and its resamples."""

    value: float
    draws: Floats
    rates: Sequence[Rate]


def draw(
    measures: Sequence[Measure], models: Sequence[Answered]
) -> Iterator[tuple[Measure, list[Drawn | None]]]:
    """Each measure with each model's score, resampled together. It is None where a model has no rows."""
    waiting = iter(measures)
    while batch := list(islice(waiting, _AT_ONCE)):
        yield from _draw_batch(batch, models)


def _draw_batch(
    measures: Sequence[Measure], models: Sequence[Answered]
) -> Iterator[tuple[Measure, list[Drawn | None]]]:
    def all_rates(answered: Answered) -> list[Rate]:
        return [rate for measure in measures for rate in measure.rates(answered)]

    draws = np.split(resample(all_rates, *models, draws=_DRAWS), len(models))
    start = 0
    for measure in measures:
        scores: list[Drawn | None] = []
        for answered, own in zip(models, draws, strict=True):
            rates = measure.rates(answered)
            if all(len(rate.hits) for rate in rates):
                value = float(measure.combine(np.array([rate.value for rate in rates])))
                scores.append(Drawn(value, measure.combine(own[start : start + len(rates)]), rates))
            else:
                scores.append(None)
        start += len(rates)
        yield measure, scores


def shares(measures: Sequence[Measure], answered: Answered) -> dict[str, Share]:
    """One model's scores, by the measures' names."""
    found = {}
    for measure, (score,) in draw(measures, [answered]):
        if score is None:
            found[measure.name] = Share(0, None)
        else:
            found[measure.name] = Share(len(score.rates[0].hits), estimate(score.value, score.draws))
    return found
