"""One command at a time in a folder. A second could swap the prompts between the first one's stages."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from inspect import signature
from pathlib import Path
from typing import ParamSpec, TypeVar

from aaa.files.journal import locked

P = ParamSpec("P")
R = TypeVar("R")


def holding(parameter: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """The stage holds the folder that this parameter names."""

    def decorate(stage: Callable[P, R]) -> Callable[P, R]:
        @wraps(stage)
        def held(*args: P.args, **kwargs: P.kwargs) -> R:
            folder = Path(signature(stage).bind(*args, **kwargs).arguments[parameter])
            lock, is_new = folder / ".redteam.lock", not folder.exists()
            with locked(lock, reentrant=True):
                try:
                    return stage(*args, **kwargs)
                finally:
                    with suppress(OSError):
                        if is_new and list(folder.iterdir()) == [lock]:  # bad input leaves nothing behind
                            lock.unlink()
                            folder.rmdir()

        return held

    return decorate
