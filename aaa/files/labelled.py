"""The one reader for labelled posts."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple, TypedDict

from aaa.errors import InputError, counted, excerpt, some
from aaa.files.aligned import open_aligned, pair_up
from aaa.files.cells import name_key
from aaa.files.columns import choose_columns, choose_label_column, choose_text_column
from aaa.files.formats import open_source, with_header
from aaa.files.grid import QUOTING, Grid
from aaa.files.groups import read_groups
from aaa.files.header import LABEL_NAMES, TEXT_NAMES
from aaa.files.labels import label_key, tally, to_binary
from aaa.files.posts import one_line_posts
from aaa.files.table import Column, Table


class LayoutOptions(TypedDict, total=False):
    """Layout's fields, as keyword arguments."""

    text_column: Column | None
    label_column: Column | Sequence[Column] | None
    abusive_label: str | int | Sequence[str | int] | None
    label_threshold: float | None
    encoding: str
    quoting: str
    sheet: str | None


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user says about their files, where the files do not say it themselves."""

    text_column: Column | None = None
    # A column, or a list of them. With several, a post is abusive if it is so in any.
    label_column: Any = None
    abusive_label: str | int | Sequence[str | int] | None = None
    label_threshold: float | None = None
    encoding: str = "utf-8"
    quoting: str = "auto"
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.abusive and self.label_threshold is not None:
            raise InputError(
                "--abusive-label and --label-threshold both say what is abusive. Give one of them."
            )
        if self.label_threshold is not None and not math.isfinite(self.label_threshold):
            raise InputError(f"--label-threshold is {self.label_threshold}. Give a number.")
        if self.quoting not in QUOTING:
            raise InputError(f"--quoting is {self.quoting!r}. Give one of: {', '.join(QUOTING)}.")

    @property
    def label_columns(self) -> list[Column]:
        given = self.label_column
        if isinstance(given, str) or not isinstance(given, Iterable):
            return [] if given is None else [given]
        return list(given)

    @property
    def abusive(self) -> list[str]:
        return list(map(label_key, self.abusive_as_given))

    @property
    def abusive_as_given(self) -> list[str]:
        given = self.abusive_label
        if given is None:
            return []
        if isinstance(given, str) or not isinstance(given, Iterable):
            return [str(given)]
        return list(map(str, given))

    def open(self, data: Any, role: str) -> Table | Grid:
        return open_source(data, role, encoding=self.encoding, quoting=self.quoting, sheet=self.sheet)


@dataclass(frozen=True)
class Labelled:
    source: str
    posts: list[str]
    labels: list[int]
    # Each post's position among the input's data rows, from 0. Empty posts leave gaps.
    rows: list[int]
    notes: list[str] = field(default_factory=list)
    # How often each label occurs as written, and the other names that the source has for them.
    classes: Counter[str] = field(default_factory=Counter)
    aliases: frozenset[str] = frozenset()
    # Each post's group, if a column was named for that. Its classes, with tabs between, if several are
    # abusive. A blank is none.
    groups: Sequence[str] = ()
    abusive_classes: Sequence[str] = ()

    def take(self, indexes: Sequence[int], source: str) -> "Labelled":
        def taken(column: Sequence[Any]) -> list[Any]:
            return [column[index] for index in indexes] if column else []

        columns = ("posts", "labels", "rows", "groups", "abusive_classes")
        kept: dict[str, Any] = {name: taken(getattr(self, name)) for name in columns}
        return replace(self, source=source, notes=[], **kept)


class _Labels(NamedTuple):
    binary: list[int]
    classes: Counter[str]
    aliases: frozenset[str]
    abusive_classes: list[str]
    notes: list[str]


def read_labelled(
    data: Any, layout: Layout, *, labels: Any = None, role: str = "data", group_column: Column | None = None
) -> Labelled:
    """Posts and 0/1 labels from a path or a table in memory. `labels` is a separate, line-aligned source."""
    wanted = layout.label_columns
    first = wanted[0] if wanted else None
    named = (layout.text_column, group_column, *wanted)
    asked = {name_key(str(column)) for column in named if column is not None}
    asked = {name for name in asked if not name.isdecimal()}
    if labels is None:
        posts_table = filled(with_header(layout.open(data, role), TEXT_NAMES | LABEL_NAMES | asked))
        labels_table = posts_table
    else:
        posts_table = _aligned(data, role, TEXT_NAMES | asked, layout, layout.text_column, group_column)
        labels_table = _aligned(labels, f"{role} labels", LABEL_NAMES | asked, layout, *wanted)
    group = None if group_column is None else posts_table.find(group_column, "--group-column")
    others = [labels_table.find(column, "--label-column") for column in wanted[1:]]
    if labels is None:
        as_given = not layout.abusive and layout.label_threshold is None
        text, label = choose_columns(posts_table, layout.text_column, first, binary=as_given, taken=group)
        posts_table.check_reaches(max(text, label, *others))
        paired = posts_table
    else:
        text, label = (
            choose_text_column(posts_table, layout.text_column),
            choose_label_column(labels_table, first),
        )
        paired, _ = pair_up(posts_table, text, labels_table, label)
    if group == text:
        raise InputError(
            f"{posts_table.source}: the --group-column {posts_table.title(text)} holds the posts. Choose the "
            "column that names their groups."
        )
    columns, notes = list(dict.fromkeys([label, *others])), list(posts_table.notes)
    if posts_table.names or posts_table.width > 2 or text:
        titles = some(map(labels_table.title, columns))
        notes.append(f"posts from column {posts_table.title(text)}, labels from column {titles}")
    rows, posts = _clean(paired, text, notes)
    if len(columns) > 1:
        found = _any_of(labels_table, columns, rows, layout)
    else:
        found = _binary(labels_table, label, rows, layout)
    return Labelled(
        posts_table.source,
        posts,
        found.binary,
        rows,
        notes + found.notes,
        found.classes,
        found.aliases,
        [] if group is None else read_groups(posts_table, group, rows),
        found.abusive_classes,
    )


def _binary(table: Table, column: int, rows: Sequence[int], layout: Layout) -> _Labels:
    cells, abusive, aliases = _named_classes(table, column, layout.abusive)
    cells = [cells[row] for row in rows]
    binary, classes = to_binary(
        cells, lambda index: table.place(rows[index]), abusive=abusive, threshold=layout.label_threshold
    )
    notes, merged = [], []
    if abusive:
        sides = [
            Counter({k: n for k, n in classes.items() if (k in abusive) == side}) for side in (True, False)
        ]
        notes.append(
            f"abusive: {tally(sides[0], 20) or 'none'}; not abusive: {tally(sides[1], 20) or 'none'}"
        )
    elif layout.label_threshold is not None:
        notes.append(
            f"abusive: {counted(sum(binary), 'post')} with a label of {layout.label_threshold:g} or more"
        )
    if len(set(abusive)) > 1:
        keys = {cell: label_key(cell) for cell in set(cells)}
        merged = [keys[cell] if flag else "" for cell, flag in zip(cells, binary, strict=True)]
    return _Labels(binary, classes, aliases, merged, notes)


def _any_of(table: Table, columns: Sequence[int], rows: Sequence[int], layout: Layout) -> _Labels:
    """The same for a column for each label. A post is abusive if it is so in any."""
    read = {}
    for column in columns:
        name = " ".join(table.names[column].split()) if table.names else ""
        read[name if name and name not in read else str(column + 1)] = _binary(table, column, rows, layout)
    flags = zip(*(each.binary for each in read.values()), strict=True)
    names = ["\t".join(compress(read, own)) for own in flags]
    counts = some((f"{excerpt(name, 30)} ({sum(each.binary):,})" for name, each in read.items()), 20)
    return _Labels(
        [int(bool(own)) for own in names],
        sum((each.classes for each in read.values()), Counter[str]()),
        frozenset().union(*(each.aliases for each in read.values())),
        names,
        [f"abusive: the posts that are so in any of {counts}"],
    )


def check_abusive_labels(layout: Layout, *sets: Labelled) -> None:
    """Refuse an --abusive-label that no row has, as a misspelt one would make a class non-abusive."""
    classes = sum((data.classes for data in sets), Counter[str]())
    for typed, key in zip(layout.abusive_as_given, layout.abusive, strict=True):
        if key not in classes and not any(key in data.aliases for data in sets):
            raise InputError(
                f"{sets[0].source}: no row has the --abusive-label {excerpt(typed)}. "
                f"The labels are {tally(classes)}. Give the flag once for each abusive class."
            )


def tsv_lines(posts: Iterable[str], labels: Iterable[int]) -> Iterable[str]:
    return (f"{post}\t{label}\n" for post, label in zip(posts, labels, strict=True))


def tsv_sha256(posts: Sequence[str], labels: Sequence[int]) -> str:
    """The SHA-256 of these rows as a plain TSV file."""
    digest = hashlib.sha256()
    for start in range(0, len(posts), 10_000):
        digest.update(
            "".join(tsv_lines(posts[start : start + 10_000], labels[start : start + 10_000])).encode()
        )
    return digest.hexdigest()


def _aligned(data: Any, role: str, known: frozenset[str], layout: Layout, *columns: Column | None) -> Table:
    return filled(
        open_aligned(
            data,
            role,
            known,
            layout.open,
            encoding=layout.encoding,
            quoting=layout.quoting,
            has_columns=any(column not in (None, 1, "1") for column in columns),
        )
    )


def filled(table: Table) -> Table:
    if not table.lines or not table.width:
        raise InputError(f"{table.source}: has no rows of data. It needs a row for each post.")
    return table


def _clean(table: Table, column: int, notes: list[str]) -> tuple[list[int], list[str]]:
    """The posts that are not empty, and their row indexes."""
    rows, posts, empty = [], [], []
    for row, post in enumerate(one_line_posts(table, column, notes)):
        if post := post.lstrip():
            rows.append(row)
            posts.append(post)
        else:
            empty.append(row)
    if not posts:
        raise InputError(
            f"{table.source}: every post in column {table.title(column)} is empty. Check --text-column."
        )
    if empty:
        notes.append(
            f"dropped {counted(len(empty), 'empty post')}, first at {table.unit} {table.lines[empty[0]]}"
        )
    return rows, posts


def _named_classes(
    table: Table, column: int, abusive: list[str]
) -> tuple[list[str], list[str], frozenset[str]]:
    """Use a Dataset's own class names, since its class 1 need not be the abusive one."""
    cells = table.column(column)
    if column not in table.class_names:
        return cells, abusive, frozenset()
    names = {str(number): label_key(name) for number, name in enumerate(table.class_names[column])}
    wanted = [key if key in names.values() else names.get(key, key) for key in abusive]
    return [names.get(cell, "") for cell in cells], wanted, frozenset(names)
