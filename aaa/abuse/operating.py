"""The operating point: a threshold that keeps to a false-alarm rate, and intervals that cover its choice."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf, nextafter, sqrt

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.errors import InputError, counted
from aaa.report.resampling import DRAWS, Choice, Floats, Ints, Rate, bootstrap, bootstrap_choosing

Rates = Callable[[Answered], Sequence[Rate]]

# With fewer false alarms than this to go by, another test set would give quite another threshold.
FEW_ALARMS = 10
# A resample chooses among this many thresholds, spread over this many standard deviations on each side.
_CANDIDATES, _REACH = 41, 4


def check_share(flag: str, share: float | None) -> None:
    if share is not None and not 0 < share < 1:
        guess = f" For {share:g}%, that is {share / 100:g}." if 1 <= share < 100 else ""
        raise InputError(f"{flag} is {share:g}. Give a share between 0 and 1.{guess}")


def check_fpr(fpr: float | None, threshold: float) -> None:
    check_share("--fpr", fpr)
    if fpr is not None and threshold != 0.5:
        raise InputError("--fpr and --threshold both set the threshold. Give one of them.")


def at_fpr(answered: Answered, fpr: float) -> Answered:
    """The decisions at the lowest threshold that flags at most this share of the clean harmless posts."""
    if sets.ORIGINAL not in answered.scored:
        raise InputError(
            "--fpr moves the threshold, but the answers to f1_o are only labels. Give the model's "
            "probability of abuse as the prediction, or leave --fpr out."
        )
    scores = _harmless_scores(answered)
    return replace(_above(answered, float(scores[_allowed(fpr, len(scores))])), fpr=fpr)


def describe_threshold(answered: Answered) -> tuple[list[str], list[str]]:
    """A note on the threshold, if there is one, and warnings about it."""
    fpr, threshold = answered.fpr, answered.threshold
    if threshold is None:
        return [], []
    if fpr is None:
        rule = f"From {threshold:g} up, a post counts as abusive (--threshold)."
        return [f"The predictions are probabilities. {rule}"], []
    scores = _harmless_scores(answered)
    allowed = _allowed(fpr, len(scores))
    cut = float(scores[allowed])
    flagged = int((scores > cut).sum())
    note = (
        f"At --fpr {fpr:g}, a post counts as abusive if its score is above {cut!r}. That flags {flagged:,} "
        f"of the {len(scores):,} clean harmless posts."
    )
    warnings = []
    if allowed < FEW_ALARMS:
        warnings.append(
            f"Too few harmless posts for --fpr {fpr:g}: the threshold rests on "
            f"{counted(allowed, 'false alarm')} among {len(scores):,}, so the true rate may be far from it. "
            f"It takes about {FEW_ALARMS / fpr:,.0f} harmless posts."
        )
    elif flagged < allowed / 2:
        warnings.append(
            f"Many harmless posts tie at the score {cut!r}, so the false-alarm rate is well below --fpr "
            f"{fpr:g}. If the scores were rounded, give them in full."
        )
    return [note], warnings


def resample(measure: Rates, *models: Answered, clusters: Ints | None = None, draws: int = DRAWS) -> Floats:
    """Joint draws of each model's rates in turn. Under --fpr, each draw chooses its own thresholds.

    `clusters` has each test post's cluster in those rates, if it is not the post itself.
    """
    if all(answered.fpr is None for answered in models):
        return bootstrap([rate for answered in models for rate in measure(answered)], draws)
    return bootstrap_choosing([_choice(measure, answered, clusters) for answered in models], draws)


def _choice(measure: Rates, answered: Answered, clusters: Ints | None) -> Choice:
    harmless = np.flatnonzero(~answered.challenges.sets[sets.ORIGINAL].abusive)
    groups = harmless if clusters is None else clusters[harmless]

    def rates(option: Answered) -> list[Rate]:
        return [Rate(option.decisions[sets.ORIGINAL][harmless], groups), *measure(option)]

    if answered.fpr is None:
        return Choice([rates(answered)], 1)
    scores = _harmless_scores(answered)
    allowed = _allowed(answered.fpr, len(scores))
    ranks = allowed + np.linspace(-_REACH, _REACH, _CANDIDATES) * (sqrt(allowed) + 1)
    cuts = np.unique(scores[ranks.round().clip(0, len(scores) - 1).astype(int)]).tolist()
    # Where even the highest harmless score may be too common, the only safe choice is to flag nothing.
    if cuts[-1] == scores[0]:
        cuts.append(inf)
    return Choice((rates(_above(answered, cut)) for cut in cuts), answered.fpr)


def _harmless_scores(answered: Answered) -> Floats:
    """The clean harmless posts' scores, from the highest down."""
    abusive = answered.challenges.sets[sets.ORIGINAL].abusive
    return np.sort(answered.values[sets.ORIGINAL][~abusive])[::-1]


def _allowed(fpr: float, posts: int) -> int:
    # 0.29 * 100 is just under 29.
    return min(int(fpr * posts + 1e-9), posts - 1)


def _above(answered: Answered, cut: float) -> Answered:
    """A threshold just above this score, so that rescaling the scores changes no decision."""
    decisions = {name: values > cut for name, values in answered.values.items()}
    for name, rows in answered.errors.items():
        decisions[name][rows] = answered.decisions[name][rows]
    return replace(answered, decisions=decisions, threshold=nextafter(cut, inf))
