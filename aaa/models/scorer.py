"""The one way in which aaa calls a model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aaa.errors import AaaError, counted
from aaa.models.answers import Answers
from aaa.models.backend import Backend, Rejected
from aaa.models.classes import Classes, numbered, reconcile
from aaa.models.options import ModelOptions
from aaa.models.pacing import send_all
from aaa.models.reading import Reading, read
from aaa.models.shapes import check_length, tabulate


class Scorer:
    """Takes texts and gives checked answers. A failed call changes nothing, so the next may succeed."""

    def __init__(self, name: str, backend: Backend, options: ModelOptions, noun: str = "text") -> None:
        traits = backend.traits
        self.name = name
        """The model as messages show it: a URL has lost its password and query."""
        self.noun = noun
        self.batch_size = options.batch_size or traits.batch_size
        self.services = backend.services
        self._predict = backend.predict
        self._pace = backend.pace
        self._options = options
        # Rows that were paid for in a call that then failed. The caller asks for them again, in parts.
        self._unclaimed: dict[Any, Any] = {}
        self._accepted: list[Any] = []
        self._known = Reading(
            source=name,
            outputs=options.outputs or traits.outputs,
            classes=reconcile(name, traits.classes, options.classes),
            multi_label=options.multi_label or traits.multi_label,
            margins=traits.margins,
            noun=noun,
        )

    def __call__(self, texts: Sequence[str]) -> Answers:
        texts = list(texts)
        return self.read(texts, self.raw(texts))

    def raw(self, inputs: list[Any]) -> list[Any]:
        """What the model returns for each input, unread."""
        rows: dict[int, Any] = {}
        if self._unclaimed:
            rows = {
                at: self._unclaimed.pop(item) for at, item in enumerate(inputs) if item in self._unclaimed
            }
        places = self._batches([at for at in range(len(inputs)) if at not in rows])
        rejections = self._send(
            [[inputs[at] for at in batch] for batch in places],
            lambda number, answers: rows.update(zip(places[number], answers, strict=True)),
        )
        if rejections:
            self._unclaimed |= {inputs[at]: row for at, row in rows.items()}
            raise rejections[min(rejections)]
        return [rows[at] for at in range(len(inputs))]

    def each(self, texts: Sequence[str], keep: Callable[[list[str], Answers], None]) -> dict[str, Rejected]:
        """Pass each batch to `keep` as soon as it is answered, and return the texts that were rejected."""
        batches, rejected = self._batches(texts), {}

        def read_and_keep(number: int, rows: list[Any]) -> None:
            keep(batches[number], self.read(batches[number], rows))
            self._accepted = batches[number][:1]

        while rejections := self._send(batches, read_and_keep):
            self._check_it_still_answers()
            halves = []
            for number, rejection in sorted(rejections.items()):
                batch = batches[number]
                if len(batch) == 1:
                    rejected[batch[0]] = rejection
                else:
                    halves += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
            batches = halves
        return rejected

    def cost(self, texts: int, more: int = 0) -> str | None:
        """For a service: what this many texts will take, with `more` requests on top."""
        if not self._pace:
            return None
        requests = more + -(-texts // self.batch_size)
        limit = self._pace.rate_limit
        time = f", and at --rate-limit at least {requests / limit:,.1f} minutes" if limit else ""
        return f"{counted(requests, 'request')} to {self.name}, for {counted(texts, self.noun)}{time}"

    def _batches(self, items: Sequence[Any]) -> list[list[Any]]:
        size = self.batch_size
        return [list(items[start : start + size]) for start in range(0, len(items), size)]

    def _send(self, batches: list[list[Any]], keep: Callable[[int, list[Any]], None]) -> dict[int, Rejected]:
        """Pass each batch's number and rows to `keep`, and return the rejections by number."""
        rejections = {}

        def attempt(batch: list[Any]) -> list[Any] | Rejected:
            try:
                return check_length(self.name, self._predict(batch.copy()), len(batch), self.noun)
            except Rejected as rejection:
                return rejection

        def sort(number: int, outcome: list[Any] | Rejected) -> None:
            if isinstance(outcome, Rejected):
                rejections[number] = outcome
            else:
                keep(number, outcome)

        if self._pace:
            send_all(self._pace, attempt, dict(enumerate(batches)), sort, self._pace.stopping(self.name))
        else:
            for number, batch in enumerate(batches):
                sort(number, attempt(batch))
        return rejections

    def _check_it_still_answers(self) -> None:
        """Stop if the fault is not in the texts, as when a quota has run out."""
        try:
            self.raw(self._accepted)
        except Rejected as error:
            raise AaaError(
                f"{self.name}: now rejects a text that it answered before: {error.reason}."
            ) from None

    def read(self, names: list[str], rows: list[Any]) -> Answers:
        """What those rows mean. Messages call the inputs by `names`."""
        if not names:
            return Answers(self.classes, np.empty(0, dtype=np.intp))
        self._known, answers = read(self._known, names, tabulate(self.name, names, rows, self.noun))
        return answers

    @property
    def classes(self) -> Classes:
        """Empty until the first call, if neither the model nor the options name them."""
        return self._known.classes or (numbered(2) if self._known.form else ())

    @property
    def description(self) -> str | None:
        """A sentence on how the answers are read, once there have been some."""
        return self._known.describe() if self._known.form else None

    @property
    def settled(self) -> ModelOptions:
        """The options, with `outputs` and `classes` as far as the answers have settled them.

        Open the model with these to resume a run or to start a worker: it then reads every answer as this
        scorer would, whichever texts it happens to see first.
        """
        return replace(self._options, outputs=self._known.outputs, classes=self._known.classes)
