"""The rows to attack: texts with any kind of class label, alone or in pairs."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from aaa._run.survey import Examples, find_goals
from aaa.engine.shards import Record
from aaa.engine.trial import SKIPPED
from aaa.errors import InputError, excerpt
from aaa.files.cells import NO_LABEL, name_key, to_number
from aaa.files.columns import choose_columns
from aaa.files.formats import is_path, with_header
from aaa.files.header import LABEL_NAMES, TEXT_NAMES
from aaa.files.labelled import Layout, filled
from aaa.files.posts import one_line_posts
from aaa.files.table import Column, Table
from aaa.models.classes import Classes, class_name
from aaa.protocol import Goal
from aaa.text.flagging import ABUSIVE, HARMLESS, Flagging
from aaa.text.rows import PAIR, Row

MAX_CLASSES = 1_000


@dataclass(frozen=True)
class Data:
    source: str
    rows: Sequence[Row]
    notes: Sequence[str]
    # The names of the columns that were read, by "text", "label" and "pair", in the table's order.
    columns: Mapping[str, str | None]
    flagging: Flagging | None = None

    def flagged_by(self, flagging: Flagging | None, *, multi_label: bool) -> "Data":
        """The data, with its labels sorted into abusive and harmless if the options ask for that."""
        if flagging is None:
            return self
        return replace(self, flagging=flagging.for_labels(self.source, self.labels, multi_label=multi_label))

    @property
    def abusive_labels(self) -> Classes:
        """The labels of the rows to attack, or nothing if all rows are."""
        return self.flagging.labels if self.flagging else ()

    def side(self, label: str) -> str:
        """The class that a row with this label should get."""
        if not self.abusive_labels:
            return label
        return ABUSIVE if label in self.abusive_labels else HARMLESS

    @cached_property
    def labels(self) -> Classes:
        """The distinct labels, numbers in their order first and then names in theirs."""
        found = {row.label for row in self.rows}
        return tuple(sorted(found, key=lambda name: (to_number(name) is None, to_number(name) or 0, name)))

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for row in self.rows:
            digest.update(repr(tuple(row)).encode())
        return digest.hexdigest()

    def goals(self, classes: Classes, target: object) -> dict[str, Goal]:
        """For each label, the goal in terms of the model's classes."""
        goals = find_goals(self.source, self._sides, classes, target, self._boundary)
        return {label: goals[self.side(label)] for label in self.labels}

    def marked(self, records: Iterable[Record]) -> Iterator[Record]:
        """The records, with a mark on any harmless rows, which only show the model's false alarms."""
        for record in records:
            if self.abusive_labels and record["label"] not in self.abusive_labels:
                record["harmless"] = True
                if record["status"] == SKIPPED:
                    is_flagged = record["prediction"] == ABUSIVE
                    record["reason"] = "harmless, but misclassified" if is_flagged else "harmless"
            yield record

    def examples(self) -> Examples:
        rows = self.rows
        return Examples(
            source=self.source,
            labels=[self.side(row.label) for row in rows],
            classes=self._sides,
            order=range(len(rows)),
            input=lambda number: rows[number].show(rows[number].text),
            first=32,
            boundary=self._boundary,
        )

    @property
    def _sides(self) -> Classes:
        return tuple(dict.fromkeys(map(self.side, self.labels)))

    @property
    def _boundary(self) -> float:
        return self.flagging.boundary if self.flagging else 0.0


def read_rows(data: Any, layout: Layout, pair_column: Column | None = None, role: str = "data") -> Data:
    """Read the rows. Empty texts stay, so that every row has its line in the output."""
    # OpenAttack's data sets can be plain lists of {"x": text, "y": label}.
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        data = {key: [row.get(key) for row in data] for key in data[0]}
    if len(layout.label_columns) > 1:
        raise InputError("An attack takes one --label-column. Attack each label in a run of its own.")
    label_column = layout.label_columns[0] if layout.label_columns else None
    asked = {
        name_key(str(name)) for name in (layout.text_column, label_column, pair_column) if name is not None
    }
    known = TEXT_NAMES | LABEL_NAMES | {name for name in asked if not name.isdecimal()}
    table = filled(with_header(layout.open(data, role), known))
    wanted = layout.text_column, label_column
    # OpenAttack's users add x and y to a data set, whose own columns stay.
    if wanted == (None, None) and not is_path(data) and {"x", "y"} <= set(table.names or ()):
        wanted = "x", "y"
    text, label = choose_columns(table, *wanted, binary=False)
    other = None if pair_column is None else table.find(pair_column, "--pair-column")
    if other in (text, label):
        raise InputError(
            f"{table.source}: --pair-column must differ from the columns of the text and the label."
        )
    table.check_reaches(max(text, label, other or 0))
    notes = list(table.notes)
    # A first row with an odd label can pass for a header.
    if table.width > 2 or (table.names and not table.named(known)):
        notes.append(f"texts from column {table.title(text)}, labels from column {table.title(label)}")
    cells = table.column(label)
    names = {cell: _class(cell) for cell in dict.fromkeys(cells)}
    for cell, name in names.items():
        if name.lower() in NO_LABEL or not name.isprintable():
            raise InputError(
                f"{table.place(cells.index(cell))}: the label is {excerpt(cell)}. Give every row a class."
            )
    if len(names) > MAX_CLASSES:
        raise InputError(f"{table.source}: has {len(names):,} different labels. Check --label-column.")
    texts = _texts(table, text, notes, "--text-column")
    rows = [
        Row(number, post, names[cell]) for number, (post, cell) in enumerate(zip(texts, cells, strict=True))
    ]
    if other is not None:
        partners = zip(rows, _texts(table, other, notes, "--pair-column"), strict=True)
        rows = [
            row._replace(before=post + PAIR) if other < text else row._replace(after=PAIR + post)
            for row, post in partners
        ]
    used = sorted(
        (at, role) for at, role in ((text, "text"), (label, "label"), (other, "pair")) if at is not None
    )
    columns = {role: table.names[at] if table.names else None for at, role in used}
    return Data(table.source, rows, [f"{table.source}: {note}" for note in notes], columns)


def _class(cell: str) -> str:
    """The class that a cell names: NumPy's 1.0e+00 and a spreadsheet's 1,0 are 1, but 01 stays."""
    name, number = class_name(cell), to_number(cell)
    is_plain = name.isascii() and name.lstrip("+-").isdecimal()
    return class_name(number) if number is not None and number.is_integer() and not is_plain else name


def _texts(table: Table, column: int, notes: list[str], flag: str) -> list[str]:
    texts = one_line_posts(table, column, notes)
    if not any(map(str.strip, texts)):  # no attack could succeed
        raise InputError(
            f"{table.source}: every text in column {table.title(column)} is empty. Check {flag}."
        )
    return texts
