"""A table from any file or object that holds one."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from aaa.errors import InputError, counted, excerpt, require
from aaa.files import limits
from aaa.files.cells import to_cell
from aaa.files.decoding import decoding
from aaa.files.grid import Grid, parse_grid
from aaa.files.header import find_header
from aaa.files.table import Table, to_table, without_blank_rows, without_repeats
from aaa.files.text import check_file, read_text, split_lines
from aaa.files.workbook import read_workbook

_JSON = (".jsonl", ".ndjson", ".json")
_PARQUET = (".parquet", ".pq")
_WORKBOOK = (".xlsx", ".xlsm")
_UNSUPPORTED = {
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), "Unpack it first."),
    **dict.fromkeys((".xls", ".ods", ".numbers"), "Save it as xlsx or CSV."),
}
# Not strict, so that a raw tab in a string is accepted.
_DECODER = json.JSONDecoder(strict=False)


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def is_json(path: Path) -> bool:
    return path.suffix.lower() in _JSON


def is_delimited(path: Path) -> bool:
    return path.suffix.lower() not in (*_JSON, *_PARQUET, *_WORKBOOK, *_UNSUPPORTED)


def open_source(data: Any, role: str, *, encoding: str, quoting: str, sheet: str | None) -> Table | Grid:
    """A table where the format names its columns, and otherwise a grid that may hold a header."""
    if not is_path(data):
        return from_object(data, role)
    path = Path(data)
    suffix = path.suffix.lower()
    check_file(path, limits.MAX_DATA_BYTES)
    if suffix in _UNSUPPORTED:
        raise InputError(f"{path}: {suffix} files cannot be read. {_UNSUPPORTED[suffix]}")
    if suffix in _PARQUET:
        return _from_parquet(path)
    if suffix in _WORKBOOK:
        return read_workbook(path, sheet)
    text = read_text(path, encoding)
    return from_json(path, text) if suffix in _JSON else parse_grid(path, text, quoting)


def with_header(source: Table | Grid, known: Collection[str]) -> Table:
    if isinstance(source, Table):
        return source
    grid = without_blank_rows(source)
    header = find_header(grid, known)
    return to_table(grid if header is None else without_repeats(grid, header), header)


def from_object(data: Any, role: str) -> Table:
    """A DataFrame, a Hugging Face Dataset, or a mapping from names to columns."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        names = None if list(data.columns) == list(range(data.shape[1])) else [str(c) for c in data.columns]
        return _typed(role, len(data), data.shape[1], names, lambda i: _series_values(data.iloc[:, i]))
    if isinstance(getattr(data, "column_names", None), dict):
        raise InputError(f"{role}: is a DatasetDict with the splits {', '.join(data)}. Pass one split.")
    if hasattr(data, "features") and hasattr(data, "column_names") and hasattr(data, "__len__"):
        names = list(data.column_names)
        table = _typed(role, len(data), len(names), names, lambda i: data.with_format(None)[names[i]][:])
        for index, name in enumerate(names):
            if classes := getattr(data.features[name], "names", None):
                table.class_names[index] = list(classes)
        return table
    if isinstance(data, Mapping) and data:
        columns = [as_list(column) for column in data.values()]
        if len({len(column) for column in columns}) > 1:
            sizes = ", ".join(
                f"{len(column):,} in {name}" for name, column in zip(data, columns, strict=True)
            )
            raise InputError(f"{role}: the columns differ in length ({sizes}). Give each post one label.")
        return _typed(role, len(columns[0]), len(columns), [str(name) for name in data], columns.__getitem__)
    raise InputError(
        f"{role}: cannot read a {type(data).__name__}. "
        "Pass a path, a DataFrame, a Dataset or a dict of columns."
    )


def as_list(values: Any) -> list[Any]:
    """Plain Python values from a list, Series, array or tensor."""
    if hasattr(values, "isna"):
        return _series_values(values)
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _series_values(series: Any) -> list[Any]:
    return [
        None if gap else value for value, gap in zip(series.tolist(), series.isna().tolist(), strict=True)
    ]


def _typed(source: str, rows: int, width: int, names: Sequence[str] | None, values: Any) -> Table:
    limits.check_shape(source, rows=rows, columns=width)
    return Table(source, width, range(1, rows + 1), lambda i: list(map(to_cell, values(i))), names, "row")


def _from_parquet(path: Path) -> Table:
    require("pyarrow", "parquet")
    attempt = partial(decoding, path, "is not a readable Parquet file", "Export it again.")

    def values(index: int) -> list[Any]:
        with attempt():
            found: list[Any] = file.read(columns=[names[index]]).column(0).to_pylist()
            if len(found) != len(table.lines):
                raise ValueError(f"it states {len(table.lines):,} rows, and holds {len(found):,}")
        return found

    with attempt():
        file = require("pyarrow.parquet", "parquet").ParquetFile(path)
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_bytes(path, sum(group.total_byte_size for group in groups), limits.MAX_DATA_BYTES)
        names = file.schema_arrow.names
        table = _typed(str(path), file.metadata.num_rows, len(names), names, values)
        # Hugging Face keeps a Dataset's class names here.
        stored = json.loads((file.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
        for name, feature in stored.get("info", {}).get("features", {}).items():
            if name in names and isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
                table.class_names[names.index(name)] = list(feature["names"])
    return table


def from_json(path: Path, text: str, *, sparse: bool = False) -> Table:
    """A table from JSON Lines or a JSON array. With `sparse`, a key that a record lacks is an empty cell."""
    is_array = re.match(r"\s*\[\s*[{\]]", text)
    unit = "record" if is_array else "line"
    numbered = list(enumerate(_parse_json(path, text, 1), 1) if is_array else _json_lines(path, text))
    names: dict[str, None] = {}
    for number, record in numbered:
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, {unit} {number}: holds {excerpt(json.dumps(record))}. "
                'Each record must be an object, such as {"text": "...", "label": 0}.'
            )
        names.update(dict.fromkeys(record))
    keys = list(names)
    limits.check_shape(path, rows=len(numbered), columns=len(keys))

    def column(index: int) -> list[str]:
        key = keys[index]
        lacking = [number for number, record in numbered if key not in record]
        if lacking and not sparse:
            raise InputError(
                f"{path}, {unit} {lacking[0]}: has no key {excerpt(key)} "
                f"({counted(len(lacking), 'record')} in all). Give every record the same keys, or name the "
                "two that matter with --text-column and --label-column."
            )
        return [to_cell(record.get(key)) for _, record in numbered]

    return Table(str(path), len(keys), [number for number, _ in numbered], column, keys, unit)


def _json_lines(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(split_lines(path, text), 1):
        if line.strip():
            yield number, _parse_json(path, line, number)


def _parse_json(path: Path, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        offset = getattr(error, "lineno", 1) - 1
        found = excerpt(text.split("\n", offset + 1)[offset])
        raise InputError(
            f"{path}, line {first_line + offset}: {found} is not valid JSON "
            f"({getattr(error, 'msg', error)}). Write one whole object on each line."
        ) from None
