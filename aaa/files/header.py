"""Telling a header from a first row of data."""

from collections.abc import Collection, Sequence

from aaa.files.cells import NO_LABEL, name_key, to_number
from aaa.files.grid import Grid

TEXT_NAMES = frozenset(
    "text texts post posts tweet tweets tweettext comment comments commenttext content message "  # noqa: SIM905
    "sentence body testcase".split()
)
LABEL_NAMES = frozenset({"label", "labels", "class", "gold", "goldlabel", "labelgold", "truelabel", "y"})

# How far down a title may push the header.
MAX_TITLE_ROWS = 20


def is_numbered_header(row: Sequence[str]) -> bool:
    """Whether the row is 0, 1, 2, as pandas names the columns of a file that had no header."""
    cells = [cell.strip() for cell in (row[1:] if row and not row[0] else row)]
    rest = all(cell == str(i) or to_number(cell) is None for i, cell in enumerate(cells))
    return cells[:2] == ["0", "1"] and rest


def find_header(grid: Grid, known: Collection[str]) -> int | None:
    """The header's index among the rows, if there is one. `known` holds name keys that mark one."""
    top = grid.rows[:MAX_TITLE_ROWS]
    # In "0, 1, a post" above "1, 0, a post", the first column is an index.
    indexed = len(top) > 1 and [row[:1] for row in top[:2]] == [["0"], ["1"]]
    if top and is_numbered_header(top[0]) and not (indexed and None in map(to_number, top[0])):
        return 0
    matches = [sum(name_key(cell) in known for cell in row if len(cell) < 100) for row in top]
    for index, row in enumerate(top):
        if matches[index] > 1:
            return index
        if any(to_number(cell) in (0, 1) for cell in row):
            break
    unknown_names = None
    for index, row in enumerate(top):
        cells = [cell for cell in row if cell.strip()]
        if len(cells) < 2:
            continue  # a title
        if any(to_number(cell) is not None for cell in cells):
            break
        if _stands_apart(row, grid.rows[index + 1 :]):
            if matches[index]:
                return index
            if all(len(cell.split()) <= 3 for cell in cells) and not _reads_as_label(cells[-1]):
                unknown_names = index
        elif len(row) == len(top[-1]):
            break
    return unknown_names


def _stands_apart(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether no cell recurs in its column, though some column is made of numbers or a few values."""
    categorical = False
    for index, cell in enumerate(row):
        if not (below := [other for other in below if len(other) > index]):
            break
        values = [other[index].strip().casefold() for other in below]
        if not cell.strip():
            continue
        few = len(set(values)) <= min(50, len(values) // 2)
        if few and cell.strip().casefold() in values:
            return False
        categorical = categorical or few or all(to_number(value) is not None for value in values[:20])
    return categorical


def _reads_as_label(cell: str) -> bool:
    return cell.strip().casefold() in NO_LABEL | {"yes", "no"} or not any(map(str.isalpha, cell))
