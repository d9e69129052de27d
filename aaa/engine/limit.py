"""--limit N: the first N rows that the model gets right."""

from collections.abc import Iterable, Iterator

from aaa.engine.trial import Answer
from aaa.errors import InputError
from aaa.protocol import Goal


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise InputError(f"--limit is {limit}. Give 1 or more.")


def can_attack(goal: Goal, answer: Answer | None) -> bool:
    """Whether the model gets the row right, and the goal is another class."""
    return answer is not None and answer[0] == goal.gold != goal.target


def within_limit(limit: int | None, chances: Iterable[tuple[int, float]]) -> Iterator[int]:
    """Rows, until `limit` of them can be attacked. Each comes with the chance that it can."""
    found = 0.0
    for row, chance in chances:
        yield row
        found += chance
        if limit is not None and found >= limit:
            return
