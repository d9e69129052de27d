"""Attacking an image model in shards, on any workers, with resume."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from aaa.engine.limit import rows_needed
from aaa.engine.loaded import Loaded
from aaa.engine.resume import alike, check_same_model, run_shards
from aaa.engine.shards import Record, Workers
from aaa.engine.trial import Answer
from aaa.errors import InputError
from aaa.files.journal import Journal
from aaa.image.data import Images
from aaa.image.job import Job, Row, plan, to_answers
from aaa.models.classes import Classes, class_indexes, class_name, listed
from aaa.models.classifier import ImageModel
from aaa.models.options import ModelOptions
from aaa.models.stamp import stamp
from aaa.protocol import GRADIENT, Goal
from aaa.report.attacks import provenance

LOADED = Loaded()

_FIRST_ROWS = 16
UNSTEADY = (
    "The model answers the same image differently, so some successes may be chance. "
    "Put it in evaluation mode, or fix its seed."
)


class Survey(NamedTuple):
    name: str
    description: str
    settled: ModelOptions
    classes: Classes
    has_gradients: bool
    answers: list[Answer]


def no_gradients(attack: str, model: str) -> InputError:
    return InputError(
        f"{attack} needs gradients, and {model} gives none. Give a torch module, an hf: model or an object "
        "with a `gradient` method, or choose one that needs none: see `aaa list`."
    )


def _survey(run: str, model: ImageModel, images: Sequence[bytes], names: Sequence[str]) -> Survey:
    with LOADED.use(run, "model", model.open) as classifier:
        answers, scorer = to_answers(classifier(images, names)), classifier.scorer
        offers = classifier.offers(GRADIENT)
        return Survey(scorer.name, scorer.description or "", scorer.settled, scorer.classes, offers, answers)


def _attack_rows(
    run: str, model: ImageModel, job: Job, rows: Sequence[Row], classes: Classes
) -> list[Record]:
    with LOADED.use(run, "model", model.open) as classifier:
        outcomes = job.run(classifier, rows)
    return [job.record(row, outcome, classes) for row, outcome in zip(rows, outcomes, strict=True)]


@dataclass
class LiveRun:
    data: Images
    job: Job
    model: ImageModel
    target: object
    limit: int | None
    workers: Workers
    progress: Callable[[int, int], None]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    labels_only: bool = False
    _id: str = field(default_factory=lambda: uuid4().hex)

    def run(self, folder: Path, journal: Journal, earlier: list[Any]) -> Iterator[Record]:
        data, first = self.data, self.data.order[: min(_FIRST_ROWS, 2 * (self.limit or _FIRST_ROWS))]
        found = self._survey(first)
        if self.job.attack.needs == "gradients" and not found.has_gradients:
            raise no_gradients(self.job.name, found.name)
        self.labels_only = found.answers[0][1] is None
        self.model = replace(self.model, options=found.settled)
        goals = self._goals(found)
        if not (steady := alike(found.answers, self._survey(first).answers)):
            self.warnings.append(UNSTEADY)
        self.warnings += check_same_model(
            folder, journal, earlier, [found.name, stamp(self.model.spec)], found.answers, steady=steady
        )
        each = [goals[row] for row in data.order]
        needed = rows_needed(
            self.limit, each, found.answers, lambda more: self._survey(data.order[more]).answers
        )
        numbers = sorted(data.order[:needed])

        def arguments(shard: range) -> tuple[Any, ...]:
            rows = [
                Row(n, data.pixels[n], data.labels[n], goals[n]) for n in numbers[shard.start : shard.stop]
            ]
            return self._id, self.model, self.job, rows, found.classes

        shards = plan(len(numbers), data.form.shape)
        return run_shards(folder, shards, self.workers, _attack_rows, arguments, self.progress)

    def _survey(self, rows: Sequence[int]) -> Survey:
        images, names = [self.data.pixels[row].tobytes() for row in rows], list(map(self.data.name, rows))
        found: Survey = self.workers.call(_survey, self._id, self.model, images, names)
        return found

    def _goals(self, found: Survey) -> list[Goal]:
        data, classes, target = self.data, found.classes, None
        golds = data.golds(classes)
        self.notes += [provenance(found.name, data.source), found.description]
        if classes[golds[0]].casefold() != data.labels[0].casefold():
            self.notes.append(
                f"The labels {listed(data.classes)} are taken as positions among {listed(classes)}."
            )
        if self.target is not None:
            [target] = class_indexes(classes, [class_name(self.target)], "--target", data.classes)
        return [Goal(gold, target) for gold in golds]
