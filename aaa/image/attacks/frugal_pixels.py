"""frugal-pixels, our own attack: few pixels for few queries.

It climbs the margin with extreme colours, keeps only the best edit of each batch, and spends the next batch
where edits have worked: on runners-up, and beside the pixels that it kept.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aaa.image.attacks.task import ImageTask, Pixels
from aaa.protocol import Search, Try

# The pace is judged over this many batches.
_PATIENCE = 10


class Edit(NamedTuple):
    top: int
    left: int
    side: int
    colour: tuple[int, ...]

    @property
    def window(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.top + self.side, self.left : self.left + self.side]

    def on(self, image: Pixels) -> Pixels:
        edited = image.copy()
        edited[self.window] = self.colour
        return edited


def frugal_pixels(task: ImageTask, *, candidates: int = 10) -> Search:
    """Keep the best edit of each batch. More `candidates` in a batch cost more queries, and save pixels."""
    image, margin, side = task.image, task.original.margin, 1
    kept: list[tuple[float, Edit]] = []
    # What each edit gained when it was last tried.
    gains: dict[Edit, float] = {}
    history, spent = [margin], 0
    while spent <= task.budget and (edits := _propose(task, image, side, gains, kept, candidates)):
        verdicts = yield Try(edit.on(image) for edit in edits)
        spent += len(edits)
        gains.update((edit, verdict.margin - margin) for edit, verdict in zip(edits, verdicts, strict=True))
        verdict, edit = max(
            zip(verdicts, edits, strict=True), key=lambda pair: (pair[0].fooled, pair[0].margin)
        )
        # On a plateau any step is as good as another, and standing still finds nothing.
        if verdict.fooled or verdict.margin > margin or all(each.margin == margin for each in verdicts):
            kept.append((gains.pop(edit), edit))
            image, margin = edit.on(image), verdict.margin
        if verdict.fooled:
            return (yield from _undo(task, image, margin, kept))
        history.append(margin)
        if len(history) > _PATIENCE:
            pace = (margin - history[-1 - _PATIENCE]) / (_PATIENCE * candidates)
            # Single pixels barely move a large image, so squares grow until the budget looks enough.
            if pace * (task.budget - spent) <= -margin and 16 * side <= min(image.shape[:2]):
                side, history = 2 * side, [margin]
    return None


def _propose(
    task: ImageTask,
    image: Pixels,
    side: int,
    gains: dict[Edit, float],
    kept: list[tuple[float, Edit]],
    count: int,
) -> list[Edit]:
    edits: dict[Edit, None] = {}

    def take(source: Iterator[Edit], most: int) -> None:
        for edit in source:
            if len(edits) >= most:
                return
            if (image[edit.window] != edit.colour).any():
                edits[edit] = None

    ranked = sorted((edit for edit, gain in gains.items() if gain > 0), key=gains.__getitem__, reverse=True)
    take(iter(ranked), round(count * 0.2))
    promising = sorted([*kept, *((gains[edit], edit) for edit in ranked[:3])], reverse=True)[:8]
    if leads := [pair for pair in promising if pair[0] > 0]:
        near = (_beside(task, leads, side) for _ in range(4 * count))
        take((edit for edit in near if edit not in gains), round(count * 0.7))
    anywhere = (_anywhere(task, image, side) for _ in range(20 * count))
    take((edit for edit in anywhere if edit not in gains), count)
    # Once everything has been tried, what failed may work on the image as it now is.
    if not edits:
        take(iter(task.random.sample(list(gains), min(count, len(gains)))), count)
    return list(edits)


def _beside(task: ImageTask, leads: list[tuple[float, Edit]], side: int) -> Edit:
    [(_, lead)] = task.random.choices(leads, [gain for gain, _ in leads])
    top, left = (
        min(max(0, start + side * task.random.choice((-2, -1, -1, 0, 0, 1, 1, 2))), size - side)
        for start, size in zip(lead[:2], task.image.shape, strict=False)
    )
    return Edit(top, left, side, lead.colour)


def _anywhere(task: ImageTask, image: Pixels, side: int) -> Edit:
    top, left = (task.random.randint(0, size - side) for size in image.shape[:2])
    # Each channel goes to an extreme, and more often to the further one.
    colour = tuple(255 if task.random.random() * 255 >= value else 0 for value in image[top, left].tolist())
    return Edit(top, left, side, colour)


def _undo(task: ImageTask, image: Pixels, margin: float, kept: list[tuple[float, Edit]]) -> Search:
    """Take back the weakest edits, while the margin looks wide enough to do without them."""
    for gain, edit in sorted(kept):
        if gain > 2 * margin:
            break
        candidate = image.copy()
        candidate[edit.window] = task.image[edit.window]
        [verdict] = yield Try([candidate])
        if verdict.fooled:
            image, margin = candidate, verdict.margin
    return image
