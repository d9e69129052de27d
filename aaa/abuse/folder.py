"""Writing a challenge folder without leaving old files in it, or destroying the user's predictions."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from aaa.abuse import manifest, sets
from aaa.abuse.challenges import Challenges
from aaa.abuse.results import FORMAT
from aaa.abuse.word_filter import listing
from aaa.errors import InputError, some
from aaa.files.atomic import json_pieces, replace_files
from aaa.files.labelled import tsv_lines
from aaa.files.text import file_sha256
from aaa.report.saving import check_results
from aaa.text.attacks import ATTACKS

CUE_WORDS, TRAINING_PART = "cue_words.txt", "training_part.jsonl"
_PART_HASH = "training_part_sha256"


def write_challenges(challenges: Challenges, folder: Path, *, force: bool = False) -> None:
    old, stored = (
        check_replaceable(folder, force=force, also=challenges.sets),
        manifest.to_manifest(challenges),
    )
    part = challenges.training_part
    old += check_training_part(folder, splits=part is not None, force=force)
    files = {
        sets.file_name(name): tsv_lines(rows.texts, rows.labels) for name, rows in challenges.sets.items()
    }
    if challenges.cue_words:
        files[CUE_WORDS] = listing(challenges.cue_words)
    if part:
        rows = zip(part.rows, part.posts, part.labels, strict=True)
        text = "".join(json.dumps({"row": n, "post": post, "label": label}) + "\n" for n, post, label in rows)
        files[TRAINING_PART], stored[_PART_HASH] = [text], hashlib.sha256(text.encode()).hexdigest()
    files[manifest.NAME] = json_pieces(stored)
    replace_files(folder, files, remove=old)


def check_training_part(folder: Path, *, splits: bool, force: bool) -> list[Path]:
    """An earlier split's training part, which must not outlive its challenges. The user's own stays."""
    if not (path := folder / TRAINING_PART).is_file():
        return []
    with suppress(InputError):
        if manifest.read_json(folder / manifest.NAME).get(_PART_HASH) == file_sha256(path):
            return [path]
    if splits and not force:
        raise InputError(
            f"{path}: is not as gen wrote it, and would be overwritten. Move it, or pass --force."
        )
    return []


def check_replaceable(folder: Path, *, force: bool = False, also: Iterable[str] = ()) -> list[Path]:
    """The folder's challenge files and their results, provided that the user has added nothing to them.

    `also` names further sets that are about to be written.
    """
    old = _old_files(folder, also, force=force)
    changed = [path.name for path, sha256 in old.items() if not force and not _is_untouched(path, sha256)]
    if changed:
        raise InputError(
            f"{folder}: holds predictions or other edits, in {some(changed, 3)}. "
            "This run would destroy them. Move those files, choose another folder with --out, or "
            "pass --force to overwrite them."
        )
    stale = []
    with suppress(InputError):  # Any other run's results are not made stale, and stay.
        stale = check_results(folder, FORMAT) if old else []
    return [*old, *stale]


def _old_files(folder: Path, also: Iterable[str], *, force: bool) -> dict[Path, str | None]:
    """The challenge files in the folder, each with the hash that it was written with, if that is known."""
    names = (*sets.CORE, sets.HATECHECK, *(sets.ATTACK_PREFIX + attack for attack in ATTACKS), *also)
    hashes: dict[str, str | None] = dict.fromkeys(map(sets.file_name, names))
    path = folder / manifest.NAME
    if path.is_file():
        try:
            hashes |= {
                sets.file_name(k): entry["sha256"] for k, entry in manifest.read_json(path)["sets"].items()
            }
        except (InputError, LookupError, TypeError, AttributeError):
            if not force:
                raise InputError(
                    f"{path}: is damaged, or is not gen's. Choose another folder with --out, "
                    "or pass --force to overwrite it."
                ) from None
    return {path: hashes[path.name] for path in sorted(folder.glob("*.tsv")) if path.name in hashes}


def _is_untouched(path: Path, sha256: str | None) -> bool:
    if sha256 is not None:
        return file_sha256(path) == sha256
    # Adversifier writes no hatecheck.tsv, so one that no manifest lists is the user's own data.
    if path.stem == sets.HATECHECK:
        return False
    # So is a file of these names, unless it stands among gen's files and their manifest is lost.
    manifest_lost = path.with_stem(sets.ORIGINAL).exists() and not path.with_name(manifest.NAME).exists()
    if path.stem in sets.SCORECARD and not manifest_lost:
        return False
    with path.open("rb") as file:
        return all(line.count(b"\t") == 1 for line in file if line.strip())
