"""EvoBA (Ilie, Popescu and Stefanescu 2021), as RobustCheck runs it."""

from itertools import count

from aaa.image.attacks.task import ImageTask, Pixels, progress
from aaa.protocol import Search, Try


def evoba(
    task: ImageTask, *, generation: int = 30, pixels: int = 1, steps: int | None = None, levels: int = 256
) -> Search:
    def child(parent: Pixels) -> Pixels:
        image = parent.copy()
        for _ in range(pixels):
            image[task.position()] = task.colour(levels)
        return image

    parent = task.image
    for _ in count() if steps is None else range(steps):
        children = [child(parent) for _ in range(generation)]
        verdicts = yield Try(children)
        # The best child goes on even if its parent was better. Unlike the original, any child can succeed.
        best = max(range(generation), key=lambda i: (verdicts[i].fooled, progress(verdicts[i])))
        parent = children[best]
        if verdicts[best].fooled:
            return parent
    return None
