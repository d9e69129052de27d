"""A result's own copy of its rows, since a later run may replace its file."""

import json
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

Record = dict[str, Any]

_ROWS_AT_ONCE = 200


def json_lines(records: Iterable[Record]) -> Iterator[str]:
    return (json.dumps(record, allow_nan=False) + "\n" for record in records)


class PackedRows:
    """Compressed, they take a small part of the memory that the texts under attack do."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._packs = []
        lines = json_lines(records)
        while text := "".join(islice(lines, _ROWS_AT_ONCE)):
            self._packs.append(zlib.compress(text.encode(), 1))

    def lines(self) -> Iterator[str]:
        for pack in self._packs:
            yield from zlib.decompress(pack).decode().splitlines(keepends=True)
