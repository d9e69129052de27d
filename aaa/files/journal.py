"""A file that only grows, so that a killed run loses at most the record that it was writing."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from aaa.errors import InputError
from aaa.files.atomic import writing
from aaa.files.locking import held


class Journal:
    """JSON Lines. The first line gives the format and its version."""

    def __init__(self, path: Path, file: BinaryIO, kind: str, version: int) -> None:
        self.path, self._file, self._header = path, file, {"format": kind, "version": version}

    def records(self) -> Iterator[Any]:
        """Read them all before appending. A last line that was cut short is discarded."""
        self._file.seek(0)
        whole = 0
        for number, line in enumerate(self._file, 1):
            if not line.endswith(b"\n"):
                break
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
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

    def append(self, record: object) -> None:
        records = [record] if self._file.seek(0, os.SEEK_END) else [self._header, record]
        with writing(self.path.parent):
            self._file.write("".join(json.dumps(each, allow_nan=False) + "\n" for each in records).encode())
            self._file.flush()

    def clear(self) -> None:
        self._file.truncate(0)


@contextmanager
def open_journal(path: Path, kind: str, version: int) -> Iterator[Journal]:
    """No other run can use its folder meanwhile. If it is left empty, it is removed."""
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
