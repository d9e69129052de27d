"""Asking for the model's gradients. A text must be asked about first, so each gradient is a query."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aaa.protocol import GRADIENT, SWAPS, Goal, Help, Probe, Search
from aaa.text.document import Task


class Focus(NamedTuple):
    """Some words of a text, and the direction in which their gradients are wanted."""

    text: str
    spans: tuple[tuple[int, int], ...]
    goal: Goal
    pair: tuple[str, str]


class Swap(NamedTuple):
    at: int
    word: str
    # The first-order estimate of the change in margin.
    gain: float
    # From -1 to 1: how far the change in the word's vector has the gradient's signs.
    agreement: float


def steepest(task: Task, indexes: Sequence[int]) -> Search:
    """The words, first those with the longest gradient."""
    if not indexes:
        return []
    [lengths] = yield Help(GRADIENT, [_focus(task, {}, indexes)])
    return [index for _, index in sorted(zip(lengths, indexes, strict=True), key=lambda pair: -pair[0])]


def swaps(task: Task, places: Sequence[tuple[Mapping[int, str], Sequence[int]]]) -> Search:
    """For each set of edits, every Swap of the given words for one of their substitutes."""
    yield Probe(task.edited(edits) for edits, _ in places)
    options = [tuple(tuple(task.substitutes(index)) for index in indexes) for _, indexes in places]
    answers = yield Help(
        SWAPS, [(_focus(task, *place), each) for place, each in zip(places, options, strict=True)]
    )
    return [
        [
            Swap(index, word, *effect)
            for index, words, effects in zip(indexes, each, answer, strict=True)
            for word, effect in zip(words, effects, strict=True)
        ]
        for (_, indexes), each, answer in zip(places, options, answers, strict=True)
    ]


def _focus(task: Task, edits: Mapping[int, str], indexes: Sequence[int]) -> Focus:
    return Focus(
        task.edited(edits), tuple(task.span(edits, index) for index in indexes), task.goal, task.pair
    )
