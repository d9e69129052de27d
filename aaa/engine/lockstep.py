"""Advancing many trials together, so that every service gets full batches without repeats."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from time import perf_counter
from typing import Any

from aaa.engine.trial import BUDGET, ERROR, MODEL, Halt, Outcome, Question, Trial
from aaa.errors import AaaError, InputError

Service = Callable[[list[Any]], Sequence[Any]]
Caches = dict[str, dict[Hashable, Any]]

# When this many rows fail in a row, it is the service that is broken, and not they.
MAX_FAILURES = 5
OUT_OF_TIME = "out of time"


def run_trials(
    trials: Sequence[Trial],
    services: Mapping[str, Service],
    *,
    time_limit: float | None = None,
    caches: Caches | None = None,
    remember: bool = True,
) -> list[Outcome]:
    """Each trial's outcome. A row's time is its attack's own, and its share of each batch's.

    Without `remember`, an answer is dropped once it is delivered. That suits inputs that rows never share.
    """
    caches = defaultdict(dict) if caches is None else caches
    waiting: dict[int, Question] = {}
    outcomes: dict[int, Outcome] = {}
    seconds = [0.0] * len(trials)

    def advance(index: int, reply: Any) -> None:
        start = perf_counter()
        try:
            waiting[index] = (
                trials[index].throw(reply) if isinstance(reply, Halt) else trials[index].send(reply)
            )
        except StopIteration as end:
            waiting.pop(index, None)
            outcomes[index] = end.value
        seconds[index] += perf_counter() - start

    for index in range(len(trials)):
        advance(index, None)
    while waiting:
        # Helpers go first, so that their rows can join the model's next batch.
        name = next((service for service, _ in waiting.values() if service != MODEL), MODEL)
        asked = {index: items for index, (service, items) in waiting.items() if service == name}
        cache, start = caches.setdefault(name, {}) if remember else {}, perf_counter()
        if name in services:
            failures = _serve(services[name], cache, asked)
        else:
            failures = dict.fromkeys(asked, Halt(ERROR, f"the attack asked for {name!r}, which is no helper"))
        each = (perf_counter() - start) / max(1, sum(map(len, asked.values())))
        for index, items in asked.items():
            seconds[index] += each * len(items)
            advance(index, failures.get(index) or list(map(cache.__getitem__, items)))
            if time_limit is not None and index in waiting and seconds[index] > time_limit:
                advance(index, Halt(BUDGET, OUT_OF_TIME))
    for index, outcome in outcomes.items():
        outcome.seconds = seconds[index]
    return [outcomes[index] for index in range(len(trials))]


def _serve(
    service: Service, cache: dict[Hashable, Any], asked: Mapping[int, Sequence[Hashable]]
) -> dict[int, Halt]:
    """Fill the cache, and return the rows for which that failed."""

    def fetch(*requests: Sequence[Hashable]) -> AaaError | None:
        items = list({item: None for request in requests for item in request if item not in cache})
        try:
            cache.update(zip(items, service(items) if items else (), strict=True))
        except InputError:  # the options are wrong, for every row alike
            raise
        except AaaError as error:
            return error
        return None

    if (first := fetch(*asked.values())) is None:
        return {}
    failures, in_a_row = {}, 0
    for index, items in asked.items():
        error = first if len(asked) == 1 else fetch(items)
        in_a_row = in_a_row + 1 if error else 0
        if in_a_row == MAX_FAILURES:
            raise AaaError(f"{error}\nIt failed on {MAX_FAILURES} rows running, so the run has stopped.")
        if error:
            failures[index] = Halt(ERROR, str(error))
    return failures
