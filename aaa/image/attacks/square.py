"""Square Attack (Andriushchenko et al. 2020) for L-infinity, on the margin loss."""

from bisect import bisect_left
from math import sqrt

import numpy as np

from aaa.image.attacks.task import EPSILON, ImageTask, to_levels
from aaa.protocol import Search, Try

# The paper halves the squares' area after these of 10,000 queries, and rescales them for other budgets.
_HALVINGS = (10, 50, 200, 500, 1_000, 2_000, 4_000, 6_000, 8_000)
# Repeats are free, so a tiny image could draw them for ever.
_DRAWS = 3


def square(task: ImageTask, *, epsilon: float = EPSILON, share: float = 0.8) -> Search:
    """Move random squares by epsilon, and keep those that help. The first cover `share` of the image."""
    random, (height, width, channels) = task.random, task.image.shape
    size = to_levels(epsilon)
    corners = [(task.image.astype(np.int16) + way).clip(0, 255).astype(np.uint8) for way in (-size, size)]
    stripes = task.generator().random((1, width, channels)) < 0.5
    image = np.where(stripes, *corners)
    [current] = yield Try([image])
    asked = 1
    for _ in range(_DRAWS * task.budget):
        if current.fooled:
            return image
        area = share / 2 ** bisect_left(_HALVINGS, asked * 10_000 // task.budget) * height * width
        side = max(1, min(round(sqrt(area)), height - 1, width - 1))
        top, left = random.randint(0, height - side), random.randint(0, width - side)
        window = np.s_[top : top + side, left : left + side]
        candidate = image.copy()
        ways = [random.getrandbits(1) for _ in range(channels)]
        for turned in (0, 1):  # a square that changes nothing would waste the step
            for channel, way in enumerate(ways):
                candidate[window][..., channel] = corners[way ^ turned][window][..., channel]
            if not np.array_equal(candidate[window], image[window]):
                break
        [verdict] = yield Try([candidate])
        asked += 1
        if verdict.fooled or verdict.margin > current.margin:
            image, current = candidate, verdict
    return None
