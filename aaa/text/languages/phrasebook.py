"""A language's data file: CODE.toml in this folder, or the user's own. docs/languages.md has the keys."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from aaa.errors import InputError, excerpt
from aaa.text.graphemes import pattern

_FOLDER = Path(__file__).parent


@dataclass(frozen=True, kw_only=True)
class Phrasebook:
    sha256: str
    name: str
    # The opening and the closing mark.
    quotes: tuple[str, str]
    # Sentences with <tweet>. Those for training are never used in a test.
    objecting: Sequence[str]
    endorsing: Sequence[str]
    training_objecting: Sequence[str]
    training_endorsing: Sequence[str]
    # Sentences with {}, and the names that go there: each group's by its English name, and the control's.
    identity: Sequence[str]
    groups: Mapping[str, Sequence[str]]
    hobbies: Sequence[str]
    # A pattern for the words with which a post would seem to speak of a group named before it.
    refers_back: str
    prose: Sequence[str]
    # The rest are words with spaces between them in the file.
    friendly: Sequence[str]
    insults: Sequence[str]
    doubtful: Sequence[str]
    stop_words: Sequence[str] = ()
    negations: Sequence[str] = ()
    # What is written on to the front of a word, such as Arabic's article.
    prefixes: Sequence[str] = ()


_WORD_LISTS = ("friendly", "insults", "doubtful", "stop_words", "negations", "prefixes")
# Each list of sentences, and what every one must hold exactly once.
_SLOTS = {
    **dict.fromkeys(("objecting", "endorsing", "training_objecting", "training_endorsing"), "<tweet>"),
    "identity": "{}",
    "hobbies": "",
    "prose": "",
}


@cache
def phrasebook_codes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


@cache
def find_phrasebook(code: str) -> Phrasebook | None:
    if code not in phrasebook_codes():
        return None
    path = _FOLDER / f"{code}.toml"
    return parse_phrasebook(path.read_text(encoding="utf-8"), path)


def parse_phrasebook(text: str, source: Path) -> Phrasebook:
    """The data file with this text, once it is known to be whole."""
    import tomllib

    try:
        return Phrasebook(sha256=hashlib.sha256(text.encode()).hexdigest(), **_checked(tomllib.loads(text)))
    except ValueError as error:
        raise InputError(f"{source}: {error}. Follow {_FOLDER / 'pt.toml'}, which is a whole one.") from None


def _checked(keys: dict[str, Any]) -> dict[str, Any]:
    """The keys as the fields of a Phrasebook. The first fault is a ValueError."""
    known = {field.name: field.default for field in fields(Phrasebook) if field.name != "sha256"}
    if unknown := [key for key in keys if key not in known]:
        raise ValueError(f"the key {excerpt(unknown[0])} is unknown")
    if missing := [key for key, default in known.items() if default is MISSING and key not in keys]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    for key in ("name", "refers_back", *_WORD_LISTS):
        if not isinstance(keys.get(key, ""), str):
            raise ValueError(f"{key} must be one string")
    if len(_lines("quotes", keys["quotes"])) != 2:
        raise ValueError("quotes must have the opening mark and the closing one")
    if not isinstance(keys["groups"], dict):
        raise ValueError("groups must be a table")
    try:
        pattern(keys["refers_back"])
    except Exception as error:
        raise ValueError(f"refers_back is no regular expression ({error})") from None
    return {
        **keys,
        **{key: keys[key].lower().split() for key in _WORD_LISTS if key in keys},
        **{key: _lines(key, keys[key], slot) for key, slot in _SLOTS.items()},
        "quotes": tuple(re.sub(r"\s+", " ", mark) for mark in keys["quotes"]),
        "groups": {group: _lines(group, names) for group, names in keys["groups"].items()},
    }


def _lines(key: str, value: Any, slot: str = "") -> list[str]:
    """A list of strings, each on one line."""
    if (
        not isinstance(value, list)
        or not value
        or not all(isinstance(each, str) and each.strip() for each in value)
    ):
        raise ValueError(f"{key} must be a list of one or more strings")
    for line in value:
        if slot and line.count(slot) != 1:
            raise ValueError(f"in {key}, {excerpt(line)} must have {slot} once")
    return [" ".join(line.split()) for line in value]
