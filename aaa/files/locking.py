"""One run at a time in a folder. A second could mix its files with the first one's."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import ParamSpec, TypeVar

from aaa.errors import AaaError
from aaa.files.atomic import STAGING, writing

P = ParamSpec("P")
R = TypeVar("R")


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Lock the folder against other runs. The same thread may lock it again.

    A folder that was made for this and is still empty is removed.
    """
    from filelock import FileLock, Timeout

    with writing(folder):
        made = [each for each in (folder, *folder.parents) if not each.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.resolve() / ".aaa.lock", is_singleton=True)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise AaaError(
                f"{folder}: another run is using this folder. Wait for it, or choose another with --out."
            ) from None
    outermost = lock.lock_counter == 1
    try:
        if outermost:  # a killed run leaves its staging folders behind
            for leftover in folder.glob(STAGING + "?" * 8):
                shutil.rmtree(leftover, ignore_errors=True)
        yield
    finally:
        if outermost:
            with suppress(OSError):  # filelock tries again if the file that it has locked is gone
                Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):
            for each in made:
                each.rmdir()


def holding(parameter: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A decorator that locks the folder which this parameter names, if the function is given one."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def run(*args: P.args, **kwargs: P.kwargs) -> R:
            folder = signature(function).bind(*args, **kwargs).arguments.get(parameter)
            with nullcontext() if folder is None else held(Path(folder)):
                return function(*args, **kwargs)

        return run

    return decorate
