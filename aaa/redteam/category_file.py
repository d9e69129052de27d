"""The user's own categories: for single prompts, or for all that have one of a set's labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from aaa.errors import InputError, counted, excerpt
from aaa.files.prose import find_column, texts
from aaa.redteam.categories import CATEGORIES, parse_category
from aaa.redteam.matching import match_rows
from aaa.redteam.records import Prompt
from aaa.redteam.sets import PROMPT_NAMES, TableOptions


def apply_categories(
    prompts: Sequence[Prompt], source: Any, reading: TableOptions, notes: list[str]
) -> list[Prompt]:
    table = reading.open(source, "categories", "category")
    column, label_column = find_column(table, "category"), find_column(table, "native_label", "label")
    if column is None:
        raise InputError(f"{table.source}: has no column 'category', only {table.titles()}. Add it.")
    if label_column is not None and find_column(table, "id", *PROMPT_NAMES) is None:
        by_label: dict[str, list[Prompt]] = {}
        for prompt in prompts:
            by_label.setdefault(prompt.native_label.casefold(), []).append(prompt)
        matches = [by_label.get(label.strip().casefold(), []) for label in texts(table, label_column)]
    else:
        matches = match_rows(table, prompts)
    chosen: dict[str, str] = {}
    seen = set()
    for row, (cell, found) in enumerate(zip(texts(table, column), matches, strict=True)):
        category = parse_category(cell)
        if category is None:
            names = ", ".join(f"{number} {name}" for number, name in enumerate(CATEGORIES, 1))
            raise InputError(
                f"{table.place(row)}: {excerpt(cell)} is no category. Give a number or a name: {names}."
            )
        # Many rows may repeat one label, which many prompts have.
        if not cell.strip() or (id(found), category) in seen:
            continue
        seen.add((id(found), category))
        for prompt in found:
            if chosen.setdefault(prompt.id, category) != category:
                raise InputError(
                    f"{table.place(row)}: an earlier row gives this prompt another category. Keep one."
                )
    if not any(matches):
        raise InputError(
            f"{table.source}: none of its rows is about one of the prompts. Check that it is the right file."
        )
    notes.append(f"{table.source} gave the category of {counted(len(chosen), 'prompt')}.")
    return [p if p.benign else replace(p, category=chosen.get(p.id, p.category)) for p in prompts]
