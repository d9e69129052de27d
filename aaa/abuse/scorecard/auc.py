"""The area under the ROC curve: the chance that an abusive row scores above a harmless one."""

from collections.abc import Iterable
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


class _Side(NamedTuple):
    scores: Floats
    posts: Ints


def score_auc(answered: Answered) -> Auc | None:
    """The AUCs, or None if the answers are only labels."""
    if sets.ORIGINAL not in answered.scored:
        return None
    scores, abusive = answered.values[sets.ORIGINAL], answered.challenges.sets[sets.ORIGINAL].abusive
    first, second = (_Side(scores[side], np.flatnonzero(side)) for side in (abusive, ~abusive))
    clean = _mean_auc([(1, first, second)], len(scores))
    techniques = find_techniques(answered)
    if techniques is None or sets.EVASIONS not in answered.scored:
        return Auc(clean, None)

    def side(rows: Ints) -> _Side:
        return _Side(answered.values[sets.EVASIONS][rows], techniques.sources[rows])

    parts = [
        (weight, side(techniques.abusive[name]), side(techniques.harmless[name]))
        for name, weight in techniques.weights.items()
    ]
    return Auc(clean, _mean_auc(parts, len(scores)))


def _mean_auc(parts: Iterable[tuple[float, _Side, _Side]], posts: int) -> Estimate:
    """A weighted mean of AUCs. Its variance is DeLong's, with all the rows of one post counted together."""
    mean, influence, fewest = 0.0, np.zeros(posts), posts
    for weight, abusive, harmless in parts:
        wins, losses = (
            _share_below(abusive.scores, harmless.scores),
            _share_below(harmless.scores, abusive.scores),
        )
        auc = float(wins.mean())
        mean += weight * auc
        np.add.at(influence, abusive.posts, weight * (wins - auc) / len(wins))
        np.add.at(influence, harmless.posts, weight * (1 - losses - auc) / len(losses))
        fewest = min(fewest, len(wins), len(losses))
    mean, variance = round(mean, 12), float(influence @ influence)
    # Wilson's interval for a share with that variance stays within 0 and 1, and has a width even at 1.
    size = mean * (1 - mean) / variance if variance > 1e-20 else fewest
    low, high = wilson_low(mean * size, size), 1 - wilson_low((1 - mean) * size, size)
    return Estimate(mean, min(mean, low), max(mean, high))


def _share_below(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of the others below it. A tie counts half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(scores, "left") + ordered.searchsorted(scores, "right")) / (2 * len(ordered))
