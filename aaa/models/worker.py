"""Keeping a Python model in a process of its own.

Only a process can be stopped in the middle of a regular expression or of native code, can crash without
taking the answers with it, and can have all its output sent to stderr.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from aaa.errors import AaaError, InputError
from aaa.models.backend import Backend, Traits
from aaa.models.guard import explained, too_slow, within
from aaa.models.options import ModelOptions
from aaa.models.processes import ending, kill
from aaa.models.shapes import plain

Loader = Callable[[str, str, ModelOptions], Backend]
"""Takes the model's name for messages, the spec without its prefix, and the options."""

# multiprocessing would run the caller's main script again, and is refused inside a daemonic worker.
_START = "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import aaa.models.worker as w; w.serve()"


@contextmanager
def open_worker(
    load: Loader, name: str, target: str, options: ModelOptions, load_seconds: float | None
) -> Iterator[Backend]:
    worker = _Worker(name, (load, name, target, options), options.timeout, load_seconds)
    try:
        traits, services = worker.start()
        yield Backend(
            partial(worker.call, None), traits, {each: partial(worker.call, each) for each in services}
        )
    finally:
        worker.stop(grace=2)


class _Worker:
    def __init__(self, name: str, job: object, seconds: float, load_seconds: float | None) -> None:
        self._name, self._job, self._seconds, self._load_seconds = name, job, seconds, load_seconds
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> tuple[Traits, list[str]]:
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        late = AaaError(f"{self._name}: did not finish loading in time. If it is just slow, raise --timeout.")
        try:
            offer: tuple[Traits, list[str]] = self._ask(self._job, self._load_seconds, late)
        except AaaError:
            self.stop()
            raise
        return offer

    def call(self, service: str | None, items: list[Any]) -> Any:
        if self._process is None:  # the last call crashed or hung
            self.start()
        return self._ask((service, items), self._seconds, too_slow(self._name, self._seconds))

    def stop(self, grace: float = 0) -> None:
        process, self._process = self._process, None
        if process is None or process.stdin is None or process.stdout is None:
            return
        try:
            if grace:  # an idle model may have files to flush
                with suppress(OSError, subprocess.TimeoutExpired):
                    process.stdin.close()
                    process.wait(grace)
        finally:
            kill(process)
        with suppress(OSError):
            process.stdout.close()
            process.stdin.close()

    def _ask(self, request: object, seconds: float | None, late: AaaError) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        requests, replies = process.stdin, process.stdout

        def exchange() -> Any:
            try:
                _send(requests, (request, seconds))
                return pickle.load(replies)
            except (EOFError, OSError, pickle.UnpicklingError):
                raise AaaError(
                    f"{self._name}: its process {ending(process.wait())}. "
                    "See what it printed above, or try a lower --batch-size."
                ) from None

        try:
            reply = within(seconds, exchange, late)
        except BaseException:
            self.stop()
            raise
        if isinstance(reply, BaseException):
            raise reply
        return reply


def serve() -> None:
    """The child's side: load the model, then answer until the parent hangs up."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("r+") as nowhere, suppress(EOFError, BrokenPipeError):
        os.dup2(nowhere.fileno(), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        backend, name = None, ""
        while True:
            request, seconds = pickle.load(requests)
            if seconds:  # a stuck model must end even if the parent has been killed
                faulthandler.dump_traceback_later(seconds + 5, exit=True, file=nowhere)
            reply: object
            try:
                if backend is None:
                    load, name, target, options = request
                    with explained(name, loading=True):
                        backend = load(name, target, options)
                    reply = backend.traits, list(backend.services)
                else:
                    service, items = request
                    with explained(name):
                        reply = backend.services[service](items) if service else plain(backend.predict(items))
            except AaaError as error:
                reply = (InputError if isinstance(error, InputError) else AaaError)(str(error))
            except KeyboardInterrupt:
                reply = KeyboardInterrupt()
            faulthandler.cancel_dump_traceback_later()
            _send(replies, reply)


def _send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
