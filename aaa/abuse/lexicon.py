"""Words that are abusive or profane in themselves."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from aaa.abuse.tokens import normal_form
from aaa.errors import AaaError, InputError, excerpt
from aaa.files.cells import name_key
from aaa.files.text import numbered_lines

_ADDITIONS = Path(__file__).with_name("data") / "lexicon.txt"
_HURTLEX_COLUMN = 4
_LEET = str.maketrans("013457$@", "oieastsa")
_ENDINGS = (
    "es",
    "ed",
    "er",
    "ers",
    "in",
    "ing",
    "ings",
    "y",
    "ies",
    "ish",
    "ness",
    "a",
    "as",
    "az",
    "ah",
    "ass",
)
_SOUNDS = {"ph": "f", "ck": "k", "cc": "k", "q": "g", "z": "s", "y": "i"}
_HELD = re.compile(r"(.)\1\1+")
_SOUND = re.compile("|".join(_SOUNDS))
# Shorter stems and skeletons match too many innocent words: "as" is not a respelling.
_SHORTEST = 4


class Lexicon:
    """Matches its entries, and their inflected and respelt forms. `*root*` matches inside any word."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries = frozenset(entries)
        self._roots = sorted(entry[1:-1] for entry in self.entries if _is_root(entry))
        self._words = {entry.strip("*") for entry in self.entries}
        self._skeletons = {_skeleton(word): word for word in sorted(self._words, key=lambda w: (-len(w), w))}
        self.match = lru_cache(maxsize=1 << 17)(self._match)

    def _match(self, word: str) -> str | None:
        """The entry that a lower-case word is a form of."""
        # A letter held for emphasis stands for one letter or two.
        spellings = [word, _HELD.sub(r"\1\1", word), _HELD.sub(r"\1", word)] if _HELD.search(word) else [word]
        stems = [stem for spelling in spellings for stem in _stems(spelling)]
        for stem in stems:
            if stem in self._words:
                return stem
        for stem in stems:
            # Respelling a stem takes two guesses, so it needs a longer match: "twitter" is not "twit".
            skeleton, shortest = _skeleton(stem), _SHORTEST + (len(word) - len(stem) > 1)
            if len(skeleton) >= shortest and skeleton in self._skeletons:
                return self._skeletons[skeleton]
        return next((root for root in self._roots for spelling in spellings if root in spelling), None)


@cache
def built_in_entries() -> frozenset[str]:
    """The better-profanity package's list (MIT), and our additions."""
    # Importing the package would build its own matcher, which is slow.
    package = find_spec("better_profanity")
    if package is None or package.origin is None:
        raise AaaError("The better-profanity package is not installed. Run ./setup.sh again.")
    theirs = Path(package.origin).with_name("profanity_wordlist.txt").read_text(encoding="utf-8").split("\n")
    lines = _ADDITIONS.read_text(encoding="utf-8").split("\n")
    ours = [word for line in lines if not line.startswith("#") for word in line.split()]
    return frozenset(ours) | {word for word in map(str.lower, theirs) if word.isalpha()}


def read_words(path: Path) -> frozenset[str]:
    """A list of words, one a line or with commas between them, or a HurtLex TSV."""
    words: set[str] = set()
    for number, line in numbered_lines(path):
        cells = line.rstrip().split("\t")
        if len(cells) > _HURTLEX_COLUMN:
            cells = [] if name_key(cells[_HURTLEX_COLUMN]) == "lemma" else [cells[_HURTLEX_COLUMN]]
        elif len(cells) > 1:
            raise InputError(
                f"{path}, line {number}: {excerpt(line)} has {len(cells)} columns. "
                "Give one word a line, or a HurtLex TSV, whose words are in the fifth column."
            )
        elif line.startswith("# "):
            continue
        else:
            cells = re.split("[,;]", line)
        words.update(map(normal_form, cells))
    if not words - {""}:
        raise InputError(f"{path}: holds no words. Give one word a line.")
    if all(" " in word for word in words - {""}):  # a phrase matches no token
        raise InputError(
            f"{path}: holds only phrases, such as {excerpt(min(words - {''}))}. Give one word a line."
        )
    return frozenset(words - {""})


def _is_root(entry: str) -> bool:
    return entry.startswith("*") and entry.endswith("*")


def _stems(word: str) -> list[str]:
    stems = [word]
    if word.endswith(("s", "z")) and len(word) >= _SHORTEST:
        stems.append(word[:-1])
    for ending in _ENDINGS if word.endswith(_ENDINGS) else ():
        stem = word.removesuffix(ending)
        if stem != word and len(stem) >= _SHORTEST:
            stems += [stem, stem + ("y" if ending == "ies" else "e")]
    return stems


def _skeleton(word: str) -> str:
    """The word without accents, leetspeak, doubled letters or sound-alike spellings."""
    if not word.isascii():
        word = "".join(c for c in unicodedata.normalize("NFKD", word) if not unicodedata.combining(c))
    word = _SOUND.sub(lambda match: _SOUNDS[match[0]], word.translate(_LEET))
    return "".join([letter for letter, _ in groupby(word)])
