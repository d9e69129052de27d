"""The names of classes."""

import re
from collections.abc import Sequence

from aaa.errors import InputError, excerpt, some

Classes = tuple[str, ...]

# LABEL_n is what transformers calls a class that nobody named.
_NUMBER = re.compile(r"(?:LABEL_)?(-?\d+)(?:\.0+)?")


def class_name(label: object) -> str:
    """One spelling for each class: 1, 1.0, True and LABEL_1 are all '1'."""
    text = str(label).strip()
    if number := _NUMBER.fullmatch(text):
        return "0" if number[1] == "-0" else number[1]
    return {"false": "0", "true": "1"}.get(text.lower(), text)


def numbered(count: int) -> Classes:
    return tuple(map(str, range(count)))


def listed(classes: Sequence[str]) -> str:
    return some(name if _NUMBER.fullmatch(name) else excerpt(name) for name in classes)


def positions(classes: Classes) -> dict[str, int]:
    """Each class's index, by its name, and by that index too unless some names are numbers."""
    found = {name: index for index, name in enumerate(classes)}
    if not any(map(_NUMBER.fullmatch, classes)):
        found.update({str(index): index for index in range(len(classes))})
    return found


def class_indexes(classes: Classes, names: Sequence[str], what: str, labels: Sequence[str]) -> list[int]:
    """Where each name stands among a model's classes. `labels` are the data's, for the advice."""
    known = {name.casefold(): index for name, index in positions(classes).items()} | positions(classes)
    for name in names:
        if name not in known and name.casefold() not in known:
            example = f"--classes {','.join(labels[:8])}"
            cure = (
                f"The data has {len(labels):,} labels, so first map each to one of the model's classes."
                if len(labels) > len(classes)
                else f"If the model only numbers them, name them in its order, as in {example}."
            )
            raise InputError(
                f"{what} {excerpt(name)} is not among the model's classes, {listed(classes)}. {cure}"
            )
    return [known[name if name in known else name.casefold()] for name in names]


def reconcile(source: str, own: Classes, given: Classes) -> Classes:
    """The classes' names. --classes can name a model's numbers, but never swap its own names."""
    if len(set(own)) < len(own):
        raise InputError(f"{source}: two of its classes ({listed(own)}) are the same. Rename one.")
    if not own or not given or set(own) == set(given):
        return own or given
    if own == numbered(len(given)):
        return given
    raise InputError(
        f"{source}: its classes are {listed(own)}, but --classes gives {listed(given)}. Leave --classes out."
    )
