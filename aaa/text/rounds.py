"""Attacking a model that only ever answers files."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from heapq import nlargest
from pathlib import Path
from typing import Any

from aaa.engine.lockstep import Caches
from aaa.engine.replay import replay, rounds_left
from aaa.engine.resume import write_rows
from aaa.engine.shards import SHARD_ROWS, Record
from aaa.engine.trial import Answer
from aaa.errors import AaaError, InputError, counted
from aaa.files import limits
from aaa.files.atomic import replace_files
from aaa.files.journal import Journal
from aaa.files.posts import BREAK
from aaa.files.text import file_sha256
from aaa.models.backend import Backend
from aaa.models.classes import Classes
from aaa.models.options import ModelOptions
from aaa.models.scorer import Scorer
from aaa.protocol import Goal
from aaa.report.attacks import Tally, provenance
from aaa.text.data_rows import Data
from aaa.text.job import Job
from aaa.text.learning import for_labels
from aaa.text.ready import make_ready
from aaa.text.round_file import Cells, how_to_answer, read_round, round_lines, round_name
from aaa.text.rows import PAIR, Row
from aaa.text.victim import to_answers

MAX_ROUNDS = 100
# With --limit, rows are asked about as if only this share would prove to be classified correctly.
_LIKELY_CORRECT = 0.7


class Waiting(AaaError):
    """The attack needs the answers to a file."""

    exit_code = 3

    def __init__(
        self, path: Path, lines: int, rounds: int | None, form: str, warnings: Sequence[str] = ()
    ) -> None:
        self.path, self.lines, self.rounds, self.warnings = path, lines, rounds, warnings
        outlook = (
            " If those lines are gone from the file, delete it to get it afresh: the answers so far are kept."
            if rounds is None
            else f" The hardest rows may take roughly {counted(rounds, 'round')}, this one included."
        )
        super().__init__(
            f"Waiting for answers to {counted(lines, 'line')} of {path}. To each line, append {form}. "
            f"Then run the same command again.{outlook}"
        )


@dataclass(frozen=True)
class RoundsRun:
    data: Data
    job: Job
    options: ModelOptions
    target: object
    limit: int | None
    progress: Callable[[int, int], None]

    @property
    def classes(self) -> Classes:
        if len(classes := self.options.classes or self.data.labels) < 2:
            raise InputError(
                f"{self.data.source}: has one label only. Name all the model's classes with --classes."
            )
        return classes

    def run(
        self, folder: Path, journal: Journal, earlier: list[Any], notes: list[str], warnings: list[str]
    ) -> Iterator[Record]:
        """The rows' records, or else Waiting, once the next round's file is written."""
        if self.job.attack.learning and not self.job.rules:
            raise InputError(
                f"{self.job.name} can learn only from a live model. With --rounds, give it --rules FILE."
            )
        if self.job.needs == "gradients":
            raise InputError(
                f"{self.job.name} needs gradients, which files do not give. See `aaa list` for others."
            )
        # --classes may come late, once the answers have shown the need. It then holds for later runs.
        named = next((tuple(record["classes"]) for record in reversed(earlier) if "classes" in record), ())
        if named and not self.options.classes:
            again = replace(self, options=replace(self.options, classes=named))
            return again.run(folder, journal, earlier, notes, warnings)
        goals, noted, warned = self.data.goals(self.classes, self.target), len(notes), len(warnings)
        ready = make_ready(for_labels(self.job, self.data, self.classes, self.target, warnings))
        if self.options.classes != named:
            journal.append({"classes": self.options.classes})
        asked = [record["questions"] for record in earlier if "questions" in record]
        known = self._read_answers(folder, journal, earlier, asked, notes)
        caches: Caches = defaultdict(dict)
        for record in earlier:
            if "helper" in record:
                caches[record["helper"]].update(
                    (_hashable(item), answer) for item, answer in record["answers"]
                )
        kept = {name: len(cache) for name, cache in caches.items()}
        setting = self.job.budget, known, len(self.classes), ready.helpers, caches

        rows, records, waiting = self._within_limit(goals, known), [], []
        questions: dict[Any, str] = {}
        for start in range(0, len(rows), SHARD_ROWS):
            self.progress(start, len(rows))
            shard = rows[start : start + SHARD_ROWS]
            cases = [ready.case(row, goals[row.label]) for row in shard]
            replayed = replay(cases, *setting)
            records += ready.records(shard, [outcome for outcome, _ in replayed], self.classes)
            for row, case, (_, needed) in zip(shard, cases, replayed, strict=True):
                questions.update((text, row.label) for text in needed if text not in questions)
                waiting += [(len(needed), case)] * bool(needed)
            if len(questions) > limits.MAX_ROWS:
                raise InputError(
                    f"A round would have over {limits.MAX_ROWS:,} lines. Lower --limit or --budget."
                )
        self.progress(len(rows), len(rows))
        for name, cache in caches.items():
            if new := list(cache.items())[kept.get(name, 0) :]:
                journal.append({"helper": name, "answers": new})
        if not questions:
            notes.insert(noted, provenance("the one that answered the rounds", self.data.source))
            notes.append(f"It took {counted(len(asked), 'round')}, with {counted(len(known), 'answer')}.")
            return iter(records)

        hardest = [case for _, case in nlargest(5, waiting, key=lambda each: (each[0], len(each[1].input)))]
        rounds = rounds_left(hardest, *setting, MAX_ROUNDS)
        if rounds == MAX_ROUNDS and not asked:
            raise InputError(
                f"{self.job.name} could need {MAX_ROUNDS} rounds or more on these texts. "
                "Choose pwws or deepwordbug, which need about two, or lower --budget."
            )
        if any(
            BREAK.search(text.replace(PAIR, "", bool(rows[0].before or rows[0].after))) for text in questions
        ):
            raise InputError(
                f"{self.job.name} puts tabs or line breaks into texts, which a round's file cannot hold."
            )
        lines, path = list(questions.items()), folder / round_name(len(asked) + 1)
        if path.exists():  # the journal has lost this round, and the file may hold its answers
            read_round(path, lines, self.classes, self.job.needs)
            journal.append({"questions": lines})
            del notes[noted:], warnings[warned:]
            return self.run(folder, journal, list(journal.records())[1:], notes, warnings)
        journal.append({"questions": lines})
        replace_files(folder, {path.name: round_lines(lines)})
        tally = Tally()
        write_rows(folder, tally.count(records))
        # Each round costs the user work, so a misread answer must show before the last.
        raise Waiting(path, len(lines), rounds, self._form(), list(tally.doubts()))

    def _form(self) -> str:
        return how_to_answer(self.classes, self.job.needs)

    def _read_answers(
        self, folder: Path, journal: Journal, earlier: list[Any], asked: list[Any], notes: list[str]
    ) -> dict[Hashable, Answer]:
        """Every round's answers. A changed file is read again, so that a mistake can be put right."""
        kept = {record["round"]: record for record in earlier if "round" in record}
        known: dict[Hashable, Answer] = {}
        options, description = replace(self.options, classes=self.classes, batch_size=limits.MAX_ROWS), ""
        for number, questions in enumerate(asked, 1):
            path, record = folder / round_name(number), kept.get(number, {"sha256": None, "cells": {}})
            if not path.exists() and len(record["cells"]) < len(questions):
                replace_files(folder, {path.name: round_lines(questions)})
            cells: dict[str, Cells] = record["cells"]
            sha256 = file_sha256(path) if path.exists() else record["sha256"]
            if sha256 != record["sha256"]:
                cells = cells | read_round(path, questions, self.classes, self.job.needs)
            if cells:
                scorer = Scorer(str(path), Backend(partial(_look_up, cells)), options)
                answers = to_answers(scorer(list(cells)), str(path))
                if self.job.needs == "scores" and answers[0][1] is None:
                    raise InputError(
                        f"{path}: holds labels, but {self.job.name} needs scores. Append {self._form()}."
                    )
                known.update(zip(cells, answers, strict=True))
                options, description = scorer.settled, scorer.description or ""
            if cells != record["cells"]:
                journal.append({"round": number, "sha256": sha256, "cells": cells})
            if len(cells) < len(questions):
                raise Waiting(path, len(questions) - len(cells), None, self._form())
        notes += [description] * bool(description)
        return known

    def _within_limit(self, goals: Mapping[str, Goal], known: Mapping[Hashable, Answer]) -> Sequence[Row]:
        found = 0.0
        for row in self.data.rows if self.limit is not None else ():
            answer, goal = known.get(row.show(row.text)), goals[row.label]
            if goal.gold != goal.target:
                found += _LIKELY_CORRECT if answer is None else answer[0] == goal.gold
            if found >= (self.limit or 0):
                return self.data.rows[: row.number + 1]
        return self.data.rows


def _look_up(cells: Mapping[str, Cells], texts: list[str]) -> list[object]:
    found = map(cells.__getitem__, texts)
    return [answer[0] if isinstance(answer, list) and len(answer) == 1 else answer for answer in found]


def _hashable(item: Any) -> Hashable:
    return tuple(map(_hashable, item)) if isinstance(item, list) else item
