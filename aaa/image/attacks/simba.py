"""SimBA (Guo et al. 2019) in the pixel basis, over every channel."""

from aaa.image.attacks.task import ImageTask, progress
from aaa.protocol import Search, Try


def simba(task: ImageTask, *, epsilon: float = 1.0, steps: int | None = None) -> Search:
    """Each value is visited once and moved by `epsilon`, up or else down, if that helps."""
    image, current, size = task.image, progress(task.original), max(1, round(epsilon * 255))
    # Every step costs a query, so the rest of the order is never needed.
    for index in (
        task.generator().permutation(image.size)[: min(steps or task.budget + 1, task.budget + 1)].tolist()
    ):
        value = image.item(index)
        for moved in (min(value + size, 255), max(value - size, 0)):
            if moved == value:
                continue
            candidate = image.copy()
            candidate.flat[index] = moved
            [verdict] = yield Try([candidate])
            if verdict.fooled:
                return candidate
            if (reached := progress(verdict)) > current:
                image, current = candidate, reached
                break
    return None
