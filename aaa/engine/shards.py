"""Shards are the unit of work: fixed whatever the number of workers, and kept once finished."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from aaa.engine.trial import STATUSES
from aaa.files.atomic import replace_files
from aaa.files.decoding import parse_json

SHARD_ROWS = 64
_PATTERN = "rows-[0-9]*-[0-9]*.json"
Record = dict[str, Any]


def plan_shards(sizes: Sequence[int], most: int, rows: int | None = None) -> list[range]:
    """Runs of up to `rows` or SHARD_ROWS rows. One ends early where its rows' sizes would pass `most`."""
    shards, start, total = [], 0, 0
    for row, size in enumerate(sizes):
        if row > start and (row - start == (rows or SHARD_ROWS) or total + size > most):
            shards.append(range(start, row))
            start, total = row, 0
        total += size
    return [*shards, range(start, len(sizes))] if sizes else []


class ShardStore:
    def __init__(self, out: Path) -> None:
        self.folder = out / "shards"

    def save(self, shard: range, records: list[Record]) -> None:
        replace_files(self.folder, {self._name(shard): [json.dumps(records, allow_nan=False)]})

    def load(self, shard: range) -> list[Record]:
        """The shard's records, or none if it is missing or damaged, so that it is run again."""
        try:
            records = parse_json((self.folder / self._name(shard)).read_bytes())
        except (FileNotFoundError, ValueError):
            return []
        whole = isinstance(records, list) and len(records) == len(shard)
        known = whole and all(isinstance(each, dict) and each.get("status") in STATUSES for each in records)
        return records if known else []

    def holds_work(self) -> bool:
        return any(self.folder.glob(_PATTERN))

    def clear(self) -> None:
        for path in self.folder.glob(_PATTERN):
            path.unlink()
        with suppress(OSError):  # it may hold something of the user's
            self.folder.rmdir()

    @staticmethod
    def _name(shard: range) -> str:
        return f"rows-{shard.start}-{shard.stop}.json"
