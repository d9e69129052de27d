"""RobustCheck's EpsilonGreedy: a bandit whose arms are groups of pixels."""

from collections.abc import Sequence
from itertools import count, product
from typing import Any

import numpy as np

from aaa.image.attacks.task import ImageTask, progress
from aaa.protocol import Search, Try

Group = Sequence[tuple[int, int]]


def grid_groups(patch: Sequence[int], size: Sequence[int]) -> list[list[tuple[int, int]]]:
    """The pixels of each rectangle in a grid. Those at the far edges may be smaller."""
    rows, columns = (
        [range(start, min(start + step, end)) for start in range(0, end, step)]
        for step, end in zip(patch[:2], size[:2], strict=True)
    )
    return [list(product(down, across)) for down in rows for across in columns]


def epsilon_greedy(
    task: ImageTask,
    *,
    explore: float = 0.1,
    patch: int = 4,
    steps: int | None = None,
    levels: int = 256,
    groups: Any = None,
) -> Search:
    """Recolour one pixel at a time, mostly in the group whose pixels have helped most so far.

    `groups`, lists of (row, column), take the place of the grid of squares of side `patch`.
    """
    random, (height, width, _) = task.random, task.image.shape
    across = -(-width // patch)

    def pixel(arm: int) -> tuple[int, ...]:
        if groups:
            return tuple(random.choice(groups[arm]))
        top, left = arm // across * patch, arm % across * patch
        return random.randrange(top, min(top + patch, height)), random.randrange(
            left, min(left + patch, width)
        )

    arms = len(groups) if groups else across * -(-height // patch)
    means, pulls = np.zeros(arms), [0] * arms
    image, current = task.image, task.original
    for _ in count() if steps is None else range(steps):
        if random.random() < explore:
            arm = random.randrange(arms)
        else:
            leaders = np.flatnonzero(means == means.max())
            arm = int(leaders[random.randrange(len(leaders))])
        candidate = image.copy()
        candidate[pixel(arm)] = task.colour(levels)
        [verdict] = yield Try([candidate])
        if verdict.fooled:
            return candidate
        pulls[arm] += 1
        means[arm] += (verdict.score - current.score - means[arm]) / pulls[arm]
        if progress(verdict) > progress(current):
            image, current = candidate, verdict
    return None
