"""A run's folders: one for a single attack, or one for each of several and their comparison above them."""

import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from aaa._version import VERSION
from aaa.engine.resume import JOURNAL, JOURNAL_FORMAT, ROWS, check_rows_file, resume, write_rows
from aaa.engine.shards import Record, ShardStore, Workers
from aaa.engine.trial import ERROR
from aaa.errors import some
from aaa.files.journal import Journal, open_journal
from aaa.models.options import ModelOptions
from aaa.report.attacks import signature
from aaa.report.saving import remove_results
from aaa.text import combined
from aaa.text.combined import CombinedResults
from aaa.text.data_rows import Data
from aaa.text.job import Job
from aaa.text.live import LiveRun
from aaa.text.results import FORMAT, AttackResults, Tally
from aaa.text.round_file import round_files
from aaa.text.rounds import RoundsRun
from aaa.text.victim import Victim


def enter_folder(stack: ExitStack, folder: Path, data: Any) -> Journal:
    """Lock the folder. A failed run must leave nothing in it that looks current."""
    journal = stack.enter_context(open_journal(folder / JOURNAL, *JOURNAL_FORMAT))
    check_rows_file(folder, data)
    remove_results(folder, FORMAT)
    (folder / ROWS).unlink(missing_ok=True)
    return journal


def _leftovers(folder: Path, current: Container[str] = ()) -> list[str]:
    """Other attacks' results are finished work, so they stay. They must not pass for this run's."""
    names = [path.parent.name for path in sorted(folder.glob(f"*/{ROWS}")) if path.parent.name not in current]
    return [f"The folders {some(names)} in {folder} are from earlier runs, and not in these results."] * bool(
        names
    )


@dataclass(frozen=True, kw_only=True)
class Run:
    data: Data
    train: Data | None
    # None, for file rounds.
    victim: Victim | None
    calling: ModelOptions
    workers: Workers
    target: object
    limit: int | None
    force: bool
    # Whether the folders are the user's, or only hold the work while it lasts.
    saved: bool
    started: float
    notes: Sequence[str]
    progress: Callable[[int, int], None]

    def single(self, job: Job, folder: Path, journal: Journal) -> AttackResults:
        results = self._attack(job, folder, journal, self.started, self.progress)
        self._finish(results, {folder: journal})
        return results

    def several(self, jobs: Sequence[Job], folder: Path, source: Any) -> CombinedResults:
        assert self.victim
        found = self._live(jobs[0], self.progress).survey(self.victim)
        for job in jobs:
            self._live(job, self.progress).check(found)
        with ExitStack() as stack:
            journals = {folder / job.name: enter_folder(stack, folder / job.name, source) for job in jobs}
            attacks = {}
            for number, (job, (own, journal)) in enumerate(zip(jobs, journals.items(), strict=True)):

                def progress(done: int, rows: int, before: int = number) -> None:
                    self.progress(before * rows + done, len(jobs) * rows)

                attacks[job.name] = self._attack(job, own, journal, time.perf_counter(), progress)
            settings = self._settings(jobs[0]) | {"attack": ",".join(attacks), "substitutes": None}
            notes = {note: None for each in attacks.values() for note in each.notes}
            results = CombinedResults(
                attack=combined.ANY,
                summary=combined.SUMMARY,
                budget=sum(job.budget for job in jobs),
                attacks=attacks,
                notes=[*notes, *_leftovers(folder, attacks)],
                cautions=(),
                **self._counted(jobs[0], folder, combined.merged(attacks), settings, self.started),
            )
            if self.saved:
                results.save_report(folder)
            self._finish(results, journals)
            return results

    def _attack(
        self, job: Job, folder: Path, journal: Journal, started: float, progress: Callable[[int, int], None]
    ) -> AttackResults:
        settings, calling = self._settings(job), asdict(self.calling)
        reading = {key: calling[key] for key in ("outputs", "classes", "max_length", "tokenizer")}
        reading["metrics"] = [name for name, _ in job.metrics]
        # Round files can be read and measured again with other flags, but finished shards cannot.
        route = settings | {"rounds": not self.victim} | (reading if self.victim else {})
        if not self.victim:
            route.pop("gates", None)
        notes, cautions = [*self.notes, *_leftovers(folder)], list[str]()
        earlier = resume(folder, journal, route, cautions, force=self.force, rounds=round_files(folder))
        run = (
            self._live(job, progress)
            if self.victim
            else RoundsRun(self.data, job, self.calling, self.target, self.limit, progress)
        )
        records = run.run(folder, journal, earlier, notes, cautions)
        results = AttackResults(
            attack=job.name,
            summary=job.attack.summary,
            budget=job.budget,
            notes=notes,
            cautions=cautions,
            **self._counted(job, folder, records, settings, started),
        )
        if self.saved:
            results.save_report(folder)
        return results

    def _live(self, job: Job, progress: Callable[[int, int], None]) -> LiveRun:
        assert self.victim
        return LiveRun(
            self.data, job, self.victim, self.target, self.limit, self.workers, progress, self.train
        )

    def _counted(
        self, job: Job, folder: Path, records: Iterable[Record], settings: Mapping[str, Any], started: float
    ) -> dict[str, Any]:
        """Store the records, and give what all results say of them."""
        tally = Tally()
        if self.saved:
            write_rows(folder, tally.count(records))
        return {
            "source": folder / ROWS if self.saved else list(tally.count(records)),
            "tally": tally,
            "targeted": self.target is not None,
            "signature": signature(settings),
            "gates": [str(gate) for gate in job.gates if gate.limit is not None],
            "column_names": self.data.columns,
            "seconds": time.perf_counter() - started,
        }

    def _settings(self, job: Job) -> dict[str, Any]:
        """All that the outcomes depend on, but for the model."""
        settings = {"aaa": VERSION, "attack": job.name, "data": self.data.sha256[:8]} | job.settings()
        settings |= {"target": None if self.target is None else str(self.target), "limit": self.limit}
        if job.rules:
            settings["rules"] = sha256(repr(job.rules).encode()).hexdigest()[:8]
        elif job.attack.learning and self.train:
            settings["train"] = self.train.sha256[:8]
        return settings

    def _finish(self, results: AttackResults, journals: Mapping[Path, Journal]) -> None:
        """A later run must ask the model afresh. Answered rounds are the user's work, and stay."""
        if self.victim and not any(part.statuses[ERROR] for part in results.compared):
            for folder, journal in journals.items():
                journal.clear()
                ShardStore(folder).clear()
