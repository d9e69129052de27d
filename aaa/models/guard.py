"""Turning a crash or a hang in someone else's code into an error that says what to do."""

import ctypes
import os
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from aaa.errors import AaaError, InputError, excerpt

T = TypeVar("T")

_LIBRARIES = (str(Path(__file__).parent), "<", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
_TEXT_ADVICE = "It must take a list of any texts and give an answer for each."


def too_slow(source: str, seconds: float) -> AaaError:
    return AaaError(
        f"{source}: gave no answer in {seconds:g} s. "
        "If it is slow and not stuck, raise --timeout or lower --batch-size."
    )


def last_words(log: bytes) -> str:
    """The end of a program's log, as a sentence for a message."""
    lines = log.decode(errors="replace").strip().splitlines()
    return f" Its log ends: {excerpt(' | '.join(lines[-5:])[-500:], 500)}." if lines else ""


@contextmanager
def explained(source: str, *, loading: bool = False, advice: str = _TEXT_ADVICE) -> Iterator[None]:
    """Report whatever the model raises, sys.exit() included, with the last line of the user's own code."""
    try:
        yield
    except (AaaError, KeyboardInterrupt):
        raise
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]
        location = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        what = f"{type(error).__name__}{location}: {excerpt(str(error), 400)}"
        if loading:
            raise InputError(f"{source}: cannot be loaded. {what}. Check the spec and the model.") from error
        raise AaaError(f"{source}: raised {what}. {advice}") from error


def within(seconds: float | None, work: Callable[[], T], late: Exception) -> T:
    """The work's result, or `late` raised. It runs on a daemon thread, which cannot hold up the exit."""
    outcome: Future[T] = Future()
    try:
        runner = _IDLE.pop()
    except IndexError:
        runner = _Runner()
    try:
        runner.jobs.put((work, outcome))
        with suppress(TimeoutError):
            outcome.exception(seconds)
    finally:
        if finished := outcome.done():
            _IDLE.append(runner)
        else:
            runner.abandon()
    if not finished:
        raise late
    return outcome.result()


class _Runner:
    """Threads are kept, since torch sets itself up anew on each, which doubles the cost of a small call."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="aaa model", daemon=True)
        self._thread.start()

    def abandon(self) -> None:
        """Stop the thread at its next line of Python, so that a loop neither spins nor prints on."""
        stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
        stop(ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(SystemExit))
        self.jobs.put(None)

    def _serve(self) -> None:
        while job := self.jobs.get():
            try:
                job[1].set_result(job[0]())
            except BaseException as error:
                job[1].set_exception(error)
            del job  # or it would keep the model alive


_IDLE: list[_Runner] = []
if hasattr(os, "register_at_fork"):  # a forked child has none of the threads
    os.register_at_fork(after_in_child=_IDLE.clear)
