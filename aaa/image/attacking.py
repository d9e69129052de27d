"""aaa.attack for images: one attack on one set of images."""

import hashlib
import tempfile
import time
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from aaa._version import VERSION
from aaa.engine.limit import check_limit
from aaa.engine.resume import JOURNAL, JOURNAL_FORMAT, ROWS, check_rows_file, resume, write_rows
from aaa.engine.shards import Record, ShardStore, open_workers
from aaa.engine.trial import ERROR
from aaa.errors import InputError, excerpt, require
from aaa.files.journal import open_journal
from aaa.files.text import PathLike
from aaa.image.attacks import ATTACKS, ImageAttack
from aaa.image.data import Images, read_images, split_options
from aaa.image.job import Job
from aaa.image.live import LOADED, LiveRun
from aaa.image.results import FORMAT, ImageAttackResults, Success
from aaa.image.store import label_array, remove_images, write_images
from aaa.models.pixels import NetworkOptions
from aaa.report.attacks import Tally, signature
from aaa.report.saving import check_results, remove_results

ADVERSARIAL = "adversarial"


def attack_images(
    data: Any,
    attack: str | ImageAttack,
    model: Any = None,
    *,
    out: PathLike | None = None,
    rounds: bool = False,
    force: bool = False,
    limit: int | None = None,
    target: object = None,
    budget: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    epsilon: float | str | None = None,
    params: Mapping[str, Any] | None = None,
    workers: int = 1,
    scheduler: str | Executor | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> ImageAttackResults:
    """Attack a model on `data`: an .npz file, a folder for each class, a table of paths, or a pair (x, y).

    `model` is a spec, a torch module, a function or an object that can predict. `params` are the attack's.
    `options` say how to read the images and call the model, as the flags of `aaa attack` do.
    """
    started = time.perf_counter()
    if rounds or model is None:
        raise InputError(
            "An image attack needs --model SPEC, and cannot run in --rounds. For a model that only answers "
            "files, use `aaa images gen`."
        )
    check_limit(limit)
    layout, calling, network = split_options("attack", options)
    name, found = _find(attack)
    settled = found.settle(name, {**(params or {}), **({} if epsilon is None else {"epsilon": epsilon})})
    budget = found.budget if budget is None else budget
    job = Job(name=name, attack=found, params=settled, budget=budget, seed=seed, time_limit=time_limit)
    require("PIL.Image", "images")
    with ExitStack() as stack:
        folder = Path(out if out is not None else stack.enter_context(tempfile.TemporaryDirectory()))
        journal = stack.enter_context(open_journal(folder / JOURNAL, *JOURNAL_FORMAT))
        _remove_earlier(folder, data)
        images = read_images(data, layout)
        settings = _settings(images, job, network, target, limit)
        reading = {"form": asdict(images.form), "outputs": calling.outputs, "classes": calling.classes}
        stack.callback(LOADED.release)
        pool = stack.enter_context(open_workers(workers, scheduler))
        run = LiveRun(images, job, images.model(model, calling, network), target, limit, pool, progress)
        earlier = resume(folder, journal, settings | reading, run.warnings, force=force)
        tally, successes = Tally(), list[Success]()
        records = tally.count(_set_aside(run.run(folder, journal, earlier), images, successes))
        source = list(records) if out is None else folder / ROWS
        if out is not None:
            write_rows(folder, records)
        results = ImageAttackResults(
            attack=name,
            summary=found.summary,
            budget=budget,
            targeted=target is not None,
            signature=signature(settings),
            tally=tally,
            seconds=time.perf_counter() - started,
            notes=[*images.notes, *run.notes],
            cautions=run.warnings,
            source=source,
            images=images,
            successes=successes,
            labels_only=run.labels_only,
            epsilon=settled["epsilon"] if found.bounded else None,
        )
        if out is not None:
            _save(folder, results)
        if not tally.statuses[ERROR]:
            journal.clear()
            ShardStore(folder).clear()
        return results


def _find(attack: str | ImageAttack) -> tuple[str, ImageAttack]:
    if isinstance(attack, ImageAttack):
        own = (name for name, each in ATTACKS.items() if each is attack)
        return next(own, getattr(attack.search, "__name__", "custom")), attack
    if attack not in ATTACKS:
        raise InputError(
            f"--attack {excerpt(str(attack))} is no image attack. They are: {', '.join(ATTACKS)}."
        )
    return attack, ATTACKS[attack]


def _remove_earlier(folder: Path, data: Any) -> None:
    """A failed run must leave nothing that looks current."""
    check_rows_file(folder, data)
    check_results(folder, FORMAT)
    remove_images(folder, ADVERSARIAL, [data])
    remove_results(folder, FORMAT)
    (folder / ROWS).unlink(missing_ok=True)


def _set_aside(records: Iterable[Record], images: Images, successes: list[Success]) -> Iterator[Record]:
    """Moves each PNG file from its record to `successes`."""
    for record in records:
        if png := record.pop("png"):
            successes.append(Success(record, b64decode(png)))
        if images.files:
            record["file"] = images.files[record["row"]]
        yield record


def _save(folder: Path, results: ImageAttackResults) -> None:
    rows = [each.record["row"] for each in results.successes]
    write_images(
        folder,
        ADVERSARIAL,
        zip(rows, (each.png for each in results.successes), strict=True),
        x=results.adversarial,
        y=label_array(results.images.labels[row] for row in rows),
        row=np.array(rows, int),
    )
    results.save_report(folder)


def _settings(
    images: Images, job: Job, network: NetworkOptions, target: object, limit: int | None
) -> dict[str, Any]:
    """All that the outcomes depend on, but for the model."""
    shown = {**job.params, **{key: value or None for key, value in vars(network).items()}}
    return {
        "aaa": VERSION,
        "attack": job.name,
        "data": images.sha256[:8],
        "seed": job.seed,
        "budget": job.budget,
        **{key.replace("_", "-"): _short(value) for key, value in shown.items()},
        "target": None if target is None else str(target),
        "limit": limit,
        "time-limit": job.time_limit,
    }


def _short(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, tuple):
        return ",".join(str(_short(each)) for each in value)
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if len(text) < 30 else hashlib.sha256(text.encode()).hexdigest()[:8]
