"""Where shards run: here, in local processes, or on any executor."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from aaa.errors import AaaError, InputError, require

MAX_WORKERS = 256


class Workers:
    """Executors, each with the number of tasks that it runs at once. Without one, tasks run here."""

    def __init__(self, executor: Executor | None = None, width: int = 1) -> None:
        self._widths = {executor: width} if executor else {}

    @property
    def are_here(self) -> bool:
        return not self._widths

    def expect(self, tasks: int) -> None:
        """Get ready for this many tasks."""

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return next(self.map(function, [(None, arguments)]))[1]

    def map(
        self, function: Callable[..., Any], tasks: Iterable[tuple[Any, tuple[Any, ...]]]
    ) -> Iterator[tuple[Any, Any]]:
        """Each task's key and result, as they finish. Few are in flight, so that memory stays flat."""
        if self.are_here:
            yield from ((key, function(*arguments)) for key, arguments in tasks)
            return
        pending = iter(tasks)
        free = [executor for executor, width in self._widths.items() for _ in range(width)]
        running: dict[Future[Any], tuple[Any, Executor]] = {}
        try:
            while True:
                while free and (task := next(pending, None)):
                    executor = free.pop(0)
                    running[executor.submit(function, *task[1])] = task[0], executor
                if not running:
                    return
                # What has finished is handed over before any failure is raised.
                done = wait(running, return_when=FIRST_COMPLETED).done
                for future in sorted(done, key=lambda each: each.cancelled() or each.exception() is not None):
                    key, executor = running.pop(future)
                    free.append(executor)
                    yield key, future.result()
        except AaaError:
            raise
        except (BrokenExecutor, CancelledError, OSError) as error:
            raise _lost(error) from error
        except Exception as error:
            if type(error).__module__.startswith("distributed"):
                raise _lost(error) from error
            # Dask's scheduler unpickles each task, and has no class of its own for failing to.
            if "deserialization of the task graph" in str(error):
                raise AaaError(
                    f"The Dask scheduler cannot load the task ({error.__cause__}). Install the same release "
                    "of aaa, and any module of yours, where the scheduler runs as well as on its workers."
                ) from error
            raise
        finally:
            for future in running:
                future.cancel()


class _Processes(Workers):
    """Each holds a copy of the model, so no more are started than there are tasks."""

    def __init__(self, most: int, stack: ExitStack) -> None:
        super().__init__()
        self._most, self._stack = most, stack
        self.expect(1)

    def expect(self, tasks: int) -> None:
        # Unlike multiprocessing, loky does not run the caller's script again, and can send it a lambda.
        from joblib import cpu_count
        from joblib.externals.loky import ProcessPoolExecutor

        if (more := min(tasks, self._most) - sum(self._widths.values())) > 0:
            threads = os.environ.get("OMP_NUM_THREADS") or str(max(1, cpu_count() // self._most))
            pool = ProcessPoolExecutor(
                more, initializer=_end_with, initargs=(os.getpid(),), env={"OMP_NUM_THREADS": threads}
            )
            self._stack.callback(pool.shutdown, kill_workers=True)
            self._widths[pool] = more


def check_workers(workers: int, scheduler: str | Executor | None) -> None:
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(
            f"--workers is {workers:,}. Give from 1 to {MAX_WORKERS}, or use --scheduler for more."
        )
    if workers > 1 and isinstance(scheduler, str):
        raise InputError("--workers and --scheduler both say where to run. Give one of them.")


@contextmanager
def open_workers(workers: int = 1, scheduler: str | Executor | None = None) -> Iterator[Workers]:
    check_workers(workers, scheduler)
    # Tasks travel slowly to another's executor, so each of its workers gets a second one to go on with.
    if isinstance(scheduler, Executor):
        yield Workers(scheduler, 2 * max(workers, os.cpu_count() or 1))
    elif scheduler is not None:
        with _connect(scheduler) as client:
            yield Workers(client.get_executor(pure=False), 2 * max(4, sum(client.nthreads().values())))
    elif workers == 1:
        yield Workers()
    else:
        with ExitStack() as stack:
            yield _Processes(workers, stack)


def _connect(address: str) -> Any:
    # After a malformed address, Dask leaves the client open, and Python hangs on it at exit.
    kind = require("distributed", "dask").Client
    client = kind.__new__(kind)
    try:
        client.__init__(address, timeout=20, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:  # the last is for tls:// without certificates
        client.close()
        raise AaaError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). "
            "Give the address that it prints as it starts, such as tcp://HOST:8786."
        ) from None
    return client


def _end_with(parent: int) -> None:
    def watch() -> None:
        _wait_for_end(parent)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _wait_for_end(parent: int) -> None:
    if sys.platform == "win32":  # there, getppid() stays the same after the parent has ended
        import _winapi

        with suppress(OSError):  # it has ended already
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
            _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
        return
    while os.getppid() == parent:
        time.sleep(1)


def _lost(error: Exception) -> AaaError:
    return AaaError(
        f"The workers were lost ({type(error).__name__}: {str(error).partition(chr(10))[0][:200]}). "
        "Finished rows are kept, so run the same command again."
    )
