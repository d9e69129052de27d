"""The model that a worker has loaded for the run in hand, so that each shard need not load it again."""

import atexit
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


class Loaded:
    """Threads take turns with it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._run = ""
        self._stack = ExitStack()
        self._thing: Any = None
        atexit.register(self._close)

    @contextmanager
    def use(self, run: str, load: Callable[[], AbstractContextManager[T]]) -> Iterator[T]:
        """The model for this run, loaded once. A long-lived worker drops an earlier run's."""
        with self._lock:
            if run != self._run:
                self._close()
                self._thing = self._stack.enter_context(load())
                self._run = run
            yield self._thing

    def release(self) -> None:
        with self._lock:
            self._close()

    def _close(self) -> None:
        self._run, self._thing = "", None
        self._stack.close()
