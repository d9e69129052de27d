"""A run's folder: going on with unfinished work, but never mixing two runs.

Nothing in it changes before `begin`, so a mistake in the command costs nothing.
"""

import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

from aaa._run.checkup import SAME_BATCH, STEADY, Answered, differ
from aaa._run.outputs import Outputs
from aaa._version import VERSION
from aaa.engine.shards import ShardStore
from aaa.errors import InputError, some
from aaa.files.journal import Journal, open_journal
from aaa.files.text import PathLike

JOURNAL = "attack.journal", "aaa-attack-journal", 1
# The key of a journal's record that holds finished work, where no shard does.
WORK = "work"

# Another machine may finish the run, with another rounding.
_SAME_MODEL = 1e-3


class Saveable(Protocol):
    def save(self, folder: PathLike) -> None: ...


class Folder:
    def __init__(self, path: Path, journal: Journal, outputs: Outputs, *, saved: bool) -> None:
        self.path, self.journal, self.shards = path, journal, ShardStore(path)
        # Whether it is the user's, or only holds the work while it lasts.
        self.saved = saved
        # What an unfinished run with the same settings recorded.
        self.earlier: list[Any] = []
        self.warnings: list[str] = []
        # What the check-up found, in this run or in the one that it goes on with.
        self.fault = STEADY
        self._outputs = outputs
        # Whether the work goes at the end, so that a later run asks the model afresh. Answered rounds stay.
        self._clears_work = False
        # For a fresh start: the settings to record, and the files to discard.
        self._settings: Mapping[str, Any] | None = None
        self._discarded: Sequence[Path] = ()

    def resume(self, settings: Mapping[str, Any], *, force: bool, rounds: Sequence[Path] = ()) -> None:
        """Read the work that a run with these settings left, or refuse another's. `rounds` are its files."""
        settings = json.loads(json.dumps(settings))
        by_files = settings.get("rounds")
        self._clears_work = not by_files
        if force:
            self._settings, self._discarded = settings, rounds
            return
        records = list(self.journal.records())
        before = records.pop(0) if records else {}
        if before | {"aaa": VERSION} == settings:
            self.earlier = records
            if before.get("aaa") != VERSION and self.shards.holds_work():
                self.warnings.append(
                    f"Some rows were finished by aaa {before.get('aaa')}, whose attack may differ. "
                    "Run this again to have all from one release."
                )
            return
        # A round's file is read by its texts, so it can serve even if the journal is lost.
        if self._holds_work(records) or (rounds and not by_files):
            changed = some(key for key in settings | before if before.get(key) != settings.get(key))
            cause = (
                f"with other settings ({changed})" if before else f"whose {self.journal.path.name} is lost"
            )
            raise InputError(
                f"{self.path}: holds the work of a run {cause}. Choose another folder with --out, or pass "
                "--force once to discard it."
            )
        self._settings = settings

    def begin(self) -> None:
        """Set earlier results aside, and discard the work that this run does not go on with."""
        self._outputs.set_aside(self.path)
        if self._settings is not None:
            for path in self._discarded:
                path.unlink()
            self.shards.clear()
            self.journal.clear()
            self.journal.append(self._settings)
            self._settings = None

    def begin_with(self, stamp: Any, answers: Answered, fault: str) -> None:
        """Record the model and begin, or refuse to finish what another one began."""
        models = [record for record in self.earlier if "stamp" in record]
        begun = self._settings is None and self._holds_work(self.earlier)
        if models and begun:
            fault = fault or models[-1].get("fault", STEADY)
            has_changed = fault == STEADY and differ(models[-1]["answers"], answers, SAME_BATCH, _SAME_MODEL)
            if has_changed or models[-1]["stamp"] != stamp:
                raise InputError(
                    f"{self.path}: holds an unfinished run, and the model has changed since. "
                    "Pass --force to start again, or choose another folder with --out."
                )
        elif begun:
            self.warnings.append(
                f"{self.journal.path} was cut short, so the rows finished earlier may be another model's. "
                "If this one has changed since, run this again."
            )
        self.begin()
        self.journal.append({"stamp": stamp, "answers": answers, "fault": fault})
        self.fault = fault

    def finish(self, results: Saveable, *, has_errors: bool = False, parts: Iterable["Folder"] = ()) -> None:
        """Write the results, and clear up here and in the folders of their parts.

        With errors they are not complete, so the earlier results and the work so far stay.
        """
        if self.saved:
            results.save(self.path)
        if not has_errors:
            for folder in (self, *parts):
                folder._clear_up()

    def _clear_up(self) -> None:
        self._outputs.drop_earlier(self.path)
        if self._clears_work:
            self.journal.clear()
            self.shards.clear()

    def _holds_work(self, records: Sequence[Any]) -> bool:
        return self.shards.holds_work() or any("questions" in each or WORK in each for each in records)


@contextmanager
def open_folder(
    out: PathLike | None, outputs: Outputs, inputs: Iterable[Any], journal: tuple[str, str, int] = JOURNAL
) -> Iterator[Folder]:
    """Lock the folder `out`, or a temporary one. `journal` is a file's name, its format and its version."""
    name, kind, version = journal
    with ExitStack() as stack:
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        opened = stack.enter_context(open_journal(path / name, kind, version))
        outputs.check(path, inputs)
        yield Folder(path, opened, outputs, saved=out is not None)
