"""Checking that a model gives each input one answer, whenever and in whatever company it is asked."""

from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from aaa.engine.trial import Answer
from aaa.errors import InputError
from aaa.models.outputs import Floats
from aaa.protocol import random_stream

if TYPE_CHECKING:
    from aaa.models.scorer import Scorer

Answered = Sequence[Answer | None]
"""An answer for each input, or None where the model failed."""
Ask = Callable[[list[Any]], Answered]

STEADY, NOISY, BY_BATCH, IN_BULK = "", "noisy", "by batch", "in bulk"
# The share by which a probability may move. Half precision rounds differently in a batch of another shape.
SAME_BATCH, OTHER_BATCH = 0.002, 0.1

# A probability near 1 is rounded this coarsely, and so is what it leaves for the other class.
_ROUNDING = 1e-5
# Past this size, the rounding of a logit grows with it.
_LARGE_LOGIT = 4
# It takes this share of the rows moving, or one probability moving this far, to call answers different.
_MANY, _FAR = 1 / 8, 0.05
# Noise seldom swaps this many answers without changing their total.
_SWAPS = 6


def check_up(scorer: "Scorer", ask: Ask, inputs: Sequence[Hashable], answers: Answered) -> str:
    """Ask twice more about inputs that have been answered, and return STEADY, NOISY or BY_BATCH.

    A model whose answers do not follow their inputs is refused.
    """
    known = {item: answer for item, answer in zip(inputs, answers, strict=True) if answer}
    items = random_stream(0, "check-up").sample(list(known), len(known))
    if items == list(known):
        items.reverse()
    first, second = [known[item] for item in items], ask(items)
    if not differ(first, second, SAME_BATCH):
        # Batches that each hold one class are the most unlike the whole.
        items.sort(key=lambda item: known[item][0])
        cuts = sorted({0, *(len(items) // part for part in (16, 4, 2, 1))})
        apart = [answer for start, end in pairwise(cuts) for answer in ask(items[start:end])]
        return BY_BATCH if differ([known[item] for item in items], apart, OTHER_BATCH) else STEADY
    third = ask(items)
    if _are_swapped(first, second) and _are_swapped(first, third):
        raise InputError(
            f"{scorer.name}: its answers do not follow their inputs. Asked about the same {scorer.noun}s in "
            "another order, it gave the same answers to other ones. If it sorts its batch, or gathers "
            "replies as they arrive, put them back in the order of the inputs."
        )
    if differ(second, third, SAME_BATCH):
        return NOISY
    return BY_BATCH if differ(first, second, OTHER_BATCH) else STEADY


def describe(fault: str, noun: str) -> str:
    """What the check-up found, and its cure."""
    if fault == NOISY:
        return (
            f"The model answers the same {noun} differently from one call to the next. "
            "Put it in evaluation mode, and switch off any noise or sampling."
        )
    if fault == IN_BULK:
        return (
            f"The model answers the same {noun} differently in a large batch. If it splits its batch, check "
            "that the parts come back in order."
        )
    return (
        f"The model answers the same {noun} differently beside other {noun}s. The likely cause is a network "
        "left in training mode: call its eval(), and normalise nothing over the batch."
    )


def blinding(fault: str, noun: str) -> list[str]:
    """The reason, if there is one, not to trust a search on this model."""
    if fault == STEADY:
        return []
    return [f"{describe(fault, noun)} Until then a search is blind, and the model looks safer than it is."]


def differ(first: Answered, second: Answered, share: float, rounding: float = 0) -> bool:
    """Whether two lists of answers differ by more than rounding.

    Probabilities are compared in proportion, since a search follows those of a confident model too.
    """
    one, other = _tables(first, second)
    gaps = np.abs(one - other)
    logs = np.log(np.maximum([one, other], np.finfo(np.float32).tiny))
    allowed = share * np.maximum(1, -logs.max(axis=0) / _LARGE_LOGIT)
    beyond_rounding = gaps > np.maximum(rounding, np.minimum(_step(one), _step(other)))
    moved = (beyond_rounding & (np.abs(logs[0] - logs[1]) > allowed)).any(axis=1)
    return bool(moved.any() and (moved.mean() >= _MANY or gaps.max() > _FAR))


def _step(probabilities: Floats) -> Floats:
    """How coarse each probability is, if it was rounded to decimals or computed as 1 - p. Otherwise 0."""
    is_coarse = (probabilities * 2**24 % 1 == 0) | (probabilities.round(8) == probabilities)
    return np.select([is_coarse, probabilities * 2**53 % 1 == 0], [_ROUNDING, 1e-14], 0.0)


def _are_swapped(first: Answered, second: Answered) -> bool:
    one, other = _tables(first, second)
    gaps = np.abs(one - other)
    swaps = (gaps.max(axis=1) > _ROUNDING).sum()
    in_any_order = np.abs(np.sort(one, axis=0) - np.sort(other, axis=0))
    return bool(swaps >= min(_SWAPS, max(2, len(one) // 2)) and in_any_order.sum() <= gaps.sum() / 50)


def _tables(first: Answered, second: Answered) -> Floats:
    """Two tables, with a row of probabilities for each input that has both answers. A label counts as 1."""
    pairs = [(one, other) for one, other in zip(first, second, strict=False) if one and other]
    if pairs and all(one[1] and other[1] and len(one[1]) == len(other[1]) for one, other in pairs):
        return np.array([[pair[side][1] for pair in pairs] for side in (0, 1)])
    labels = np.array([[pair[side][0] for pair in pairs] for side in (0, 1)])
    return np.asarray(labels[..., None] == np.append(np.unique(labels), -1), np.float64)
