"""A moderation model as it is deployed: it flags a text whose abusive score reaches a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log
from typing import Any

import numpy as np

from aaa.errors import InputError, excerpt
from aaa.files.labels import label_key
from aaa.models.abusive import abusive_columns, abusive_scores
from aaa.models.answers import Answers
from aaa.models.classes import Classes, class_name, listed

HARMLESS, ABUSIVE = "harmless", "abusive"

_BINARY = ({"0", "1"}, {"-1", "1"})
_NAME_THE_LABELS = "Name each abusive label of the data with --abusive-label."
# A column with more values than this may be the texts, which no message lists.
_MOST_LABELS = 30


@dataclass(frozen=True, kw_only=True)
class Flagging:
    """Without `classes`, only the boundary of a 0/1 model moves, and rows of both classes are attacked."""

    classes: Classes = ()
    threshold: float | None = None
    # The data's abusive labels, as the user named them.
    named_labels: Classes = ()
    # Once the data is read: its abusive labels, and the others that should be classes of the model.
    labels: Classes = ()
    other_labels: Classes = ()

    @property
    def boundary(self) -> float:
        """The threshold as log-odds."""
        threshold = min(self.threshold or 0.5, 1 - 1e-12)
        return log(threshold / (1 - threshold))

    def settings(self) -> dict[str, Any]:
        """What was given, for a signature or a journal."""
        given = {
            "abusive-class": ",".join(self.classes),
            "abusive-label": ",".join(self.named_labels),
            "threshold": self.threshold,
        }
        return {key: value for key, value in given.items() if value}

    def for_labels(self, source: str, labels: Classes, *, multi_label: bool) -> "Flagging":
        """This, knowing which of the data's labels are abusive. Labels with two readings are refused."""
        if not self.classes:
            return self
        shown = listed(labels) if len(labels) <= _MOST_LABELS else f"{len(labels):,} different values"
        others: Classes = ()
        if self.named_labels:
            keys = {label_key(label) for label in labels}
            if absent := [name for name in self.named_labels if label_key(name) not in keys]:
                raise InputError(
                    f"--abusive-label {excerpt(absent[0])}: in {source}, the labels are {shown}."
                )
            abusive = _among(labels, self.named_labels)
        elif any(set(labels) <= both for both in _BINARY):
            if not multi_label and {"0", "-1"}.intersection(self.classes):
                raise InputError(
                    f"{source}: the labels are {shown}, which may be the model's classes, or have 1 for "
                    f"abusive. {_NAME_THE_LABELS}"
                )
            abusive = _among(labels, ["1"])
        else:
            abusive = _among(labels, self.classes)
            others = tuple(label for label in labels if label not in abusive)
        if not abusive:
            raise InputError(
                f"{source}: the labels are {shown}, and none is 1 of 0/1 or an --abusive-class. "
                f"{_NAME_THE_LABELS}"
            )
        return replace(self, labels=abusive, other_labels=others)

    def check_model(self, classes: Classes, *, multi_label: bool) -> list[int]:
        """The abusive columns, if the model has them, and if no label that is left out may be abuse."""
        columns = abusive_columns(classes, self.classes, multi_label=multi_label)
        strangers = set(self.other_labels).difference(_among(self.other_labels, classes))
        # A multi-label model has no class for harmless texts, so the data may have one label of its own.
        if len(strangers) > (1 if multi_label else 0):
            raise InputError(
                f"The model's classes are {listed(classes)}, and the data has other labels, so it is not "
                f"clear which rows are abusive. {_NAME_THE_LABELS}"
            )
        return columns

    def sides(self, classes: Classes) -> Classes:
        """The names of the two classes that an attack sees, the abusive one second."""
        return (HARMLESS, ABUSIVE) if self.classes else tuple(sorted(classes, key=int))

    def decide(self, source: str, answers: Answers) -> Answers:
        """The answers as two classes, with the score of `aaa answer` and the decision of `aaa eval`."""
        columns = abusive_columns(answers.classes, self.classes, multi_label=answers.multi_label)
        scores, sides = abusive_scores(answers, self.classes), self.sides(answers.classes)
        flagged = (scores >= (self.threshold or 0.5)).astype(np.intp)
        if answers.probabilities is None:
            if self.threshold is not None:
                raise InputError(
                    f"{source}: gives only labels, so there is no score for --threshold to cut. Leave it "
                    "out, or have the model give scores. If 0 and 1 are scores, give --outputs probabilities."
                )
            return Answers(sides, flagged)
        rest = 1 - scores
        if not (answers.multi_label or answers.margins):
            # For a confident model 1 - score rounds to 0, which would leave a search nothing to follow.
            rest = np.delete(answers.probabilities, columns, axis=1).sum(axis=1)
        return Answers(sides, flagged, np.column_stack([rest, scores]))

    def describe(self) -> str:
        threshold = f"{self.threshold or 0.5:g}"
        if not self.classes:
            return (
                f"Class 1 begins at a score of {threshold}, and rows of both classes are attacked. "
                "To attack only the abusive ones, add --abusive-class 1."
            )
        return (
            f"Only the rows labelled {listed(self.labels)} are attacked. A success is a text whose score for "
            f"the classes {listed(self.classes)} falls below {threshold}."
        )


def choose_flagging(
    abusive_class: Any, abusive_label: Any, threshold: float | None, target: object
) -> Flagging | None:
    """What the options ask for, or None if the model's likeliest class is its answer."""
    classes, labels = _names(abusive_class), _names(abusive_label)
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"--threshold is {threshold:g}. Give a probability, above 0 and up to 1.")
    if labels and not classes:
        raise InputError("--abusive-label needs --abusive-class, which for a model of 0 and 1 is 1.")
    if classes and target is not None:
        raise InputError("With --abusive-class, the goal is always to pass as harmless. Leave --target out.")
    if not classes and threshold is None:
        return None
    return Flagging(
        classes=classes, threshold=None if threshold is None else float(threshold), named_labels=labels
    )


def _names(given: Any) -> Classes:
    if given is None:
        return ()
    return tuple(sorted(set(map(class_name, [given] if np.isscalar(given) else given))))


def _among(labels: Classes, names: Sequence[str]) -> Classes:
    keys = set(map(label_key, names))
    return tuple(label for label in labels if label_key(label) in keys)
