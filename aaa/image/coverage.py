"""Neuron coverage (DeepXplore, Pei et al. 2017) and DeepGauge's four metrics (Ma et al. 2018).

Each metric is a set of cells, and an input hits at most one cell for each neuron.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aaa.errors import InputError

TITLES = {
    "nc": "neuron coverage",
    "tknc": "top-k coverage",
    "kmnc": "k-multisection coverage",
    "nbc": "boundary coverage",
    "snac": "strong-activation coverage",
}
NEED_BOUNDS = ("kmnc", "nbc", "snac")
MAX_CELLS = 1_000_000_000

Values = NDArray[np.float32]
Bounds = tuple[Values, Values]


@dataclass(frozen=True, kw_only=True)
class CoverageOptions:
    threshold: float = 0.1
    top_k: int = 3
    sections: int = 100
    # Scale each layer to run from 0 to 1 for each input before the threshold, as DeepXplore's code does.
    scaled: bool = False

    def __post_init__(self) -> None:
        if not isfinite(self.threshold) or any(n < 1 or n % 1 for n in (self.top_k, self.sections)):
            raise InputError("--threshold must be a number, and --top-k and --sections whole numbers from 1.")


def find_bounds(batches: Iterable[Values]) -> Bounds:
    """Each neuron's lowest and highest value."""
    low: Any = np.float32(np.inf)
    high: Any = -low
    for values in batches:
        low, high = np.minimum(low, values.min(axis=0)), np.maximum(high, values.max(axis=0))
    return low, high


class Coverage:
    """What the inputs so far have covered. Without `bounds` from training data, only nc and tknc exist."""

    def __init__(self, layers: Sequence[int], bounds: Bounds | None, options: CoverageOptions) -> None:
        self._options, self._bounds, self.neurons = options, bounds, sum(layers)
        self._layers = [slice(end - size, end) for size, end in zip(layers, np.cumsum(layers), strict=True)]
        widths = {"nc": 1, "tknc": 1} | (
            {"kmnc": int(options.sections), "nbc": 2, "snac": 1} if bounds else {}
        )
        if self.neurons * max(widths.values()) > MAX_CELLS:
            raise InputError(
                f"There would be more than {MAX_CELLS:,} cells. Choose fewer --layers or --sections."
            )
        self._covered = {name: np.zeros((self.neurons, width), bool) for name, width in widths.items()}
        self._counts = dict.fromkeys(widths, 0)

    @property
    def values(self) -> dict[str, float]:
        return {name: self._counts[name] / covered.size for name, covered in self._covered.items()}

    def add(self, activations: Any) -> dict[str, NDArray[np.intp]]:
        """For each metric, how many cells each row was the first to hit."""
        found = self.find(activations)
        self.cover({name: cells for name, (cells, _) in found.items()})
        return {name: gains for name, (_, gains) in found.items()}

    def cover(self, new: Mapping[str, Any]) -> None:
        for name, cells in new.items():
            self._covered[name].ravel()[cells] = True
            self._counts[name] += len(cells)

    def find(self, activations: Any) -> dict[str, tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """For each metric, the new cells that the rows hit, and how many each row is the first to hit."""
        values = np.asarray(activations, np.float32)
        if values.shape[1:] != (self.neurons,):
            raise InputError(
                f"The activations have shape {values.shape}, but there are {self.neurons} neurons."
            )
        found = {}
        for name, covered in self._covered.items():
            hit, cell = self._hits(name, values)
            cells = np.broadcast_to(np.arange(self.neurons) * covered.shape[1] + cell, hit.shape)
            rows, neurons = np.nonzero(hit & ~covered.ravel()[cells])
            new, first = np.unique(cells[rows, neurons], return_index=True)
            found[name] = new, np.bincount(rows[first], minlength=len(values))
        return found

    def _hits(self, name: str, values: Values) -> tuple[Any, Any]:
        """Whether each value hits a cell of its neuron, and which."""
        options = self._options
        if name == "nc":
            return (self._scale(values) if options.scaled else values) > np.float32(options.threshold), 0
        if name == "tknc":
            hit = np.zeros(values.shape, bool)
            for layer in self._layers:  # of equal values, the first wins
                top = np.argsort(-values[:, layer], axis=1, kind="stable")[:, : int(options.top_k)]
                np.put_along_axis(hit[:, layer], top, True, axis=1)
            return hit, 0
        assert self._bounds
        low, high = self._bounds
        if name == "kmnc":
            width = np.where(high > low, high.astype(float) - low, 1)
            section = ((values.astype(float) - low) / width * options.sections).clip(0, options.sections - 1)
            return (values >= low) & (values <= high) & (high > low), section.astype(np.intp)
        above = values > high
        return (above | (values < low), above) if name == "nbc" else (above, 0)

    def _scale(self, values: Values) -> Any:
        parts = [values[:, layer] - values[:, layer].min(axis=1, keepdims=True) for layer in self._layers]
        return np.hstack([part / np.maximum(part.max(axis=1, keepdims=True), 1e-30) for part in parts])
