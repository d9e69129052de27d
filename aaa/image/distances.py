"""How far an image has moved, with the range taken as 0 to 1 whatever the data's form."""

import numpy as np

from aaa.models.pixels import Pixels

TITLES = {"l0": "L0 (values changed)", "pixels": "pixels changed", "l2": "L2", "linf": "L-infinity"}


def distances(original: Pixels, changed: Pixels) -> dict[str, float]:
    moved = np.abs(changed.astype(np.int64) - original)
    return {
        "l0": int(np.count_nonzero(moved)),
        "pixels": int(np.count_nonzero(moved.any(axis=2))),
        "l2": float(np.sqrt(np.square(moved).sum()) / 255),
        "linf": int(moved.max()) / 255,
    }
