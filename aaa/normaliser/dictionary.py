"""The words that a disguise may be hiding, and how likely each is."""

import gzip
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib.metadata import distribution
from itertools import product
from math import prod
from pathlib import Path

from spellchecker import SpellChecker

ENGLISH = "en"
# The languages that have a word list of their own.
LISTED = ("de", "es", "fr", "it", "nl", "pt", "ru")

# Uses in a billion words, from which a word is not rare, is common, or is in most sentences.
NOT_RARE, COMMON, EVERYDAY = 100, 2_000, 200_000
# The hundred or so words that hold sentences together have this many.
LINKING = 1_000_000
# People disguise what filters look for, so a disguise is this much likelier to hide such a word.
_PROFANE_ODDS = 20
_MOST_SPELLINGS = 64
# Filters look for these too, though they are too polite for a list of profanities.
_INSULTS = (
    "coward creep disgusting dumb fool garbage hate hypocrite idiot idiotic ignorant imbecile liar loser"
    " lunatic moronic pathetic scumbag traitor trash useless vermin worthless"
)


class Dictionary:
    """English words in lower case, and those of one more language if it is listed."""

    def __init__(self, language: str) -> None:
        self.profane = _profanities()
        self.uses = dict.fromkeys([*self.profane, *_inflections()], 0.0) | _uses(ENGLISH)
        # No list has every name and new word, so weak evidence counts only if it points to one of these.
        rude = self.profane.union(_INSULTS.split())
        self.sought = rude | {word + "s" for word in rude if self.uses.get(word + "s")}
        # People leave out apostrophes and the g of -ing: "dont" is no disguise of "donut".
        for word in list(self.uses):
            if "'" in word and not word.endswith("'s"):
                self.uses.setdefault(word.replace("'", ""), 0)
            elif word.endswith("ing") and len(word) > 4:
                self.uses.setdefault(word[:-1], 0)
        if language != ENGLISH:
            for word, uses in _uses(language).items():
                self.uses[word] = max(uses, self.uses.get(word, 0))

    def odds(self, word: str) -> float:
        """How likely a disguise is to hide this word, on the scale of its uses."""
        uses = self.uses.get(word, 0)
        return max(uses, NOT_RARE) * _PROFANE_ODDS if word in self.profane else uses

    def likeliest(self, words: Iterable[str]) -> str:
        """The likeliest of these, or nothing if all are rare."""
        best = max(filter(self.uses.__contains__, words), key=self.odds, default="")
        return best if self.odds(best) >= NOT_RARE else ""

    def spelt(self, choices: Sequence[str]) -> str:
        """The likeliest word that has one of the `choices` in each place. A star there is any letter."""
        if "*" in choices:
            words = [word for first in choices[0] for word in self._by_shape.get((first, len(choices)), ())]
            for at, letters in enumerate(choices):
                if at and letters != "*":
                    words = [word for word in words if word[at] in letters]
            return self.likeliest(words)
        return self.likeliest(spellings(choices))

    def shortened(self, word: str) -> str:
        """The likeliest word that is this one with fewer repeats of its letters."""
        runs = [found[0] for found in re.finditer(r"(.)\1*", word)]
        words = filter(
            self.uses.__contains__, spellings([(run[0], run[:2]) if run[1:] else run for run in runs])
        )
        # A doubled letter is the likelier one to be held: "goood" is "good" before it is "god".
        best = max(words, key=lambda each: self.odds(each) * 30 ** len(each), default="")
        return best if len(best) > 1 and self.odds(best) >= (NOT_RARE if len(best) > 2 else COMMON) else ""

    @cached_property
    def slips(self) -> Mapping[str, str]:
        """The likeliest sought word for each misspelling of one, and for each with a space left out."""
        sought = sorted((word for word in self.sought if self.uses[word] >= NOT_RARE), key=self._rank)
        linking = sorted(word for word, uses in self.uses.items() if uses >= LINKING and word.isalpha())
        joined = {
            first + second: f"{first} {second}"
            # Not a plural, whose s may as well start the next word, as in "freakshow".
            for word in sought
            if self.uses[word] >= COMMON and not (word.endswith("s") and word[:-1] in self.sought)
            for link in linking
            for first, second in ((link, word), (word, link))
            # A shorter second word may be a mere ending, as in "killas".
            if len(second) > 2 and len(first + second) > 5
        }
        return joined | {slip: word for word in sought for slip in _slips(word)}

    def _rank(self, word: str) -> tuple[float, str]:
        return self.odds(word), word

    @cached_property
    def _by_shape(self) -> Mapping[tuple[str, int], list[str]]:
        """The words that are not rare, by their first letter and their length."""
        found = defaultdict(list)
        for word in self.uses:
            if self.odds(word) >= NOT_RARE and word.isalpha():
                found[word[0], len(word)].append(word)
        return found


def spellings(choices: Sequence[Sequence[str]]) -> Iterable[str]:
    """Each way to take one of the choices in every place, or only the first way if there are too many."""
    if prod(map(len, choices)) > _MOST_SPELLINGS:
        choices = [each[:1] for each in choices]
    return map("".join, product(*choices))


def _slips(word: str) -> Iterator[str]:
    """The word with a letter doubled, a double or an inner vowel lost, or two inner letters swapped."""
    for at in range(1, len(word)):
        start, letter, end = word[:at], word[at], word[at + 1 :]
        yield start + letter + letter + end
        if letter == start[-1] or (end and letter in "aeiou"):
            yield start + end
        if len(end) > 1:
            yield start + end[0] + letter + end[1:]


@cache
def foreign_words() -> frozenset[str]:
    """The listed languages' words that have letters beyond ASCII."""
    return frozenset(word for language in LISTED for word in _counts(language) if not word.isascii())


def _counts(language: str) -> Mapping[str, int]:
    return SpellChecker(language=language).word_frequency.dictionary


def _uses(language: str) -> dict[str, float]:
    counts = _counts(language)
    scale = 1e9 / sum(counts.values())
    return {word: count * scale for word, count in counts.items()}


def _inflections() -> list[str]:
    """LemmInflect's English words, for the British spellings that the list with counts lacks."""
    table = gzip.decompress(_packaged("lemminflect", "lemminflect/resources/lemma_lu.csv.gz")).decode()
    return re.findall(r"^[a-z]+(?=,)", table, re.MULTILINE)


def _packaged(package: str, path: str) -> bytes:
    """A package's data file. Importing these packages takes far longer than reading it."""
    return Path(str(distribution(package).locate_file(path))).read_bytes()


@cache
def _profanities() -> frozenset[str]:
    """The better-profanity package's words, less those that are themselves stretched."""
    words = (
        _packaged("better-profanity", "better_profanity/profanity_wordlist.txt").decode().lower().split("\n")
    )
    return frozenset(word for word in words if word.isalpha() and not re.search(r"(.)\1\1", word))
