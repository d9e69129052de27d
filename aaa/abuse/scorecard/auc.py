"""The area under the ROC curve: the chance that an abusive row scores above a harmless one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.scorecard.separation import find_techniques
from aaa.report.resampling import Estimate, Floats, Ints
from aaa.report.significance import wilson_low


@dataclass(frozen=True)
class Auc:
    clean: Estimate
    # The techniques' mean, weighted as in the separation. It needs scores for evasions.tsv, and the manifest.
    attacked: Estimate | None


class Side(NamedTuple):
    rows: Ints
    posts: Ints


class Curve(NamedTuple):
    """A weighted mean of AUCs, each of some abusive against some harmless rows of one set."""

    name: str
    title: str
    subject: str
    file: str
    parts: Sequence[tuple[float, Side, Side]]


class Area(NamedTuple):
    value: float
    # How far each test post moves it, with all the post's rows together. Their squares add up to
    # DeLong's variance.
    influence: Floats
    fewest_rows: int

    @property
    def estimate(self) -> Estimate:
        mean, variance = self.value, float(self.influence @ self.influence)
        # Wilson's interval for a share with that variance stays within 0 and 1, and has a width even at 1.
        size = mean * (1 - mean) / variance if variance > 1e-20 else self.fewest_rows
        low, high = wilson_low(mean * size, size), 1 - wilson_low((1 - mean) * size, size)
        return Estimate(mean, min(mean, low), max(mean, high))


def score_auc(answered: Answered) -> Auc | None:
    """The AUCs, or None if the answers are only labels."""
    found = [measure_auc(curve, answered).estimate for curve in headline_curves(answered)]
    return Auc(found[0], found[1] if len(found) > 1 else None) if found else None


def headline_curves(answered: Answered) -> Iterator[Curve]:
    """The clean curve and then the attacked one, as far as there are scores for them."""
    if sets.ORIGINAL not in answered.scored:
        return
    abusive = answered.challenges.sets[sets.ORIGINAL].abusive
    high, low = np.flatnonzero(abusive), np.flatnonzero(~abusive)
    yield Curve(
        "auc_clean", "AUC on the clean posts", "", sets.ORIGINAL, [(1, Side(high, high), Side(low, low))]
    )
    techniques = find_techniques(answered)
    if techniques is None or sets.EVASIONS not in answered.scored:
        return

    def side(rows: Ints) -> Side:
        return Side(rows, techniques.sources[rows])

    parts = [
        (weight, side(techniques.abusive[name]), side(techniques.harmless[name]))
        for name, weight in techniques.weights.items()
    ]
    yield Curve("auc_attacked", "AUC under attack", "", sets.EVASIONS, parts)


def measure_auc(curve: Curve, answered: Answered) -> Area:
    scores, posts = answered.values[curve.file], len(answered.challenges.posts)
    mean, influence, fewest = 0.0, np.zeros(posts), posts
    for weight, abusive, harmless in curve.parts:
        high, low = scores[abusive.rows], scores[harmless.rows]
        wins, losses = _share_below(high, low), _share_below(low, high)
        auc = float(wins.mean())
        mean += weight * auc
        np.add.at(influence, abusive.posts, weight * (wins - auc) / len(wins))
        np.add.at(influence, harmless.posts, weight * (1 - losses - auc) / len(losses))
        fewest = min(fewest, len(wins), len(losses))
    return Area(round(mean, 12), influence, fewest)


def _share_below(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of the others below it. A tie counts half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / (2 * len(ordered))
