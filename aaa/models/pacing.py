"""Sending many requests at once, within a rate limit, and trying again where that may help."""

import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import NoReturn, TypeVar

from aaa.errors import AaaError, InputError

Key = TypeVar("Key")
Question = TypeVar("Question")
Answer = TypeVar("Answer")

MAX_CONCURRENCY = 1000
# After this many requests in a row have found the service down, the rest are not sent.
GIVE_UP_AFTER = 20
FIRST_BACKOFF, MAX_BACKOFF = 0.5, 30.0
# When the run stops, replies that are on their way have been paid for. This long is given to them.
_GRACE = 2.0


class Transient(Exception):
    """The same request may work later. `down` says that the service takes no requests at all."""

    def __init__(self, reason: str, *, wait: float | None = None, down: bool = False) -> None:
        super().__init__(reason)
        self.wait, self.down = wait, down


@dataclass
class Pace:
    """How hard to press one service. It spaces out the requests of all threads, from one call to the next."""

    concurrency: int
    # The most requests a minute, retries included.
    rate_limit: float | None
    retries: int
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)
    _opens: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        for flag, value, low, high in (
            ("--concurrency", self.concurrency, 1, MAX_CONCURRENCY),
            ("--retries", self.retries, 0, 100),
            ("--rate-limit", self.rate_limit, 0.01, 1e9),
        ):
            if value is not None and not low <= value <= high:
                raise InputError(f"{flag} {value:g}: give a value from {low:g} to {high:,.0f}.")

    def stopping(self, name: str) -> Callable[[str], NoReturn]:
        """A way to give up that ends the run."""

        def stop(reason: str) -> NoReturn:
            tries = f" at the last of {self.retries + 1} tries" if self.retries else ""
            raise AaaError(f"{name}: {reason}{tries}. Check the server, or set --rate-limit or --retries.")

        return stop

    def enter(self, stopped: threading.Event) -> bool:
        """Wait for a turn. False means that the run has stopped."""
        while not stopped.is_set():
            with self._lock:
                now = time.monotonic()
                wait = self._opens - now
                if wait <= 0:
                    self._opens = now + (60 / self.rate_limit if self.rate_limit else 0)
                    return True
            stopped.wait(wait)
        return False

    def hold(self, seconds: float) -> None:
        """Make all threads wait, since a wait that the server asks of one request is meant for all."""
        with self._lock:
            self._opens = max(self._opens, time.monotonic() + seconds)


def send_all(
    pace: Pace,
    attempt: Callable[[Question], Answer],
    work: Mapping[Key, Question],
    keep: Callable[[Key, Answer], None],
    give_up: Callable[[str], Answer],
) -> None:
    """Send the work from several threads, and pass each answer to `keep`, one at a time.

    A thread does that before it takes more work, so a kill loses only what is in flight. `attempt` may raise
    Transient, and `give_up` makes an answer of the last such reason. Any other error stops all threads.
    """
    if not work:
        return
    stopped = threading.Event()
    waiting, lock = iter(work.items()), threading.Lock()
    errors: list[BaseException] = []
    outages: list[str] = []
    jitter = random.Random()
    running, closed = min(pace.concurrency, len(work)), False

    def ask(question: Question) -> Answer | None:
        if len(outages) >= GIVE_UP_AFTER:
            return give_up(not_sent(outages[-1]))
        tries = 0
        while pace.enter(stopped):
            try:
                reply = attempt(question)
            except Transient as error:
                if tries == pace.retries:
                    if error.down:
                        outages.append(str(error))
                    return give_up(str(error))
                if error.wait is None:
                    stopped.wait(min(FIRST_BACKOFF * 2**tries, MAX_BACKOFF) * jitter.uniform(0.75, 1))
                else:
                    pace.hold(error.wait)
                tries += 1
            else:
                with lock:
                    if len(outages) < GIVE_UP_AFTER:
                        outages.clear()
                return reply
        return None

    def serve() -> None:
        nonlocal running
        try:
            while True:
                with lock:
                    job = next(waiting, None)
                if job is None or (reply := ask(job[1])) is None:
                    break
                with lock:
                    if not closed:
                        keep(job[0], reply)
        except BaseException as error:  # the main thread raises it
            errors.append(error)
        with lock:
            running -= 1
            if errors or not running:
                stopped.set()

    # Daemons, so that a request that hangs cannot hold up Ctrl-C.
    threads = [threading.Thread(target=serve, name="aaa request", daemon=True) for _ in range(running)]
    try:
        for thread in threads:
            thread.start()
        stopped.wait()
    finally:
        stopped.set()
        deadline = time.monotonic() + _GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))
        with lock:
            closed = True
    if errors:
        raise errors[0]


def not_sent(cause: str) -> str:
    return f"not sent, after {GIVE_UP_AFTER} failures in a row: {cause}"


def asked_wait(status: int, headers: Mapping[str, str]) -> float | None:
    """The seconds that a reply asks us to wait, if it does. The headers' names are in lower case."""
    readings: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    if status == 429:  # some servers send this one with every answer
        readings.append(lambda: float(headers["x-ratelimit-reset"]) - time.time())
    for read in readings:
        with suppress(KeyError, ValueError, OverflowError):
            if (seconds := read()) >= 0:
                return seconds
    return None
