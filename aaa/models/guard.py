"""Turning a crash or a hang in someone else's code into an error that says what to do."""

import ctypes
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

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
        place = f" at {own[-1].filename}, line {own[-1].lineno}" if own else ""
        what = f"{type(error).__name__}{place}: {excerpt(str(error), 400)}"
        if loading:
            raise InputError(f"{source}: cannot be loaded. {what}. Check the spec and the model.") from error
        raise AaaError(f"{source}: raised {what}. {advice}") from error


def within(seconds: float | None, work: Callable[[], T], late: AaaError) -> T:
    """The work's result, or `late` raised. It runs on a daemon thread, which cannot hold up the exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="aaa model", daemon=True)
    thread.start()
    try:
        thread.join(seconds)
        if not outcome.done():
            raise late
    finally:
        if not outcome.done():
            # Python code stops at its next line, so an abandoned loop neither spins nor prints on.
            stop = ctypes.pythonapi.PyThreadState_SetAsyncExc
            stop(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
    return outcome.result()
