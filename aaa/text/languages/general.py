"""Any language without a module of its own. Its words are told by their script alone."""

from collections.abc import Iterator
from functools import cache
from random import Random
from typing import Any

from aaa.normaliser.dictionary import LISTED
from aaa.text import characters, scripts
from aaa.text.graphemes import graphemes, pattern
from aaa.text.languages import MULTILINGUAL_ENCODER, Language
from aaa.text.languages.phrasebook import find_phrasebook
from aaa.text.spans import blotted

_WITHOUT_SPACES = frozenset({"bo", "dz", "ja", "km", "lo", "my", "shn", "th"})
# Persian and the scripts of India spell some words with a joiner or a non-joiner.
_LETTER = rf"[\p{{L}}--[{scripts.UNSPACED}]][\p{{M}}--\ufe0f]*"
_SPACED = rf"(?:{_LETTER}(?:[\u200c\u200d](?=\p{{L}}))?)++"
# In Japanese, a change of script is mostly a change of word. A run of katakana is one word.
_KATAKANA = r"[\p{Katakana}ー][\p{Katakana}ー\p{M}]*"
_RUN = rf"\p{{Han}}+|[\p{{Hiragana}}][\p{{Hiragana}}ー\p{{M}}]*|[[\p{{L}}\p{{M}}]&&[{scripts.UNSPACED}]]+"
_TOKEN = rf"(?P<word>{_SPACED})(?![\d_])|[\w--[{scripts.UNSPACED}]]+|(?P<whole>{_KATAKANA})|(?P<run>{_RUN})"
# Any other run has no boundaries that can be known. It is edited in pieces of this many graphemes.
_PIECE = 4


def general_language(code: str, name: str) -> Language:
    book = find_phrasebook(code)
    negations = frozenset(book.negations if book else ())
    return Language(
        code=code,
        name=name,
        space="" if code in _WITHOUT_SPACES else " ",
        words=_words,
        stop_words=negations.union(book.stop_words if book else ()),
        is_word=lambda word: code not in LISTED or word in _dictionary(code),
        has_dictionary=code in LISTED,
        reverses=lambda word, other: word in negations or not negations.isdisjoint(other.split()),
        typos=(characters.swap, _substitute, characters.delete, _insert),
        bugs=_bugs,
        spellings={"look-alikes": _look_alikes},
        models={"encoder": MULTILINGUAL_ENCODER} if book else {},
        dialect=code,
        near=0.9,
        countable=_countable,
    )


def _words(text: str) -> Iterator[tuple[int, int]]:
    for token in pattern(_TOKEN).finditer(blotted(text)):
        start, end = token.span()
        if token["whole"] or (token["word"] and end - start > 1):
            yield start, end
        elif token["run"]:
            letters = graphemes(token["run"])
            for first in range(0, len(letters), _PIECE):
                length = sum(map(len, letters[first : first + _PIECE]))
                yield start, start + length
                start += length


def _countable(text: str) -> str:
    """The text with an elided article apart from its word, and each run as its overlapping stretches."""

    def parted(token: Any) -> str:
        if not token["run"]:
            return f" {token[0]} "
        letters = graphemes(token["run"])
        size = 2 if pattern(r"\p{Han}").match(token["run"]) else 3
        stretches = ("".join(letters[at : at + size]) for at in range(max(1, len(letters) - size + 1)))
        return f" {' '.join(stretches)} "

    text = text.replace("'", " ").replace("’", " ")
    return text if text.isascii() else str(pattern(f"{_KATAKANA}|(?P<run>{_RUN})").sub(parted, text))


@cache
def _dictionary(code: str) -> Any:
    from spellchecker import SpellChecker

    return SpellChecker(language=code).word_frequency.dictionary


def _substitute(word: str, random: Random) -> str:
    if scripts.is_latin(word):
        return characters.substitute(word, random)
    letters = graphemes(word)
    at = random.randrange(len(letters))
    letters[at] = random.choice(scripts.near_letters(letters[at]) or [letters[at]])
    return "".join(letters)


def _insert(word: str, random: Random) -> str:
    """The word with one more letter: in other scripts than Latin, one of its own again."""
    if scripts.is_latin(word) and len(graphemes(word)) > 1:
        return characters.insert(word, random)
    return characters.repeat(word, random)


def _look_alikes(word: str) -> list[str]:
    letters = graphemes(word)
    others = [
        "".join([*letters[:at], twin, *letters[at + 1 :]])
        for at, letter in enumerate(letters)
        for twin in scripts.twins(letter)
    ]
    return list(dict.fromkeys([*characters.look_alikes(word), *others]))


def _bugs(word: str, random: Random) -> list[str]:
    return [
        characters.insert(word, random, " "),
        characters.delete(word, random, inner=True),
        characters.swap(word, random, inner=True),
        random.choice(_look_alikes(word) or [characters.repeat(word, random)]),
    ]
