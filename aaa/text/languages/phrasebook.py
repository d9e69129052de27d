"""A language's data file, CODE.toml in this folder. docs/languages.md describes its keys."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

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


@cache
def phrasebook_codes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


@cache
def find_phrasebook(code: str) -> Phrasebook | None:
    if code not in phrasebook_codes():
        return None
    import tomllib

    text = (_FOLDER / f"{code}.toml").read_text(encoding="utf-8")
    keys = tomllib.loads(text)
    keys |= {key: keys[key].split() for key in _WORD_LISTS if key in keys}
    keys["quotes"] = tuple(keys["quotes"])
    return Phrasebook(sha256=hashlib.sha256(text.encode()).hexdigest(), **keys)
