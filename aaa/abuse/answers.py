"""Reading one answer file, in any of the forms that models and their users give."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from aaa.errors import InputError, excerpt, some
from aaa.files import limits
from aaa.files.cells import NO_LABEL, name_key, to_number
from aaa.files.formats import from_object
from aaa.files.grid import PANDAS_ADVICE, Grid, parse_grid
from aaa.files.header import LABEL_NAMES, TEXT_NAMES, find_header, is_numbered_header
from aaa.files.table import Column, Table, to_table, without_blank_rows
from aaa.files.text import read_text
from aaa.models.outputs import ERROR, Floats, to_floats

# A decision outranks a score where a file has both.
_DECISION_NAMES = frozenset(
    {
        "prediction",
        "predictions",
        "pred",
        "preds",
        "predicted",
        "predictedlabel",
        "predlabel",
        "ypred",
        "answer",
    }
)
_SCORE_NAMES = frozenset({"probability", "probabilities", "prob", "probs", "proba", "score", "scores"})
_KNOWN = TEXT_NAMES | LABEL_NAMES | _DECISION_NAMES | _SCORE_NAMES
_PLAIN_NUMBERS = re.compile(r"(?:[0-9](?:\.[0-9]{1,30}+)?(?:e-[0-9]{1,3})?;)*+")
_SAMPLE = 200
_MAX_CLASSES = 3


class Unanswered(InputError):
    """The file is still as gen wrote it."""


@dataclass(frozen=True)
class Answers:
    table: Table
    values: Floats
    posts: Sequence[str] | None = None
    labels: Sequence[int] | None = None
    # The rows whose prediction is "error". Their value is 1, which fits every way of writing the others.
    errors: Sequence[int] = ()


def read_answers(path: Path, *, column: Column | None = None, encoding: str = "utf-8") -> Answers:
    grid = without_blank_rows(parse_grid(path, read_text(path, encoding, limits.MAX_ANSWER_BYTES)))
    known = _KNOWN if column is None or str(column).isdecimal() else _KNOWN | {name_key(str(column))}
    return _from_table(to_table(grid, _find_header(grid, known)), column)


def from_memory(data: Any, role: str, *, column: Column | None = None) -> Answers:
    """A DataFrame in the form of an answer file, or the predictions alone."""
    if hasattr(data, "columns") or isinstance(data, dict):
        return _from_table(from_object(data, role), column)
    errors: list[int] = []
    if isinstance(data, list | tuple) or getattr(getattr(data, "dtype", None), "kind", "") in ("O", "U"):
        data, errors = _without_errors(list(data))
    values = to_floats(data, role)
    return Answers(Table(role, 1, range(1, len(values) + 1), lambda _: [], unit="row"), values, errors=errors)


def _without_errors(cells: list[Any]) -> tuple[list[Any], list[int]]:
    errors = [row for row, cell in enumerate(cells) if isinstance(cell, str) and _is_error(cell)]
    for row in errors:
        cells[row] = "1"
    return cells, errors


def _is_error(cell: str) -> bool:
    return cell.strip().lower() == ERROR


def _find_header(grid: Grid, known: frozenset[str]) -> int | None:
    if len(grid.rows) < 2:
        return 0 if grid.rows and name_key(grid.rows[0][-1]) in known else None
    first, second = grid.rows[:2]
    if first == ["", "0"] and second[0] == "0":  # a Series, saved with its index
        return 0
    if len(first) == len(second) == 1 and (to_number(second[0]) is not None or _is_error(second[0])):
        is_name = to_number(first[0]) is None and first[0].strip().lower() not in {*NO_LABEL, ERROR}
        return 0 if is_name else None
    if len(first) > 2 and to_number(first[-2]) in (0, 1) and not is_numbered_header(first):
        if name_key(first[-1]) in known:
            raise InputError(
                f"{grid.source}, line {grid.lines[0]}: the first post was taken for a header, so its "
                f"prediction is {excerpt(first[-1])}. {PANDAS_ADVICE}"
            )
        return None
    return find_header(grid, known)


def _from_table(table: Table, wanted: Column | None) -> Answers:
    if not table.lines:
        raise InputError(f"{table.source}: has no rows. It needs a row for each row of the challenge file.")
    post, label, prediction = _choose_columns(table, wanted)
    cells = table.column(prediction)
    cells, errors = (cells, []) if _are_plain(cells) else _without_errors(list(cells))
    values = _numbers(table, cells, "prediction")
    following = prediction + 1
    if wanted is None and following < table.width and not table.named(_DECISION_NAMES | _SCORE_NAMES):
        _refuse_two_probabilities(table, values, following)
    if post is None:
        return Answers(table, values, errors=errors)
    labels = None
    if label is not None:
        gold = _numbers(table, table.column(label), "label")
        if len(wrong := np.flatnonzero((gold != 0) & (gold != 1))):
            raise InputError(
                f"{table.place(wrong[0])}: the label is {gold[wrong[0]]:g}, not 0 or 1. Keep the first two "
                "columns as gen wrote them, and add the prediction as a third."
            )
        labels = gold.astype(int).tolist()
    # From here on the table only names places, and its rows would take as much memory as the posts.
    return Answers(replace(table, column=lambda _: []), values, table.column(post), labels, errors)


def _choose_columns(table: Table, wanted: Column | None) -> tuple[int | None, int | None, int]:
    """The columns of the post, the label and the prediction. The first two may be absent."""
    columns = [table.column(index) for index in range(table.width)]
    free = [index for index, cells in enumerate(columns) if any(map(str.strip, cells))]
    numbers = columns[free.pop(0)] if len(free) > 1 and _is_row_number(columns[free[0]]) else []
    named = table.named(_DECISION_NAMES) or table.named(_SCORE_NAMES)
    if wanted is None and len(named) > 1:
        raise _ambiguous(table, named)
    if wanted not in (None, 2, "2") and table.width == 2 and not table.names and not _is_numeric(columns[0]):
        raise _unanswered(table)
    prediction = next(iter(named), None) if wanted is None else table.find(wanted, "--prediction-column")
    free = [index for index in free if index != prediction]
    wordy = [index for index in free if not _is_numeric(columns[index])]
    # With three columns of numbers, the posts are numbers too.
    fallback = wordy or (free if len(free) > 2 and prediction is None and not table.names else [])
    post = next(iter(table.named(TEXT_NAMES) or fallback), None)
    if post is None or (free == [post] and prediction is None and not table.named(TEXT_NAMES)):
        if prediction is None and len(free) != 1:
            raise _ambiguous(table, free or list(range(table.width)))
        _check_order(table, numbers)
        if wanted is None and prediction is not None:
            _refuse_confidence(table, prediction, free)
        return None, None, free[0] if prediction is None else prediction
    rest = [index for index in free if index > post]
    label = next(iter([index for index in table.named(LABEL_NAMES) if index != prediction] or rest), None)
    if prediction is None:
        rest = [index for index in rest if index != label]
        if not rest:
            raise _unanswered(table)
        # Without a header, the third column is the prediction by convention. With one, it may be anything.
        numeric = [index for index in rest if _is_numeric(columns[index])]
        if table.names and len(numeric) > 1 and not is_numbered_header(table.names):
            raise _ambiguous(table, numeric)
        prediction = (numeric if table.names and numeric else rest)[0]
    elif wanted is None:
        _refuse_confidence(table, prediction, [index for index in free if index not in (post, label)])
    return post, label, prediction


def _is_row_number(cells: list[str]) -> bool:
    """Whether this is an index, as pandas and R write by default."""
    return len(cells) > 2 and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _check_order(table: Table, numbers: list[str]) -> None:
    """Refuse a table whose rows may have moved. Without posts, only the order ties them to the file."""
    for row, (before, after) in enumerate(pairwise(map(float, numbers)), 1):
        if after < before:
            raise InputError(
                f"{table.place(row)}: row number {after:.0f} follows {before:.0f}, but predictions without "
                "posts must be in the challenge file's order. Sort them, or keep the posts beside them."
            )


def _refuse_confidence(table: Table, prediction: int, spare: list[int]) -> None:
    """Refuse scores that are the confidence in the class beside them, whichever that is."""
    classes = [index for index in spare if 2 <= len(set(table.column(index))) <= _MAX_CLASSES]
    if classes and prediction in table.named(_SCORE_NAMES):
        raise _ambiguous(table, sorted([prediction, *classes]))


def _is_numeric(cells: list[str]) -> bool:
    sample = [cell for cell in cells[:: len(cells) // _SAMPLE + 1] if cell.strip()]
    if _are_plain(sample):
        return True
    return sum(to_number(cell) is not None or _is_error(cell) for cell in sample) >= len(sample) / 2


def _are_plain(cells: list[str]) -> bool:
    """Whether every cell is a finite number as Python prints it. That is so in most files, and is quick."""
    text = ";".join([*cells, ""])
    return text.count(";") == len(cells) and _PLAIN_NUMBERS.fullmatch(text) is not None


def _numbers(table: Table, cells: list[str], what: str) -> Floats:
    if _are_plain(cells):
        return np.fromiter(map(float, cells), np.float64, len(cells))
    # A list of one, as str() gives for a row of an (n, 1) array, is its number. "[0,1]" is not 0.1.
    meaning = {cell: to_number(cell if "," in cell else cell.strip(" []")) for cell in dict.fromkeys(cells)}
    for cell, number in meaning.items():
        if number is None:
            row = cells.index(cell)
            found = f"the {what} is {excerpt(cell)}" if cell.strip() else f"the row has no {what}"
            cure = "Give the post, its label, then 0/1, -1/1 or a probability, with 1 for abusive."
            if what == "prediction":
                cure += f" Where the model gave no answer, write {ERROR}."
            if not cell.strip() and table.width > 1:
                found = f"the row has no {what}, and starts {excerpt(table.column(0)[row], 40)}"
                cure += (
                    " Remove it if it is a title or a note. Otherwise, pandas may have merged it with the "
                    f"next rows, after a quote. {PANDAS_ADVICE}"
                )
            raise InputError(f"{table.place(row)}: {found}. {cure}")
    return np.fromiter(map(meaning.__getitem__, cells), np.float64, len(cells))


def _refuse_two_probabilities(table: Table, values: Floats, following: int) -> None:
    """Refuse both of predict_proba's columns, since taking the first would invert the model."""
    others = [[to_number(cell) for cell in table.column(i)[:_SAMPLE]] for i in range(following, table.width)]
    total = values[:_SAMPLE].copy()
    for offset, numbers in enumerate(others):
        total += np.array(numbers, dtype=np.float64)
        if np.allclose(total, 1, atol=0.011):
            raise InputError(
                f"{table.source}: columns {following} to {following + offset + 1} add up to 1, like one "
                "probability for each class. Say which is the abusive class's with --prediction-column."
            )


def _unanswered(table: Table) -> Unanswered:
    return Unanswered(
        f"{table.place(0)}: has no prediction. After the post and the label, each row needs a tab "
        "and the model's prediction: 1 for abusive, else 0."
    )


def _ambiguous(table: Table, columns: list[int]) -> InputError:
    return InputError(
        f"{table.source}: the predictions could be in any of the columns {some(map(table.title, columns))}. "
        "Choose one with --prediction-column (a name, or a position counted from 1)."
    )
