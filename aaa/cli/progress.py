"""Progress bars, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aaa.report.visible import one_line


@contextmanager
def bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function that takes a step's name, how much of it is done, and of how much."""
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, progress.TaskID] = {}
    # One batch can take minutes, and an estimate needs two within its period.
    display = progress.Progress(
        *columns, console=Console(stderr=True), speed_estimate_period=900, redirect_stdout=False
    )

    def update(step: str, done: int, total: int) -> None:
        if step not in tasks:
            display.start()
            tasks[step] = display.add_task(one_line(step), total=total, completed=done)
        display.update(tasks[step], completed=done, total=total)

    try:
        yield update
    finally:
        if tasks:
            display.stop()
