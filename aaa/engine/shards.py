"""Shards are the unit of work: fixed whatever the number of workers, and kept once finished."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from aaa.engine.trial import STATUSES
from aaa.errors import AaaError, InputError, require
from aaa.files.atomic import replace_files
from aaa.files.decoding import parse_json

SHARD_ROWS = 64
_PATTERN = "rows-[0-9]*-[0-9]*.json"
Record = dict[str, Any]


def plan_shards(sizes: Sequence[int], most: int, rows: int | None = None) -> list[range]:
    """Runs of up to `rows` or SHARD_ROWS rows. One ends early where its rows' sizes would pass `most`."""
    shards, start, total = [], 0, 0
    for row, size in enumerate(sizes):
        if row > start and (row - start == (rows or SHARD_ROWS) or total + size > most):
            shards.append(range(start, row))
            start, total = row, 0
        total += size
    return [*shards, range(start, len(sizes))] if sizes else []


class ShardStore:
    def __init__(self, out: Path) -> None:
        self.folder = out / "shards"

    def save(self, shard: range, records: list[Record]) -> None:
        replace_files(self.folder, {self._name(shard): [json.dumps(records, allow_nan=False)]})

    def load(self, shard: range) -> list[Record]:
        """Nothing, if the shard is missing or damaged: it is then simply run again."""
        try:
            records = parse_json((self.folder / self._name(shard)).read_bytes())
        except (FileNotFoundError, ValueError):
            return []
        whole = isinstance(records, list) and len(records) == len(shard)
        known = whole and all(isinstance(each, dict) and each.get("status") in STATUSES for each in records)
        return records if known else []

    def holds_work(self) -> bool:
        return any(self.folder.glob(_PATTERN))

    def clear(self) -> None:
        for path in self.folder.glob(_PATTERN):
            path.unlink()
        with suppress(OSError):  # it may hold something of the user's
            self.folder.rmdir()

    @staticmethod
    def _name(shard: range) -> str:
        return f"rows-{shard.start}-{shard.stop}.json"


class Workers:
    """An executor, and how many tasks to keep in it. Without one, tasks run here."""

    def __init__(self, executor: Executor | None = None, width: int = 1) -> None:
        self._executor, self._width = executor, width

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return next(self.map(function, [(None, arguments)]))[1]

    def map(
        self, function: Callable[..., Any], tasks: Iterable[tuple[Any, tuple[Any, ...]]]
    ) -> Iterator[tuple[Any, Any]]:
        """Each task's key and result, as they finish. Few are in flight, so that memory stays flat."""
        if self._executor is None:
            yield from ((key, function(*arguments)) for key, arguments in tasks)
            return
        pending, running = iter(tasks), dict[Future[Any], Any]()
        try:
            while True:
                while len(running) < 2 * self._width and (task := next(pending, None)):
                    running[self._executor.submit(function, *task[1])] = task[0]
                if not running:
                    return
                # What has finished is handed over before any failure is raised.
                done = wait(running, return_when=FIRST_COMPLETED).done
                for future in sorted(done, key=lambda each: each.cancelled() or each.exception() is not None):
                    yield running.pop(future), future.result()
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


@contextmanager
def open_workers(workers: int = 1, scheduler: str | Executor | None = None) -> Iterator[Workers]:
    if workers < 1 or (workers > 1 and isinstance(scheduler, str)):
        raise InputError("Give --workers a number from 1 up, or else --scheduler.")
    if isinstance(scheduler, Executor):
        yield Workers(scheduler, max(workers, os.cpu_count() or 1))
    elif scheduler is not None:
        with _connect(scheduler) as client:
            yield Workers(client.get_executor(pure=False), max(4, sum(client.nthreads().values())))
    elif workers == 1:
        yield Workers()
    else:
        # Unlike multiprocessing, loky does not run the caller's script again, and can send it a lambda.
        from joblib import cpu_count
        from joblib.externals.loky import ProcessPoolExecutor

        threads = {
            "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(max(1, cpu_count() // workers))
        }
        pool = ProcessPoolExecutor(workers, initializer=_end_with, initargs=(os.getpid(),), env=threads)
        try:
            yield Workers(pool, workers)
        finally:
            pool.shutdown(kill_workers=True)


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
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _lost(error: Exception) -> AaaError:
    return AaaError(
        f"The workers were lost ({type(error).__name__}: {str(error).partition(chr(10))[0][:200]}). "
        "Finished rows are kept, so run the same command again."
    )
