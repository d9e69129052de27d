"""A column that puts each row in one group, or in none."""

from collections import Counter
from collections.abc import Sequence

from aaa.errors import InputError
from aaa.files.labels import label_key, tally
from aaa.files.table import Table

MAX_GROUPS, MAX_NAME = 100, 100


def read_groups(table: Table, column: int, rows: Sequence[int]) -> list[str]:
    """These rows' groups. Names that differ only in case or spacing are one group, and a blank is none."""
    cells = table.column(column)
    names = [" ".join(cells[row].split()) for row in rows]
    counts = Counter(filter(None, names))
    where = f"{table.source}: the --group-column {table.title(column)}"
    if not counts:
        raise InputError(f"{where} is empty. Choose the column that names each post's group.")
    usual: dict[str, str] = {}
    spelling = {"": ""}
    for name, _ in counts.most_common():
        if len(name) > MAX_NAME or len(usual) > MAX_GROUPS:
            break
        spelling[name] = usual.setdefault(label_key(name), name)
    if len(spelling) <= len(counts) or len(usual) > MAX_GROUPS:
        raise InputError(
            f"{where} has {len(counts):,} different values ({tally(counts, 3)}). Choose a column with "
            f"at most {MAX_GROUPS} groups, whose names have at most {MAX_NAME} characters."
        )
    return [spelling[name] for name in names]
