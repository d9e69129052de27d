"""From the many forms of a model's output to one value, or one row of scores, for each text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from aaa.errors import AaaError, counted, excerpt, some
from aaa.models.classes import Classes, class_name, listed, numbered

_SCALARS = (str, int, float)
_ADVICE = "For each {}, give a label, a number, a list of scores or a mapping from class to score."
# More than any batch or any list of classes; it stops a generator that never ends.
_MAX_ITEMS = 10_000_000
# A dict's only key, where it says what its list holds and names no class.
_NO_CLASS = (
    "label",
    "labels",
    "logits",
    "outputs",
    "prediction",
    "predictions",
    "probabilities",
    "score",
    "scores",
)


class ByLabel(dict[str, Any]):
    """One text's part of a dict that has a list for each label."""


@dataclass(frozen=True)
class Table:
    """A batch of answers: `values` holds a scalar for each text if `width` is 1, else a list."""

    values: list[Any]
    width: int = 1
    names: Classes = ()
    """The columns' classes, if the answers name them."""
    confidence: list[Any] | None = None
    """The score that came with each label."""
    by_label: bool = False
    """The answers came as a list for each label, as multi-label models give them."""

    @property
    def form(self) -> str:
        if self.width == 1:
            return "one value"
        return f"scores for {listed(self.names)}" if self.names else f"{self.width} scores"


def plain(value: Any) -> Any:
    """Arrays, tensors, frames and generators as built-in lists, which can cross between processes."""
    if value is None or type(value) in (*_SCALARS, bool):
        return value
    if hasattr(value, "logits"):
        return plain(value.logits)
    if (logits := _tensor_within(value)) is not None:
        return plain(logits)
    if hasattr(value, "columns") and hasattr(value, "to_dict"):
        return plain(value.to_dict("records") if len(value.columns) > 1 else value.to_numpy())
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value.tolist()
    if type(value).__module__ == "torch" and hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if hasattr(value, "numpy"):
        return plain(value.numpy())
    if hasattr(value, "toarray"):
        return plain(value.toarray())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    # A set has no order, so it cannot be matched to the texts.
    if isinstance(value, Iterable) and not isinstance(value, str | set | frozenset):
        return [plain(item) for item in islice(value, _MAX_ITEMS)]
    return str(getattr(value, "value", value))  # an enum member, or nonsense for a message to show


def logits_of(output: Any) -> Any:
    """The scores among a torch module's outputs: its `logits`, or the first of a tuple that has a batch."""
    if hasattr(output, "logits"):
        return output.logits
    if isinstance(output, Mapping):
        return output.get("logits", next(iter(output.values())) if len(output) == 1 else output)
    if isinstance(output, tuple | list):
        # A loss comes before the logits, and is one number or None.
        return next((each for each in output if getattr(each, "ndim", 0)), output)
    return output


def _tensor_within(value: Any) -> Any:
    """The logits, if this is what a torch module returns for a batch, and not an answer for each input."""
    found: Any
    if isinstance(value, Mapping):
        found = value.get("logits")
    elif isinstance(value, tuple):
        shapes = {tuple(getattr(each, "shape", ())) for each in value}
        if len(shapes) == 1 and min(shapes)[:1] == (1,):  # a batch of one for each input
            return None
        found = logits_of(value)
    else:
        return None
    return found if type(found).__module__ == "torch" and found.ndim > 1 else None


def check_length(source: str, output: Any, count: int, noun: str = "text") -> list[Any]:
    """An answer for each input. A dict with a list for each label becomes a dict for each input."""
    if _has_lists(output):
        output = _transposed(source, output, noun)
    elif isinstance(output, list) and output and all(map(_has_lists, output)):  # as a program's lines
        output = [answer for part in output for answer in _transposed(source, part, noun)]
    elif count == 1 and isinstance(output, int | float):
        return [output]  # squeeze() leaves this of a batch of one
    elif count == 1 and isinstance(output, dict) and len(output) > 1 and _row(output):
        return [ByLabel(output)]
    if not isinstance(output, list):
        raise AaaError(
            f"{source}: returned {excerpt(str(output))} where a list was due. {_ADVICE.format(noun)}"
        )
    if len(output) != count:
        raise AaaError(
            f"{source}: gave {counted(len(output), 'answer')} for {counted(count, noun)}. "
            f"It must give exactly one for each {noun}, in order, and nothing else."
        )
    return output


