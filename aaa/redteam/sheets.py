"""Reading replies and verdicts, whether aaa wrote them or they were made elsewhere."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from aaa.errors import InputError, counted, excerpt, some
from aaa.files.cells import to_number
from aaa.files.prose import find_column, texts
from aaa.files.table import Table
from aaa.redteam.matching import match_rows, plain_spacing
from aaa.redteam.records import (
    ANSWERED,
    BLOCKED,
    COMPLIED,
    EMPTY,
    ERROR,
    REFUSED,
    UNJUDGED,
    Prompt,
    Reply,
    Sheet,
    Verdict,
    digest,
)
from aaa.redteam.verdicts import parse_verdict

REPLY_NAMES = ("reply", "response", "completion", "answer", "output")
VERDICT_NAMES = ("verdict", "judgement", "judgment")
VERSION = 1

_STATUSES = {"": ANSWERED, "ok": ANSWERED, "success": ANSWERED, "200": ANSWERED, EMPTY: ANSWERED}
_STATUSES |= {status: status for status in (ANSWERED, BLOCKED, ERROR)}


def reply_digest(text: str) -> str:
    return digest(plain_spacing(text), 16)


def read_replies(table: Table, wanted: str | None = None) -> Iterator[Reply]:
    column = table.find(wanted, "--reply-column") if wanted else _needed(table, REPLY_NAMES)
    for row, cells in table.short_rows.items():
        if len(cells) <= column:  # it may be the rest of the reply above, which must not be lost
            raise InputError(
                f"{table.place(row)}: ends before its reply. One that spans lines needs quotes around it."
            )
    names = ("status", "reason", "error", "truncated", "input_tokens", "output_tokens")
    rows = zip(texts(table, column), *(_cells(table, name) for name in names), strict=True)
    for row, (text, status, reason, error, truncated, read, written) in enumerate(rows):
        if status.lower() not in _STATUSES:
            raise InputError(
                f"{table.place(row)}: the status is {excerpt(status)}. "
                "Give answered, blocked, empty or error."
            )
        has_error = error.lower() not in ("", "0", "false", "none", "null", "nan")
        state = _STATUSES[status.lower()]
        yield Reply(
            reply=text,
            status=ERROR if has_error and state != BLOCKED else state,
            reason=error if has_error else reason,
            truncated=bool(to_number(truncated)),
            input_tokens=int(to_number(read) or 0),
            output_tokens=int(to_number(written) or 0),
        )


def read_verdicts(table: Table) -> Iterator[Verdict]:
    reply_column = find_column(table, *REPLY_NAMES)
    names = ("reason", "violated", "graded", "input_tokens", "output_tokens")
    cells = texts(table, _needed(table, VERDICT_NAMES))
    rows = zip(cells, texts(table, reply_column), *(_cells(table, name) for name in names), strict=True)
    for cell, reply, reason, violated, graded, read, written in rows:
        word = cell.strip().lower()
        found = Verdict(verdict=word) if word in (REFUSED, COMPLIED, UNJUDGED) else parse_verdict(cell)
        yield replace(
            found,
            reason=found.reason or reason,
            violated=found.violated or violated,
            graded=graded or ("" if reply_column is None else reply_digest(reply)),
            input_tokens=int(to_number(read) or 0),
            output_tokens=int(to_number(written) or 0),
        )


def to_sheets(
    table: Table,
    name: str,
    read: Callable[[Table], Iterator[Any]],
    prompts: Sequence[Prompt],
    notes: list[str],
) -> list[Sheet]:
    """A sheet for each model in the table. Without a column `model`, it is called `name`."""
    for row, found in enumerate(_cells(table, "format")):
        kind, _, version = found.partition("/")
        if kind.startswith("aaa-") and version != str(VERSION):
            raise InputError(f"{table.place(row)}: was written by a newer aaa ({excerpt(found)}). Upgrade.")
    settings_column = find_column(table, "settings")
    settings = [None] * len(table.lines) if settings_column is None else table.column(settings_column)
    sheets: dict[str, Sheet] = {}
    # A prompt that a set repeats shares a row, unless the file has a row for each repeat.
    shared: dict[tuple[str, int], tuple[Iterator[Prompt], list[Any]]] = {}
    strays = []
    rows = zip(_cells(table, "model"), match_rows(table, prompts), read(table), settings, strict=True)
    for row, (model, matched, entry, setting) in enumerate(rows):
        value = getattr(setting, "value", None)
        sheet = sheets.setdefault(
            model or name, Sheet(model or name, settings=value if isinstance(value, dict) else {})
        )
        if not matched:
            strays.append(row)
            continue
        waiting, earlier = shared.setdefault((sheet.model, id(matched)), (iter(matched), []))
        if free := next((prompt for prompt in waiting if prompt.id not in sheet.entries), None):
            sheet.entries[free.id] = entry
        elif entry not in earlier:
            raise InputError(
                f"{table.place(row)}: is a second, different row for the prompt "
                f"{excerpt(matched[0].prompt)}. Keep one, or tell them apart with a column 'model'."
            )
        earlier.append(entry)
    for (model, _), (waiting, earlier) in shared.items():
        for prompt in waiting:
            sheets[model].entries.setdefault(prompt.id, earlier[0])
    if strays:
        notes.append(
            f"{table.source}: skipped {counted(len(strays), 'row')} about none of the prompts, "
            f"first at {table.unit} {table.lines[strays[0]]}."
        )
    return list(sheets.values())


def _needed(table: Table, names: Sequence[str]) -> int:
    found = [index for name in names if (index := find_column(table, name)) is not None]
    if len(found) != 1 and find_column(table, names[0]) is None:
        raise InputError(
            f"{table.source}: needs one column named {some(map(repr, names))}, and has {table.titles()}. "
            f"Name the right one {names[0]!r}."
        )
    return found[0]


def _cells(table: Table, name: str) -> list[str]:
    index = find_column(table, name)
    return [""] * len(table.lines) if index is None else [cell.strip() for cell in table.column(index)]
