"""The model under attack, and the work that is done wherever it is loaded."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

from aaa.engine.loaded import Loaded
from aaa.engine.lockstep import MAX_FAILURES, Service, run_trials
from aaa.engine.shards import Record
from aaa.engine.trial import MODEL, Answer, trial
from aaa.errors import AaaError, InputError
from aaa.models.answers import Answers
from aaa.models.classes import Classes
from aaa.models.options import ModelOptions
from aaa.models.scorer import Scorer
from aaa.models.specs import open_model
from aaa.protocol import Goal
from aaa.text.document import Rule
from aaa.text.job import Job
from aaa.text.learning import learn
from aaa.text.ready import ReadyJob, make_ready
from aaa.text.rows import PAIR, Row
from aaa.text.slopes import Slopes, offered

_LOADED = Loaded()


@dataclass(frozen=True)
class Victim:
    spec: Any
    options: ModelOptions
    pairs: bool = False
    # A long-lived worker must not answer this run with a model that it loaded for an earlier one.
    run: str = field(default_factory=lambda: uuid4().hex)


class Survey(NamedTuple):
    name: str
    description: str
    settled: ModelOptions
    classes: Classes
    # None where the model failed on the text.
    answers: list[Answer | None]
    # The helpers that its gradients give.
    gradients: list[str]


def to_answers(found: Answers, source: str) -> list[Answer]:
    if found.multi_label:
        raise InputError(
            f"{source}: is multi-label. To attack one label, wrap it in a function that gives that score."
        )
    rows = [None] * len(found) if found.probabilities is None else found.probabilities.tolist()
    return list(zip(found.predicted.tolist(), rows, strict=True))


def survey(victim: Victim, texts: Sequence[str], has_worked: bool = False) -> Survey:
    """The model's answers for unchanged rows, and what they show about it. A few rows may fail."""
    with _scorer(victim) as scorer:
        answers: list[Answer | None] = []
        try:
            answers += _ask(scorer, victim, texts)
        except InputError:
            raise
        except AaaError:
            for text in texts:
                answer = None
                with suppress(AaaError):
                    [answer] = _ask(scorer, victim, [text])
                answers.append(answer)
                if len(answers) >= MAX_FAILURES and not any(answers[-MAX_FAILURES:]):
                    raise
            if not has_worked and not any(answers):
                raise
        return Survey(
            scorer.name, scorer.description or "", scorer.settled, scorer.classes, answers, offered(scorer)
        )


def attack_rows(
    victim: Victim, job: Job, rows: Sequence[Row], goals: Mapping[str, Goal], classes: Classes
) -> list[Record]:
    with _working(victim, job) as (ready, services):
        trials = [trial(ready.case(row, goals[row.label]), job.budget) for row in rows]
        return ready.records(rows, run_trials(trials, services, time_limit=job.time_limit), classes)


def learn_from(
    victim: Victim, job: Job, rows: Sequence[Row], goals: Mapping[str, Goal]
) -> tuple[list[Rule], int]:
    with _working(victim, job) as (ready, services):
        return learn(ready, services, rows, goals)


def prepare(victim: Victim, job: Job) -> None:
    """Load the helpers and try the gradients, so that a fault in either shows before any work."""
    with _working(victim, job), _scorer(victim) as scorer:
        if job.needs == "gradients":
            Slopes(scorer).check(job.attack.models, pairs=victim.pairs)


def release() -> None:
    _LOADED.release()


def _scorer(victim: Victim) -> AbstractContextManager[Scorer]:
    return _LOADED.use(victim.run, "model", lambda: open_model(victim.spec, options=victim.options))


@contextmanager
def _working(victim: Victim, job: Job) -> Iterator[tuple[ReadyJob, dict[str, Service]]]:
    with (
        _scorer(victim) as scorer,
        _LOADED.use(victim.run, f"job {job.name}", lambda: nullcontext(make_ready(job))) as ready,
    ):
        # The job has gained its rules since it was loaded.
        yield (
            replace(ready, job=job),
            {**ready.helpers, **Slopes(scorer).services, MODEL: partial(_ask, scorer, victim)},
        )


def _ask(scorer: Scorer, victim: Victim, texts: Sequence[str]) -> list[Answer]:
    inputs: Any = [tuple(text.split(PAIR, 1)) for text in texts] if victim.pairs else texts
    return to_answers(scorer(inputs), scorer.name)
