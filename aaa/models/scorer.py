"""The one way in which aaa calls a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aaa.models.answers import Answers
from aaa.models.backend import Backend
from aaa.models.classes import Classes, numbered, reconcile
from aaa.models.options import ModelOptions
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
        self._options = options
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
        rows: list[Any] = []
        for start in range(0, len(inputs), self.batch_size):
            batch = inputs[start : start + self.batch_size]
            rows += check_length(self.name, self._predict(batch.copy()), len(batch), self.noun)
        return rows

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
