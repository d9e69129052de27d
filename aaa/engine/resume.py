"""An attack's folder: going on with unfinished work, but never mixing two runs."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from aaa._version import VERSION
from aaa.engine.shards import Record, ShardStore, Workers
from aaa.engine.trial import ERROR
from aaa.errors import InputError, some
from aaa.files.atomic import replace_files
from aaa.files.formats import is_path
from aaa.files.journal import Journal

ROWS, JOURNAL = "rows.jsonl", "attack.journal"
JOURNAL_FORMAT = "aaa-attack-journal", 1
# The key of a journal's record that holds finished work, where no shard does.
WORK = "work"

_TOLERANCE = 1e-3


def check_rows_file(folder: Path, data: Any) -> None:
    """No run may destroy a rows.jsonl that is not a result."""
    if (path := folder / ROWS).is_file():
        with path.open("rb") as file:
            ours = re.match(rb'\{"row": \d+, "status": ', file.read(50))
        if not ours or (is_path(data) and Path(data).resolve() == path.resolve()):
            raise InputError(f"{path}: would be overwritten. Move it, or choose another folder with --out.")


def write_rows(folder: Path, records: Iterable[Record]) -> None:
    replace_files(folder, {ROWS: (json.dumps(record, allow_nan=False) + "\n" for record in records)})


def resume(
    folder: Path,
    journal: Journal,
    settings: Mapping[str, Any],
    warnings: list[str],
    *,
    force: bool,
    rounds: Sequence[Path] = (),
) -> list[Any]:
    """What an earlier run with the same settings recorded. `rounds` are the folder's round files."""
    settings = json.loads(json.dumps(settings))
    first, *records = [{}] if force else list(journal.records()) or [{}]
    by_files = settings.get("rounds")
    if first | {"aaa": VERSION} == settings:
        if first.get("aaa") != VERSION and ShardStore(folder).holds_work():
            warnings.append(
                f"Some rows were finished by aaa {first.get('aaa')}, whose attack may differ. "
                "Run this again to have all from one release."
            )
        return records
    # A round's file is read by its texts, so it can serve even if the journal is lost.
    if not force and (holds_work(folder, records) or (rounds and not by_files)):
        changed = some(key for key in settings | first if first.get(key) != settings.get(key))
        cause = f"with other settings ({changed})" if first else f"whose {journal.path.name} is lost"
        raise InputError(
            f"{folder}: holds the work of a run {cause}. Choose another folder with --out, or pass --force "
            "once to discard it."
        )
    for path in rounds if force else ():
        path.unlink()
    ShardStore(folder).clear()
    journal.clear()
    journal.append(settings)
    return []


def holds_work(folder: Path, records: Sequence[Any]) -> bool:
    return ShardStore(folder).holds_work() or any("questions" in each or WORK in each for each in records)


def check_same_model(
    folder: Path,
    journal: Journal,
    earlier: Sequence[Any],
    stamp: Any,
    answers: Sequence[Any],
    *,
    steady: bool,
) -> list[str]:
    """Record the model, or refuse to finish what another one began. It returns any warning."""
    models, begun = [record for record in earlier if "stamp" in record], holds_work(folder, earlier)
    if not (models and begun):
        journal.append({"stamp": stamp, "answers": answers})
        return [
            f"{journal.path} was cut short, so the rows finished earlier may be another model's. "
            "If this one has changed since, run this again."
        ] * begun
    if models[-1]["stamp"] != stamp or (steady and not alike(models[-1]["answers"], answers)):
        raise InputError(
            f"{folder}: holds an unfinished run, and the model has changed since. "
            "Pass --force to start again, or choose another folder with --out."
        )
    return []


def alike(first: Sequence[Any], second: Sequence[Any]) -> bool:
    """Whether two lists of answers agree, but for rounding."""
    for one, other in zip(first, second, strict=False):
        if one and other:
            pairs = zip(one[1] or one[:1], other[1] or other[:1], strict=False)
            if any(abs(a - b) > _TOLERANCE for a, b in pairs):
                return False
    return True


def run_shards(
    folder: Path,
    shards: Sequence[range],
    workers: Workers,
    function: Callable[..., list[Record]],
    arguments: Callable[[range], tuple[Any, ...]],
    progress: Callable[[int, int], None],
) -> Iterator[Record]:
    """Run every shard that an earlier run has not finished. The records are then read back in order."""
    store = ShardStore(folder)
    waiting = [shard for shard in shards if not _is_finished(store.load(shard))]
    total = sum(map(len, shards))
    done = total - sum(map(len, waiting))
    progress(done, total)
    for shard, records in workers.map(function, ((shard, arguments(shard)) for shard in waiting)):
        store.save(shard, records)
        done += len(shard)
        progress(done, total)
    return (record for shard in shards for record in store.load(shard))


def _is_finished(records: list[Record]) -> bool:
    # An error may have been a passing one, so its shard is run again.
    return bool(records) and all(record["status"] != ERROR for record in records)
