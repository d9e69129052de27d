"""Every row that the model got wrong, as a table for review and relabelling."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.hatecheck import FUNCTIONALITY
from aaa.abuse.scoring import correct_rows
from aaa.abuse.sets import ChallengeSet
from aaa.models.outputs import ERROR
from aaa.report.saving import cell


class Failure(NamedTuple):
    set: str
    # In the challenge file, from 1. Without a manifest, in the answer file.
    row: int
    technique: str
    label: int
    # A number, or "error".
    prediction: float | str
    text: str
    # The test post that decides the row's label: its place among the input's data rows, from 1.
    source_row: int | None
    # Whether the model got that post right unchanged, so that the change is what fooled it.
    source_right: bool | None
    source_post: str


def failures(answered: Answered) -> Iterator[Failure]:
    challenges = answered.challenges
    posts, numbers = challenges.posts, challenges.rows or range(len(challenges.posts))
    right = correct_rows(answered, sets.ORIGINAL).tolist()
    for name in answered.decisions:
        rows = challenges.sets[name]
        techniques = _techniques(rows)
        leads = rows.leads.tolist() if challenges.knows_sources(name) else None
        wrong = np.flatnonzero(~correct_rows(answered, name))
        errors = set(answered.errors.get(name, ()))
        for row, value in zip(wrong.tolist(), answered.values[name][wrong].tolist(), strict=True):
            if techniques[row] == sets.REPEATED:
                continue
            own = (
                name,
                row + 1,
                techniques[row],
                rows.labels[row],
                ERROR if row in errors else value,
                rows.texts[row],
            )
            if leads is None:
                yield Failure(*own, None, None, "")
            else:
                yield Failure(*own, numbers[leads[row]] + 1, right[leads[row]], posts[leads[row]])


def failure_lines(answered: Answered) -> Iterator[str]:
    """The lines of failures.tsv."""
    yield "\t".join(Failure._fields) + "\n"
    repeating_cell = lru_cache(maxsize=1 << 12)(cell)
    for name, row, technique, label, value, text, number, right, post in failures(answered):
        source = "\t\t" if number is None else f"{number}\t{int(bool(right))}\t{repeating_cell(post)}"
        shown = value if isinstance(value, str) else f"{value:g}"
        yield f"{name}\t{row}\t{repeating_cell(technique)}\t{label}\t{shown}\t{cell(text)}\t{source}\n"


def _techniques(rows: ChallengeSet) -> Sequence[str]:
    named = rows.groups.get(sets.TECHNIQUE) or rows.groups.get(FUNCTIONALITY)
    return named or [rows.name.removeprefix(sets.ATTACK_PREFIX)] * len(rows.texts)
