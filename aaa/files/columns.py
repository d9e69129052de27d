"""Finding the column of posts and the column of labels."""

from collections.abc import Callable
from functools import cache

from aaa.errors import InputError, excerpt, some
from aaa.files.cells import to_number
from aaa.files.header import LABEL_NAMES, TEXT_NAMES, is_numbered_header
from aaa.files.table import Column, Table

_SAMPLE = 500


def choose_columns(
    table: Table, text: Column | None, label: Column | None, *, binary: bool = True, taken: int | None = None
) -> tuple[int, int]:
    """The indexes of both columns. Where two columns could serve, the user has to choose.

    `binary` says that the labels are expected to be 0 and 1. The column `taken` is never guessed at.
    """
    text_index = _asked_or_named(table, text, "--text-column", TEXT_NAMES)
    label_index = _asked_or_named(table, label, "--label-column", LABEL_NAMES)
    if text_index is None or label_index is None:
        sample = _sampler(table)
        others = [i for i in range(table.width) if i not in (text_index, label_index, taken) and sample(i)]
        missing = [text_index, label_index].count(None)
        if len(others) < missing:
            first = some(excerpt(table.column(i)[0]) for i in range(table.width))
            raise InputError(
                f"{table.place(0)}: found {first}, but each row needs a post and a label, with a tab, comma "
                "or semicolon between them. For labels in their own file, use --train-labels and "
                "--test-labels."
            )
        if text_index is None:
            text_index = _wordiest(table, others, sample, alone=len(others) == missing)
            others.remove(text_index)
        if label_index is None:
            fitting = others
            # A header that does not say "label" may be naming something else, such as is_retweet.
            if binary and (not table.names or is_numbered_header(table.names)):
                fitting = [
                    i for i in others if _mostly(sample(i), lambda c: to_number(c) in (0, 1))
                ] or others
            label_index = _only(table, fitting, "labels", "--label-column")
    if text_index == label_index:
        raise InputError(
            f"{table.source}: column {table.title(text_index)} cannot hold both the posts and the labels. "
            "Check --text-column and --label-column."
        )
    return text_index, label_index


def choose_text_column(table: Table, text: Column | None) -> int:
    index = _asked_or_named(table, text, "--text-column", TEXT_NAMES)
    if index is not None:
        return index
    return _wordiest(table, list(range(table.width)), _sampler(table), alone=table.width == 1)


def choose_label_column(table: Table, label: Column | None) -> int:
    if table.width == 1:
        return 0
    index = _asked_or_named(table, label, "--label-column", LABEL_NAMES)
    return _only(table, list(range(table.width)), "labels", "--label-column") if index is None else index


def _asked_or_named(table: Table, wanted: Column | None, flag: str, known: frozenset[str]) -> int | None:
    if wanted is not None:
        return table.find(wanted, flag)
    found = table.named(known)
    return _only(table, found, "posts" if known is TEXT_NAMES else "labels", flag) if found else None


def _sampler(table: Table) -> Callable[[int], list[str]]:
    @cache
    def sample(index: int) -> list[str]:
        cells = [cell for cell in table.column(index) if cell.strip()]
        return cells[:: len(cells) // _SAMPLE + 1]

    return sample


def _wordiest(table: Table, indexes: list[int], sample: Callable[[int], list[str]], *, alone: bool) -> int:
    """The column of posts. `alone` says that only the labels compete with it."""
    words = [i for i in indexes if _mostly(sample(i), lambda cell: to_number(cell) is None)]
    if not words:
        raise InputError(
            f"{table.source}: none of the columns {table.titles()} holds text. If it has only ids, add the "
            "posts. Otherwise name their column with --text-column."
        )
    if alone:
        return max(words, key=lambda i: len(set(sample(i))))
    varied = [i for i in words if len(set(sample(i))) > len(sample(i)) / 2]
    return _only(table, varied or words, "posts", "--text-column")


def _mostly(cells: list[str], test: Callable[[str], bool]) -> bool:
    return sum(map(test, cells)) > len(cells) / 2


def _only(table: Table, indexes: list[int], content: str, flag: str) -> int:
    if len(indexes) > 1:
        raise InputError(
            f"{table.source}: the {content} could be in any of the columns "
            f"{some(map(table.title, indexes), 15)}. "
            f"Choose one with {flag} (a name, or a position counted from 1)."
        )
    return indexes[0]
