"""manifest.json: the settings, the hashes and each row's origin. docs/files.md describes it."""

import filecmp
import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from aaa.abuse import sets
from aaa.abuse.challenges import Challenges
from aaa.abuse.sets import ChallengeSet
from aaa.errors import InputError
from aaa.files import decoding, limits

NAME = "manifest.json"
FORMAT, FORMAT_VERSION = "aaa-manifest", 1

_CURE = "Copy it again from gen's folder, or run gen again with the same files and seed."


def to_manifest(challenges: Challenges) -> dict[str, Any]:
    templates = {text: index for index, text in enumerate(dict.fromkeys(challenges.sets[sets.QUOTING].added))}
    entries = {}
    for name, rows in challenges.sets.items():
        entry: dict[str, Any] = {"sha256": rows.sha256, "source": list(rows.sources)}
        if name == sets.QUOTING:
            entry["template"] = [templates[text] for text in rows.added]
            if rows.quotes != sets.QUOTES:
                entry["quotes"] = list(rows.quotes)
        elif name == sets.FLIP:
            entry["abusive_source"] = rows.partners
        elif name in (sets.CORR_N, sets.CORR_A):
            entry["hashtags"] = rows.added
        elif name not in sets.CORE:
            entry |= {"text": rows.texts, "label": rows.labels, "groups": dict(rows.groups)}
        if name == sets.CONTROLS:
            entry["harmless_source"] = rows.partners
        if name == sets.ORIGINAL and rows.groups:
            entry["groups"] = dict(rows.groups)
        if name in sets.SCORECARD or (name == sets.ORIGINAL and rows.groups):
            entry["origins_sha256"] = _origins_sha256(rows)
        entries[name] = entry
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "dataset_name": challenges.dataset_name,
        "settings": dict(challenges.settings),
        "templates": list(templates),
        "test": {"row": challenges.rows, "label": challenges.labels, "post": challenges.posts},
        "sets": entries,
    }


def read_json(path: Path) -> dict[str, Any]:
    """The manifest as stored, once it is known to be one that this release reads."""
    stored = decoding.read_json(path, "is cut short or damaged", _CURE, limits.MAX_ANSWER_BYTES)
    found = stored.get("format") if isinstance(stored, dict) else None
    if found == "aaa-image-challenge":
        raise InputError(f"{path}: is for images. Answer index.tsv beside it, and run `aaa images eval`.")
    if found != FORMAT or not isinstance(stored, dict):
        raise InputError(f"{path}: is not a manifest that gen wrote. {_CURE}")
    if stored.get("version") != FORMAT_VERSION:
        raise InputError(
            f"{path}: has format version {stored.get('version')!r}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade aaa."
        )
    return stored


def load_challenges(path: Path) -> Challenges:
    """The challenges in a manifest, or in the folder that holds one."""
    path = path / NAME if path.is_dir() else path
    return _challenges(path, read_json(path))


def manifest_for(
    folders: Sequence[Path], gen_folder: Path, dataset_name: str
) -> tuple[Challenges | None, str]:
    """Where no answer folder has a manifest: gen's own, if it is for this data set. Also a note to show."""
    path = gen_folder / NAME
    if not path.is_file() or any((folder / NAME).exists() for folder in folders):
        return None, ""
    stored = read_json(path)
    if (other := stored.get("dataset_name")) != dataset_name:
        return None, f"{path} was not used: it is for --dataset_name {other!r}, not {dataset_name!r}."
    return _challenges(
        path, stored
    ), f"Checking the answers against {path} (--no-manifest if they are for other challenges)."


def outdated(folders: Sequence[Path], gen_folder: Path) -> Iterator[str]:
    """A warning for each folder whose own manifest gen has since replaced, for the same data set."""
    latest = gen_folder / NAME
    for path in (folder / NAME for folder in folders):
        if not (latest.is_file() and path.is_file()) or filecmp.cmp(path, latest, shallow=False):
            continue
        # A damaged manifest is reported where it is used.
        with suppress(InputError, LookupError, TypeError):
            (name, sums), (latest_name, latest_sums) = _identity(path), _identity(latest)
            if name == latest_name and sums != latest_sums:
                yield (
                    f"{path} is from another run of gen than {latest}. If these answers are left over from "
                    f"an earlier run, answer the files in {gen_folder} first."
                )


def _identity(path: Path) -> tuple[str, list[str]]:
    stored = read_json(path)
    return stored["dataset_name"], [stored["sets"][name]["sha256"] for name in sets.CORE]


def _challenges(path: Path, stored: dict[str, Any]) -> Challenges:
    try:
        names = dict.fromkeys((*sets.CORE, *stored["sets"]))
        built = {name: _restore(name, stored) for name in names}
        challenges = Challenges(built, stored["dataset_name"], stored["settings"], stored["test"]["row"])
        _ = challenges.signature
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path}: was changed after gen wrote it ({error!r}). {_CURE}") from None
    return challenges


def _restore(name: str, stored: dict[str, Any]) -> ChallengeSet:
    entry, test = stored["sets"][name], stored["test"]
    if name in sets.CORE:
        added = entry.get("hashtags") or [stored["templates"][index] for index in entry.get("template", ())]
        partners = entry.get("abusive_source", ())
        quotes = tuple(entry.get("quotes", sets.QUOTES))
        rows = sets.compose(
            name, test["post"], test["label"], entry["source"], partners=partners, added=added, quotes=quotes
        )
        rows = replace(rows, groups=entry.get("groups", {}))
    else:
        partners = entry.get("harmless_source", ())
        rows = ChallengeSet(
            name, entry["text"], entry["label"], entry["source"], partners, (), entry["groups"]
        )
    # The name becomes a file name, and the origins become indexes.
    columns = (rows.sources, *rows.groups.values())
    in_step = all(len(column) == len(rows.texts) for column in columns) and min(rows.sources) >= 0
    if name.startswith(sets.ATTACK_PREFIX):
        in_step = rows.sources == list(range(len(test["post"]))) and name.replace("-", "_").isidentifier()
    elif name in sets.SCORECARD or (name in sets.CORE and (rows.groups or "origins_sha256" in entry)):
        in_step = _origins_sha256(rows) == entry["origins_sha256"]
    elif not sets.is_set(name):
        raise KeyError(name)
    if not in_step or rows.sha256 != entry["sha256"]:
        raise ValueError(f"{name} does not match its hash")
    return rows


def _origins_sha256(rows: ChallengeSet) -> str:
    """A hash of what the manifest says that the rows are, since their scores rest on that."""
    origins = [list(rows.sources), list(rows.partners), dict(rows.groups)]
    return hashlib.sha256(json.dumps(origins, sort_keys=True).encode()).hexdigest()
