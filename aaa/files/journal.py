"""A file that only grows, so that a killed run loses at most the record that it was writing."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from aaa.errors import InputError
from aaa.files.atomic import writing
from aaa.files.decoding import parse_json
from aaa.files.locking import held

_CHECKSUM = "crc32"


class Journal:
    """JSON Lines. The first line gives the format and its version.

    Each line carries a checksum, as a changed answer would pass for the model's. Older ones have none.
    """

    def __init__(self, path: Path, file: BinaryIO, kind: str, version: int) -> None:
        self.path, self._file, self._header = path, file, {"format": kind, "version": version}

    def records(self) -> Iterator[Any]:
        """Each record but a last one that was cut short, which is discarded. Read all before appending."""
        self._file.seek(0)
        whole, checked = 0, False
        for number, line in enumerate(self._file, 1):
            if not line.endswith(b"\n"):
                break
            try:
                record = parse_json(line)
            except ValueError:
                record = None
            checked = checked or (isinstance(record, dict) and _CHECKSUM in record)
            if not isinstance(record, dict) or (checked and record.pop(_CHECKSUM, None) != _checksum(record)):
                raise InputError(
                    f"{self.path}, line {number}: is damaged. Delete that line and those after it to keep "
                    "the rest, or pass --force to start again."
                )
            if number > 1:
                yield record
            elif record != self._header:
                raise InputError(
                    f"{self.path}: was written by another program or a newer aaa. Upgrade, or pass --force."
                )
            whole += len(line)
        self._file.truncate(whole)

    def append(self, record: Mapping[str, Any]) -> None:
        records = [record] if self._file.seek(0, os.SEEK_END) else [self._header, record]
        lines = (json.dumps({**each, _CHECKSUM: _checksum(each)}, allow_nan=False) + "\n" for each in records)
        with writing(self.path.parent):
            self._file.write("".join(lines).encode())
            self._file.flush()

    def clear(self) -> None:
        self._file.truncate(0)


def _checksum(record: Mapping[str, Any]) -> int:
    return zlib.crc32(json.dumps(record).encode())


@contextmanager
def open_journal(path: Path, kind: str, version: int) -> Iterator[Journal]:
    """Open a journal and lock its folder against other runs. A journal that is left empty is removed."""
    with held(path.parent):
        with writing(path.parent):
            file = path.open("a+b")
        try:
            yield Journal(path, file, kind, version)
        finally:
            with suppress(OSError):  # closing tries again a write that has failed and been reported
                file.close()
            if path.exists() and not path.stat().st_size:
                path.unlink()
