"""Steps that several attacks share. Use them with `yield from`."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import replace
from math import ceil

from aaa.protocol import Probe, Search, Try, Verdict
from aaa.text.document import BLANK, Task

Edits = dict[int, str]

_BLOCKS = 16


def replaceable(task: Task) -> list[int]:
    return [index for index in range(len(task.words)) if task.substitutes(index)]


def capped(task: Task, share: float) -> Task:
    """The task, with at most this share of the text's words to change. Two are always allowed."""
    words = len(list(task.language.words(task.text)))
    return replace(task, max_words=min(task.max_words, max(2, ceil(share * words))))


def shortlist(
    task: Task, indexes: Sequence[int], most: int
) -> Generator[Probe, list[Verdict], Sequence[int]]:
    """At most `most` of the words: those in the blocks whose loss matters most."""
    while len(indexes) > most:
        size = -(-len(indexes) // _BLOCKS)
        blocks = [indexes[at : at + size] for at in range(0, len(indexes), size)]
        verdicts = yield Probe(task.edited(dict.fromkeys(block, BLANK)) for block in blocks)
        ranked = sorted(zip(verdicts, blocks, strict=True), key=lambda pair: -pair[0].margin)
        indexes = sorted([index for _, block in ranked for index in block][: max(most, len(indexes) // 4)])
    return indexes


def rank(
    task: Task, indexes: Sequence[int], blank: str = BLANK
) -> Generator[Probe, list[Verdict], list[int]]:
    """The words, first those whose loss moves the model furthest towards the goal."""
    # Ranking every word of a long text would use up the budget before the first edit.
    if len(indexes) > max(2 * _BLOCKS, task.budget // 2):
        indexes = yield from shortlist(task, indexes, max(2 * _BLOCKS, task.budget // 5))
    verdicts = yield Probe(task.edited({index: blank}) for index in indexes)
    margins = dict(zip(indexes, (verdict.margin for verdict in verdicts), strict=True))
    return sorted(indexes, key=lambda index: -margins[index])


def best_of(
    task: Task, edits: Edits, index: int, options: Sequence[str]
) -> Generator[Try, list[Verdict], tuple[str, Verdict]]:
    """The option for one word that does most on top of `edits`. Of several that fool the model, the first."""
    verdicts = yield Try(task.edited(edits | {index: option}) for option in options)
    pairs = list(zip(options, verdicts, strict=True))
    for option, verdict in pairs:
        if verdict.fooled:
            return option, verdict
    return max(pairs, key=lambda pair: pair[1].margin)


def greedy(task: Task, order: Iterable[int], options: Callable[[Edits, int], Sequence[str]]) -> Search:
    """Word by word, keep the best option if it helps, until it is enough."""

    def known(edits: Edits, index: int) -> Search:
        yield from ()
        return options(edits, index)

    return greedy_asking(task, order, known)


def greedy_asking(task: Task, order: Iterable[int], options: Callable[[Edits, int], Search]) -> Search:
    """Like `greedy`, for options that take a helper to find."""
    edits: Edits = {}
    margin = task.original.margin
    for index in order:
        if choices := (yield from options(edits, index)):
            choice, verdict = yield from best_of(task, edits, index, choices)
            if verdict.fooled:
                return task.edited(edits | {index: choice})
            if verdict.margin > margin:
                edits[index], margin = choice, verdict.margin
            if len(edits) == task.max_words:
                break
    return None


def in_turn(task: Task, changes: Iterable[tuple[int, str]]) -> Search:
    """Apply changes one after another, whatever each does, until the model is fooled."""
    edits: Edits = {}
    for index, change in changes:
        edits[index] = change
        [verdict] = yield Try([text := task.edited(edits)])
        if verdict.fooled:
            return text
        if verdict.refused:
            del edits[index]
        if len(edits) == task.max_words:
            break
    return None
