"""--limit N: the first N rows that the model gets right."""

from collections.abc import Callable, Sequence

from aaa.engine.trial import Answer
from aaa.errors import InputError
from aaa.protocol import Goal

_SCREENED_ROWS = 128


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise InputError(f"--limit is {limit}. Give 1 or more.")


def rows_needed(
    limit: int | None,
    goals: Sequence[Goal],
    first: Sequence[Answer | None],
    ask: Callable[[slice], Sequence[Answer | None]],
) -> int:
    """How many rows it takes to reach `limit` that can be attacked. `first` answers the first few."""
    answers, left = list(first), limit or 0
    for row, goal in enumerate(goals if left else ()):
        if row == len(answers):
            answers += ask(slice(row, row + min(_SCREENED_ROWS, 2 * left)))
        answer = answers[row]
        left -= answer is not None and answer[0] == goal.gold != goal.target
        if not left:
            return row + 1
    return len(goals)
