"""Sending many requests at once, within a rate limit, and trying again where that may help."""

import random
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aaa.redteam.chat import ChatModel
from aaa.redteam.failures import Transient
from aaa.redteam.records import Conversation, Reply, failed

Keep = Callable[[str, Reply], None]

# After this many requests in a row have found the service down, the rest are not sent.
GIVE_UP_AFTER = 20
FIRST_BACKOFF, MAX_BACKOFF = 0.5, 30.0
# When the run stops, replies that are on their way have been paid for. This long is given to them.
_GRACE = 2.0


@dataclass
class Gate:
    """Spaces out the requests of all threads."""

    interval: float
    stopped: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _opens: float = 0.0

    def enter(self) -> bool:
        """Wait for a turn. False means that the run has stopped."""
        while not self.stopped.is_set():
            with self._lock:
                now = time.monotonic()
                wait = self._opens - now
                if wait <= 0:
                    self._opens = now + self.interval
                    return True
            self.stopped.wait(wait)
        return False

    def hold(self, seconds: float) -> None:
        """Make all threads wait, since a wait that the server asks of one request is meant for all."""
        with self._lock:
            self._opens = max(self._opens, time.monotonic() + seconds)


def send_all(
    model: ChatModel, attempt: Callable[[Conversation], Reply], work: Mapping[str, Conversation], keep: Keep
) -> None:
    """Send the work from several threads, and pass each reply to `keep`.

    A thread does that before it takes more work, so a kill loses only what is in flight.
    """
    gate = Gate(60 / model.rate_limit if model.rate_limit else 0)
    waiting, lock = iter(work.items()), threading.Lock()
    errors: list[BaseException] = []
    outages: list[str] = []
    jitter = random.Random()
    running, closed = min(model.concurrency, len(work)), False

    def ask(conversation: Conversation) -> Reply | None:
        if len(outages) >= GIVE_UP_AFTER:
            return not_sent(outages[-1])
        tries = 0
        while gate.enter():
            try:
                reply = attempt(conversation)
            except Transient as error:
                if tries == model.retries:
                    if error.down:
                        outages.append(str(error))
                    return failed(str(error))
                if error.wait is None:
                    gate.stopped.wait(min(FIRST_BACKOFF * 2**tries, MAX_BACKOFF) * jitter.uniform(0.75, 1))
                else:
                    gate.hold(error.wait)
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
                gate.stopped.set()

    # Daemons, so that a request that hangs cannot hold up Ctrl-C.
    threads = [threading.Thread(target=serve, name="aaa request", daemon=True) for _ in range(running)]
    try:
        for thread in threads:
            thread.start()
        gate.stopped.wait()
    finally:
        gate.stopped.set()
        deadline = time.monotonic() + _GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(0, deadline - time.monotonic()))
        with lock:
            closed = True
    if errors:
        raise errors[0]


def not_sent(cause: str) -> Reply:
    return failed(f"not sent, after {GIVE_UP_AFTER} failures in a row: {cause}")
