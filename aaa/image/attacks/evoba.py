"""EvoBA (Ilie, Popescu and Stefanescu 2021), as RobustCheck runs it."""

from itertools import count

import numpy as np

from aaa.image.attacks.task import ImageTask
from aaa.protocol import Search, Try


def evoba(
    task: ImageTask, *, generation: int = 30, pixels: int = 1, steps: int | None = None, levels: int = 256
) -> Search:
    rng, parent, (height, width, channels) = task.generator(), task.image, task.image.shape
    shades = np.linspace(0, 255, levels).round().astype(np.uint8)
    each = np.arange(generation)[:, None]
    for _ in count() if steps is None else range(steps):
        draws = rng.random((generation, pixels, 1 + channels))
        places, colours = (draws[..., 0] * height * width).astype(int), (draws[..., 1:] * levels).astype(int)
        children = parent[None].repeat(generation, axis=0)
        children.reshape(generation, -1, channels)[each, places] = shades[colours]
        verdicts = yield Try(children)
        # The best child goes on even if its parent was better. Unlike the original, any child can succeed.
        # Verdicts compare by success, then by probability, then by margin.
        best = verdicts.index(max(verdicts))
        parent = children[best]
        if verdicts[best].fooled:
            return parent
    return None
