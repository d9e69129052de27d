"""A model's checked answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aaa.models.classes import Classes
from aaa.models.outputs import Floats


@dataclass(frozen=True, eq=False)
class Answers:
    classes: Classes
    predicted: NDArray[np.intp]
    """For each text, an index into `classes`."""
    probabilities: Floats | None = None
    """A row for each text and a column for each class, or None if the model gives labels only."""
    multi_label: bool = False
    """Each column is a sigmoid of its own, and `predicted` is merely the highest."""
    margins: bool = False
    """The probabilities are a softmax of margins: they rank the classes, but cannot be added up."""

    def __post_init__(self) -> None:
        for array in (self.predicted, self.probabilities):
            if array is not None:
                array.setflags(write=False)

    def __len__(self) -> int:
        return len(self.predicted)

    def rows(self) -> list[tuple[int, Sequence[float] | None]]:
        """Each input's class index, and its probabilities if there are any."""
        scores = [None] * len(self) if self.probabilities is None else self.probabilities.tolist()
        return list(zip(self.predicted.tolist(), scores, strict=True))

    @property
    def labels(self) -> list[str]:
        return [self.classes[index] for index in self.predicted]
