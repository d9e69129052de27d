"""Attacking a model that can be called: in shards, on any workers, with resume."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aaa.engine.limit import rows_needed
from aaa.engine.resume import alike, check_same_model, run_shards
from aaa.engine.shards import Record, ShardStore, Workers, plan_shards
from aaa.errors import InputError, some
from aaa.files.journal import Journal
from aaa.models.classes import listed
from aaa.models.stamp import stamp
from aaa.protocol import GRADIENT
from aaa.report.attacks import provenance
from aaa.text import rule_file
from aaa.text.data_rows import Data
from aaa.text.document import Rule
from aaa.text.job import SHARD_CHARACTERS, Job
from aaa.text.learning import for_labels, training_sets
from aaa.text.ready import FROM_THE_MODEL
from aaa.text.victim import Survey, Victim, attack_rows, learn_from, prepare, survey

_FIRST_ROWS = 32


@dataclass(frozen=True)
class LiveRun:
    data: Data
    job: Job
    victim: Victim
    target: object
    limit: int | None
    workers: Workers
    progress: Callable[[int, int], None]
    train: Data | None = None

    def survey(self, victim: Victim, rows: slice = slice(0, _FIRST_ROWS)) -> Survey:
        texts = [row.show(row.text) for row in self.data.rows[rows]]
        found: Survey = self.workers.call(survey, victim, texts, rows.start > 0)
        return found

    def check(self, found: Survey) -> None:
        """Refuse a model that does not give what the attack needs, or a helper that cannot be loaded."""
        job = self.job
        if job.needs == "gradients":
            wanted = {GRADIENT, *job.attack.models}.intersection(FROM_THE_MODEL)
            if not wanted.issubset(found.gradients):
                lacks = "has no get_embedding" if found.gradients else "gives none"
                raise InputError(
                    f"{job.name} needs gradients, but {found.name} {lacks}. Give an hf: "
                    "model, or an object with get_grad and get_embedding, or choose an attack that needs "
                    "less: see `aaa list`."
                )
        if job.needs in ("scores", "gradients") and not any(answer and answer[1] for answer in found.answers):
            raise InputError(
                f"{job.name} needs scores, but {found.name} gives only labels. "
                "Have it give probabilities or logits, or choose an attack that needs only labels: "
                "see `aaa list`."
            )
        for_labels(job, self.data, found.classes, self.target, [])
        self.workers.call(prepare, replace(self.victim, options=found.settled), job)

    def run(
        self, folder: Path, journal: Journal, earlier: list[Any], notes: list[str], warnings: list[str]
    ) -> Iterator[Record]:
        """Attack every row that an earlier run has not finished. The records are then read back in order."""
        found = self.survey(self.victim)
        notes += [provenance(found.name, self.data.source), found.description]
        goals = self.data.goals(found.classes, self.target)
        self.check(found)
        if any(found.classes[goal.gold].casefold() != name.casefold() for name, goal in goals.items()):
            notes.append(
                f"The labels {listed(list(goals))} are taken as positions among {listed(found.classes)}."
            )
        victim = replace(self.victim, options=found.settled)
        steady = alike(found.answers, self.survey(victim).answers)
        if not steady:
            warnings.append(
                "The model answers the same text differently, so some successes may be chance. "
                "Put it in evaluation mode, or fix its seed."
            )
        # A defended model can answer clean rows just as the plain one does, so its name counts too.
        warnings += check_same_model(
            folder, journal, earlier, [found.name, stamp(victim.spec)], found.answers, steady=steady
        )
        job = self.job
        if job.attack.learning and not job.rules:
            job = replace(job, rules=self._learn(victim, found, folder, journal, earlier, notes))
        if not all(job.rules):
            warnings.append(
                f"{job.name} learnt no rule for some or all rows, which count as not fooled, untried. "
                "Give it more rows to learn from with --train."
            )
        job = for_labels(job, self.data, found.classes, self.target, warnings)
        each = [goals[row.label] for row in self.data.rows]
        rows = self.data.rows[
            : rows_needed(self.limit, each, found.answers, lambda more: self.survey(victim, more).answers)
        ]
        return run_shards(
            folder,
            plan_shards([len(row.show(row.text)) for row in rows], SHARD_CHARACTERS),
            self.workers,
            attack_rows,
            lambda shard: (victim, job, rows[shard.start : shard.stop], goals, found.classes),
            self.progress,
        )

    def _learn(
        self,
        victim: Victim,
        found: Survey,
        folder: Path,
        journal: Journal,
        earlier: list[Any],
        notes: list[str],
    ) -> tuple[Sequence[Rule], ...]:
        job = self.job
        assert job.attack.learning
        rule_file.check_replaceable(folder)
        sets = training_sets(self.data, self.train, notes)
        kept = [record["learnt"] for record in earlier if "learnt" in record]
        if kept and ShardStore(folder).holds_work():
            learnt = kept[-1]
        else:
            goals = (self.train or self.data).goals(found.classes, self.target)
            learnt = [self.workers.call(learn_from, victim, job, rows, goals) for rows in sets]
            journal.append({"learnt": learnt})
        rules = tuple([Rule(*rule) for rule in each] for each, _ in learnt)
        rule_file.write_rules(folder, job.name, job.attack.learning.legend, rules)
        shown = some((f"{rule.left} -> {rule.right}" for each in rules for rule in each), 10) or "no rule"
        queries = sum(queries for _, queries in learnt)
        notes.append(f"Learnt, with {queries:,} queries that are not in the rows' counts: {shown}")
        return rules
