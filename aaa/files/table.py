"""Columns of text, whatever format they came in."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

from aaa.errors import InputError, counted, excerpt, some
from aaa.files import limits
from aaa.files.cells import name_key, to_number
from aaa.files.grid import Grid

Column = str | int
"""A column's name, or its position counted from 1."""


@dataclass(frozen=True)
class Table:
    source: str
    width: int
    lines: Sequence[int]
    column: Callable[[int], list[str]]
    names: Sequence[str] | None = None
    unit: str = "line"
    notes: Sequence[str] = ()
    # For columns of class numbers whose source also names the classes.
    class_names: dict[int, list[str]] = field(default_factory=dict)
    # The rows that ended early, as they were before padding. Blank ones are left out.
    short_rows: dict[int, list[str]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def title(self, index: int) -> str:
        return excerpt(self.names[index], 30) if self.names and self.names[index].strip() else str(index + 1)

    def titles(self) -> str:
        return some(map(self.title, range(self.width)), 15)

    def named(self, keys: Collection[str]) -> list[int]:
        return [index for index, name in enumerate(self.names or ()) if name_key(name) in keys]

    def find(self, wanted: Column, flag: str) -> int:
        """The index of the column that the user asked for."""
        wanted = str(wanted)
        if wanted.isdecimal():
            found = [int(float(wanted)) - 1] if 1 <= float(wanted) <= self.width else []
        else:
            found = [i for i, name in enumerate(self.names or ()) if name == wanted] or self.named(
                {name_key(wanted)}
            )
        if len(found) != 1:
            raise InputError(
                f"{self.source}: {flag} {excerpt(wanted)} matches {counted(len(found), 'column')}. "
                f"The columns are {self.titles()}. Give one's name, or its position counted from 1."
            )
        return found[0]

    def check_reaches(self, column: int) -> None:
        """Refuse a row that ends before this column. It is usually part of a post, which must not be lost."""
        for row, cells in self.short_rows.items():
            if len(cells) <= column:
                raise InputError(
                    f"{self.place(row)}: found only {some(map(excerpt, cells), 5)}, but each row needs a "
                    "post and a label. Complete or remove it. A post that spans lines needs quotes around "
                    "it, and a title needs a header below it."
                )


def without_blank_rows(grid: Grid) -> Grid:
    filled = [bool(row and (row[0].strip() or "".join(row).strip())) for row in grid.rows]
    return grid if all(filled) else _keep(grid, filled)


def without_repeats(grid: Grid, header: int) -> Grid:
    """The grid without the repeats of its header, which files joined end to end have."""
    names = grid.rows[header]
    kept = [index <= header or row != names for index, row in enumerate(grid.rows)]
    if all(kept):
        return grid
    note = f"skipped {counted(kept.count(False), 'repeat')} of the header"
    return replace(_keep(grid, kept), notes=(*grid.notes, note))


def _keep(grid: Grid, kept: list[bool]) -> Grid:
    return replace(grid, rows=list(compress(grid.rows, kept)), lines=list(compress(grid.lines, kept)))


def to_table(grid: Grid, header: int | None) -> Table:
    """The rows below row `header`, or all of them. Short rows are padded, and long ones refused."""
    start = 0 if header is None else header + 1
    rows, lines, notes = grid.rows[start:], grid.lines[start:], list(grid.notes)
    widths = Counter(map(len, rows))
    width = usual = min(widths, key=lambda w: (not w, -widths[w], w), default=0)
    names = None
    if header is not None:
        names = grid.rows[header]
        width = len(names)
        if header:
            notes.append(f"skipped {counted(header, grid.unit)} above the header")
    limits.check_shape(grid.source, rows=len(rows), columns=width, cells=len(rows) * width)
    mended, short = 0, {}
    for index, row in enumerate(rows if set(widths) != {width} else ()):
        if len(row) < width:
            rows[index] = row + [""] * (width - len(row))
            if "".join(row).strip():
                short[index] = row
        elif "".join(row[width:]).strip():
            if not (width == usual == 2 and _post_holds_tab(grid, row)):
                raise InputError(
                    f"{grid.source}, {grid.unit} {lines[index]}: has {len(row)} cells where "
                    f"{'the header has' if names else 'the other rows have'} {width}: "
                    f"{some((excerpt(cell, 30) for cell in row), 5)}. Give every row the same columns. "
                    f"A post that holds {excerpt(grid.separator)} needs quotes around it."
                )
            rows[index] = ["\t".join(row[:-1]), row[-1]]
            mended += 1
    if mended:
        notes.append(f"rejoined {counted(mended, 'post')} that held a tab")
    return Table(
        grid.source,
        width,
        lines,
        lambda i: [row[i] for row in rows],
        names,
        grid.unit,
        notes,
        short_rows=short,
    )


def _post_holds_tab(grid: Grid, row: list[str]) -> bool:
    """Whether a long row is `post<TAB>label` with a further tab, which can only belong to the post."""
    numbers = [to_number(cell) is not None for cell in row]
    return grid.separator == "\t" and numbers[-1] and not any(numbers[:-1])
