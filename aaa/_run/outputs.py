"""A run's result files. Old ones stay until new ones are complete, but never where they look current."""

import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aaa.errors import InputError
from aaa.files.atomic import writing
from aaa.files.formats import is_path
from aaa.files.locking import held
from aaa.files.text import PathLike
from aaa.report.attacks import ROWS
from aaa.report.saving import EARLIER, RESULT_FILES, check_results, in_the_way

# It is written last, so it marks a whole set.
_LAST = RESULT_FILES[-1]


@dataclass(frozen=True)
class Outputs:
    """What one kind of run writes, beside the three files that all do."""

    format: str
    # A file with a line for each row, and a pattern for how it starts.
    lines: str = ROWS
    start: bytes = rb'\{"row": \d+, "status": '
    # Other files and folders, and a function that refuses any of them that is the user's own.
    others: tuple[str, ...] = ()
    check_others: Callable[[Path], None] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.others, self.lines, *RESULT_FILES)

    def check(self, folder: Path, inputs: Iterable[Any] = ()) -> None:
        """Refuse a folder in which writing would destroy an input, or anything but such results."""
        given = [Path(each).resolve() for each in inputs if is_path(each)]
        for each in (folder, folder / EARLIER):
            for name in self.names:
                if any(path.is_relative_to((each / name).resolve()) for path in given):
                    raise InputError(
                        f"{each / name}: would be overwritten. Choose another folder with --out."
                    )
            if (path := each / self.lines).is_file():
                with path.open("rb") as file:
                    if not re.match(self.start, file.read(50)):
                        raise in_the_way(path)
            check_results(each, self.format)
            if self.check_others:
                self.check_others(each)

    def set_aside(self, folder: Path) -> None:
        """Move a whole set of results to EARLIER. If one is there already, these are of an unfinished run."""
        with writing(folder):
            if (folder / _LAST).exists() and not has_earlier(folder):
                self._remove(folder / EARLIER)
                (folder / EARLIER).mkdir(exist_ok=True)
                for name in self.names:
                    if (folder / name).exists():
                        (folder / name).replace(folder / EARLIER / name)
            self._remove(folder)

    def drop_earlier(self, folder: Path) -> None:
        self._remove(folder / EARLIER)
        with suppress(OSError):  # it may hold something of the user's
            (folder / EARLIER).rmdir()

    @contextmanager
    def replacing(self, folder: PathLike) -> Iterator[Path]:
        """The folder, ready for a new set of results. The old set goes once the new one is written."""
        path = Path(folder)
        with held(path):
            self.check(path)
            awaits_a_run = has_earlier(path)
            self.set_aside(path)
            yield path
            if not awaits_a_run:
                self.drop_earlier(path)

    def _remove(self, folder: Path) -> None:
        for name in reversed(self.names):
            if name in self.others and (folder / name).is_dir():
                shutil.rmtree(folder / name)
            elif (folder / name).is_file():
                (folder / name).unlink()


def has_earlier(folder: Path) -> bool:
    return (folder / EARLIER / _LAST).exists()
