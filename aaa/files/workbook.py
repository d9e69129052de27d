"""Rows of cells from an xlsx workbook."""

import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from aaa.errors import InputError, excerpt, some
from aaa.files import limits
from aaa.files.cells import to_cell
from aaa.files.decoding import decoding
from aaa.files.grid import Grid

# XML takes several times the room of the text in it.
_MAX_UNZIPPED = 2 * limits.MAX_DATA_BYTES


def read_workbook(path: Path, sheet: str | None) -> Grid:
    advice = "Save it again as xlsx without a password, or as CSV."
    with decoding(path, "is not a readable xlsx workbook", advice):
        with zipfile.ZipFile(path) as archive:
            limits.check_bytes(path, sum(part.file_size for part in archive.infolist()), _MAX_UNZIPPED)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles, which we skip
            title, rows = _read(path, sheet)
    width = max(map(len, rows), default=0)
    limits.check_shape(path, columns=width, cells=width * len(rows))
    cells = [row + [""] * (width - len(row)) for row in rows]
    return Grid(f"{path}, sheet {excerpt(title)}", cells, range(1, len(cells) + 1), unit="row")


def _read(path: Path, sheet: str | None) -> tuple[str, list[list[str]]]:
    from openpyxl import load_workbook

    with closing(load_workbook(path, read_only=True)) as book:
        title = _choose_sheet(path, book, sheet)
        rows = _rows(path, book[title])
    if any(cell.startswith("=") for row in rows for cell in row):
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            computed = _rows(path, book[title])
        for row, values in zip(rows, computed, strict=True):
            for index, value in enumerate(values):
                # A post that starts with "=" is stored as a formula, with no value or this error.
                if value not in ("", "#NAME?"):
                    row[index] = value
    return title, rows


def _choose_sheet(path: Path, book: Any, wanted: str | None) -> str:
    titles: list[str] = [sheet.title for sheet in book.worksheets]
    if wanted is not None and wanted not in titles:
        raise InputError(
            f"{path}: has no sheet {excerpt(wanted)}. Give --sheet one of: {some(map(excerpt, titles))}."
        )
    if wanted is not None or len(titles) == 1:
        return wanted or titles[0]
    tables = [t for t in titles if any(sum(map(bool, row)) > 1 for row in _rows(path, book[t], 30))]
    if len(tables) > 1:
        raise InputError(
            f"{path}: several sheets hold a table: {some(map(excerpt, tables))}. Choose one with --sheet."
        )
    return (tables or titles)[0]


def _rows(path: Path, sheet: Any, most: int | None = None) -> list[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some writers state a wrong size, and read-only mode believes it
    rows = []
    for values in sheet.iter_rows(max_row=most, values_only=True):
        # An array formula is an object that holds its text.
        row = [unescape(to_cell(getattr(value, "text", value))) for value in values]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        limits.check_shape(path, rows=len(rows) - limits.SPARE_LINES, columns=len(row))
    return rows
