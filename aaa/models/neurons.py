"""From a network's tensors to one value for each neuron."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aaa.errors import InputError, excerpt, some


class Activations(NamedTuple):
    # Each layer's name and number of neurons, in the order of the columns.
    layers: dict[str, int]
    values: NDArray[np.float32]


def per_neuron(tensor: Any, *, channels_last: bool = False) -> Any:
    """A neuron is a unit, or a channel averaged over positions. Three axes are (image, token, unit)."""
    if tensor.ndim < 3:
        return tensor.reshape(len(tensor), -1)
    first = 1 if channels_last or tensor.ndim == 3 else 2
    return tensor.mean(tuple(range(first, first + tensor.ndim - 2)))


def by_image(layers: Mapping[str, Any]) -> list[Activations]:
    """A service's reply: a result for each image."""
    if not layers:
        raise InputError("No layer of the model gives a tensor for each image. Give --activations instead.")
    sizes = {name: values.shape[1] for name, values in layers.items()}
    return [Activations(sizes, row) for row in np.hstack(list(layers.values()), dtype=np.float32)]


def chosen(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    names = list(names)
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(f"--layers {excerpt(pattern)} matches no layer. They are {some(names, 40)}.")
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]
