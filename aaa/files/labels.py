"""Turning a column of labels into 1 for abusive and 0 for the rest."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from aaa.errors import InputError, excerpt, some
from aaa.files.cells import NO_LABEL, to_number

_MAX_CLASSES = 100


def label_key(label: object) -> str:
    """One spelling for `1`, `1.0` and `True`, and for `Hate` and `hate.`."""
    text = str(label)
    number = to_number(text)
    if number is not None:
        return f"{number + 0:.15g}"
    return unicodedata.normalize("NFKC", text).casefold().strip().strip('"').rstrip(".") or text.strip()


def to_binary(
    cells: Sequence[str], locate: Callable[[int], str], *, abusive: Sequence[str], threshold: float | None
) -> tuple[list[int], Counter[str]]:
    """The labels, and how often each distinct value occurs. `abusive` holds label keys."""
    keys = {cell: label_key(cell) for cell in dict.fromkeys(cells)}
    counts = Counter(map(keys.__getitem__, cells))

    def refuse(cell: str, problem: str) -> InputError:
        return InputError(f"{locate(cells.index(cell))}: {problem}")

    meaning = {}
    for cell, key in keys.items():
        number = to_number(key)
        if key in NO_LABEL and key not in abusive:
            found = f"the label is {excerpt(cell)}" if cell.strip() else "the row has no label"
            raise refuse(cell, f"{found}. Give it one, or remove the row.")
        if abusive:
            meaning[cell] = int(key in abusive)
        elif threshold is not None:
            if number is None:
                raise refuse(
                    cell, f"the label {excerpt(cell)} is not a number, which --label-threshold needs."
                )
            # A column of 32-bit floats holds 0.7 as 0.69999999.
            meaning[cell] = int(number >= threshold or math.isclose(number, threshold, rel_tol=1e-7))
        elif number in (0, 1):
            meaning[cell] = int(number == 1)
        else:
            fractional = number is not None and not number.is_integer()
            advice = (
                "Say from which value a post is abusive with --label-threshold."
                if fractional
                else "Correct it, or name each abusive class with --abusive-label."
            )
            raise refuse(
                cell, f"the label {excerpt(cell)} is not 0 or 1. The labels are {tally(counts)}. {advice}"
            )
    if abusive and len(counts) > _MAX_CLASSES:
        raise refuse(
            cells[0],
            f"the label column has {len(counts):,} different values ({tally(counts)}). "
            "Choose the column of classes with --label-column, or use --label-threshold for scores.",
        )
    return list(map(meaning.__getitem__, cells)), counts


def tally(counts: Counter[str], most: int = 8) -> str:
    return some((f"{excerpt(key, 30)} ({count:,})" for key, count in counts.most_common()), most)
