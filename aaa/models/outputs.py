"""Turning what a model returns into decisions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aaa.errors import InputError

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

# The prediction for a text that the model gave no answer for.
ERROR = "error"
LABELS, SIGNS, PROBABILITIES = "0/1", "-1/1", "probabilities"


def to_floats(output: Any, source: str) -> Floats:
    """One number for each text, from a list, array or tensor of shape (n,) or (n, 1)."""
    if hasattr(output, "detach"):  # a tensor that may be on a GPU or carry gradients
        output = output.tolist()
    try:
        values = np.asarray(output if hasattr(output, "__len__") else list(output), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source}: the predictions are not numbers ({error}). Give 1 for abusive, else 0."
        ) from None
    if values.ndim == 2 and values.shape[1] == 1:
        return values[:, 0]
    if values.ndim != 1:
        raise InputError(
            f"{source}: the predictions have shape {values.shape}. Give one value for each post, "
            "such as the abusive class's column of the probabilities."
        )
    return values


def decide(values: Floats, threshold: float, locate: Callable[[int], str]) -> tuple[Flags, str]:
    """Which rows the model calls abusive, and how it coded that."""
    if ((values == 0) | (values == 1)).all():
        return values == 1, LABELS
    if (np.abs(values) == 1).all():
        return values == 1, SIGNS
    outside = np.flatnonzero(~((values >= 0) & (values <= 1)))
    if not len(outside):
        return values >= threshold, PROBABILITIES
    # Among -1/1 answers, the row to point at is the one that is neither.
    signs = np.abs(values) == 1
    row = int(np.argmin(signs) if (values == -1).sum() > (~signs).sum() else outside[0])
    raise InputError(
        f"{locate(row)}: the prediction is {values[row]:g}. Give 0/1, -1/1 or probabilities from 0 to 1, "
        "the same throughout, with 1 for abusive. Logits need a sigmoid first."
    )
