"""Attacking a model that answers only now and then, by replaying each attack from its start."""

import zlib
from collections import ChainMap
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from aaa.engine.lockstep import Caches, Service, run_trials
from aaa.engine.trial import ERROR, MODEL, PENDING, Answer, Case, Halt, Outcome, Trial, trial

Questions = dict[Hashable, None]
Known = Mapping[Hashable, Answer | None]
"""The answers so far. None stands where the model failed."""

FAILED = "the model's answer to one of its texts is `error`"


def replay(
    cases: Sequence[Case],
    budget: int,
    known: Known,
    classes: int,
    helpers: Mapping[str, Service],
    caches: Caches,
) -> list[tuple[Outcome, Questions]]:
    """Each row's outcome, or else the questions that it is waiting for.

    A waiting row goes on as if each unanswered edit changed nothing, and asks the questions that this leads
    to as well. Where the guess holds, that saves a round. It never affects an outcome.
    """
    questions: list[Questions] = [{} for _ in cases]
    trials = [
        _guessing(case, budget, known, classes, asked) for case, asked in zip(cases, questions, strict=True)
    ]
    return list(zip(run_trials(trials, helpers, caches=caches), questions, strict=True))


def rounds_left(
    cases: Sequence[Case],
    budget: int,
    known: Known,
    classes: int,
    helpers: Mapping[str, Service],
    caches: Caches,
    most: int,
) -> int:
    """The rounds that these rows would take at worst, up to `most`.

    The worst model is never fooled, but gives way a little in every round, so that each guess is wrong.
    """
    made_up: dict[Hashable, Answer] = {}
    answers: Any = ChainMap(made_up, known)  # type: ignore[arg-type]
    for rounds in range(most):
        waiting = [
            (case, asked)
            for case, (_, asked) in zip(
                cases, replay(cases, budget, answers, classes, helpers, caches), strict=True
            )
            if asked
        ]
        if not waiting:
            return rounds
        cases = [case for case, _ in waiting]
        for case, asked in waiting:
            original, guess = _shown(case), _confident(case, classes)
            own = answers.get(original, guess)[1] or guess[1]
            for item in asked:
                noise = zlib.crc32(repr(item).encode()) / 2**32
                share = 0 if item == original else 1 - 0.97 ** (rounds + noise)
                made_up[item] = case.goal.gold, [p + share * (1 / classes - p) for p in own or ()]
    return most


def _guessing(case: Case, budget: int, known: Known, classes: int, asked: Questions) -> Trial:
    """The trial, with the model's part played here. Only questions for helpers come out."""
    guess = known.get(_shown(case)) or _confident(case, classes)
    steps = trial(case, budget)
    reply: Any = None
    try:
        while True:
            service, items = steps.throw(reply) if isinstance(reply, Halt) else steps.send(reply)
            if service == MODEL:
                reply = [known.get(item, guess) for item in items]
                if None in reply:
                    reply = Halt(ERROR, FAILED)
                else:
                    asked.update((item, None) for item in items if item not in known)
                continue
            try:
                reply = yield service, items
            except Halt as halt:
                reply = halt
    except StopIteration as end:
        original = end.value.original if _shown(case) in known else None
        return Outcome(PENDING, original=original) if asked else end.value


def _shown(case: Case) -> Hashable:
    return case.show(case.input) if case.show else case.input


def _confident(case: Case, classes: int) -> Answer:
    return case.goal.gold, [
        0.9 if index == case.goal.gold else 0.1 / (classes - 1) for index in range(classes)
    ]