def _has_lists(output: Any) -> bool:
    return isinstance(output, dict) and set(map(type, output.values())) == {list}


def _transposed(source: str, lists: dict[str, list[Any]], noun: str) -> list[Any]:
    if len(set(map(len, lists.values()))) > 1:
        lengths = some(f"{len(values):,}" for values in lists.values())
        raise AaaError(
            f"{source}: its lists of scores for {listed(list(lists))} have the lengths {lengths}. "
            f"Each must have one score for each {noun}, in order."
        )
    name, values = next(iter(lists.items()))
    are_numbers = all(isinstance(value, int | float) for value in values)
    if len(lists) == 1 and (name.lower() in _NO_CLASS or not are_numbers):
        return values
    return [ByLabel(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def tabulate(source: str, texts: list[str], answers: list[Any], noun: str = "text") -> Table:
    if all(isinstance(answer, ByLabel) and len(answer) == 1 for answer in answers):
        names = {class_name(name) for answer in answers for name in answer}
        if len(names) == 1:
            [name] = names
            values = [value for answer in answers for value in answer.values()]
            return Table(values, names=numbered(2) if name == "1" else (f"not {name}", name))
    # Rows of numbers are the usual case, and an attack has millions of them.
    if (
        set(map(type, answers)) == {list}
        and len(widths := set(map(len, answers))) == 1
        and min(widths) > 1
        and set(map(type, chain.from_iterable(answers))) <= {int, float}
    ):
        return Table(answers, min(widths))
    rows = [_row(answer) for answer in answers]
    for text, answer, row in zip(texts, answers, rows, strict=True):
        if row is None:
            raise AaaError(
                f"{source}: its answer for {excerpt(text)} is {excerpt(str(answer))}. {_ADVICE.format(noun)}"
            )
        if rows[0] is not None and row[0] != rows[0][0]:
            raise AaaError(
                f"{source}: its answer for {excerpt(text)} is {excerpt(str(answer))}, but another is "
                f"{excerpt(str(answers[0]))}. Give every answer in the same form, with every class."
            )
    form = next(row[0] for row in rows if row)
    values = [row[1] for row in rows if row]
    if form == "top":
        return Table([label for label, _ in values], confidence=[score for _, score in values])
    if isinstance(form, tuple):
        return Table(values, len(form), form, by_label=isinstance(answers[0], ByLabel))
    return Table(values, form)


def _row(answer: Any) -> tuple[Any, Any] | None:
    """An answer's form (a width, class names, or 'top' for a label with its score) and its content."""
    if isinstance(answer, list) and len(answer) == 1:
        answer = answer[0]
    if isinstance(answer, _SCALARS):
        return 1, answer
    if _is_scored_label(answer):
        return "top", (answer["label"], answer["score"])
    if isinstance(answer, dict):
        pairs = list(answer.items())
    elif isinstance(answer, list) and all(map(_is_scored_label, answer)):
        pairs = [(item["label"], item["score"]) for item in answer]
    elif isinstance(answer, list) and all(isinstance(item, int | float) for item in answer):
        return len(answer), answer
    else:
        return None
    scores = {class_name(name): score for name, score in pairs if isinstance(score, int | float)}
    if len(scores) < max(len(pairs), 2):
        return None
    # Pipelines sort each answer by score, so only the names can give the columns an order.
    names = tuple(sorted(scores, key=lambda name: (len(name) if name.isdigit() else 0, name)))
    return names, [scores[name] for name in names]


def _is_scored_label(item: Any) -> bool:
    return (
        isinstance(item, dict)
        and isinstance(item.get("label"), _SCALARS)
        and isinstance(item.get("score"), int | float)
    )
