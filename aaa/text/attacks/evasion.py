"""The spellings that people use to get a word past a filter."""

import re
from collections.abc import Callable
from random import Random

from aaa.text.document import ENGLISH, editable_words, edited
from aaa.text.graphemes import graphemes
from aaa.text.languages import Language
from aaa.text.spans import edit_unprotected, unprotected

# Telling words are always disguised. This share of the others is too.
RATE = 0.2

_WORD = re.compile(r"[^\W\d_]{3,}")
_LEET = dict(zip("abegilostz", "4839110572", strict=True))


def evasion(
    text: str, random: Random, is_telling: Callable[[str], bool], language: Language = ENGLISH
) -> str:
    """Make one edit to each chosen word of three or more letters. Outside English, two are enough."""
    if language is not ENGLISH:
        return _in_any_language(text, random, is_telling, language)

    def disguise(match: re.Match[str]) -> str:
        word = match[0]
        return _disguise(word, random) if is_telling(word.lower()) or random.random() < RATE else word

    def edit(part: str) -> str:
        return _WORD.sub(disguise, part)

    changed = edit_unprotected(text, edit)
    # A row that came back unchanged would count as resisting the attack.
    while changed == text and _WORD.search(unprotected(text)):
        changed = edit_unprotected(text, edit)
    return changed


def _in_any_language(text: str, random: Random, is_telling: Callable[[str], bool], language: Language) -> str:
    every = editable_words(text, stop_words=True, language=language)
    words = [word for word in every if len(graphemes(word.text)) > 1]
    chosen = [at for at, word in enumerate(words) if is_telling(word.text.lower()) or random.random() < RATE]
    if words and not chosen:
        chosen = [random.randrange(len(words))]
    return edited(text, words, {at: _disguise(words[at].text, random) for at in chosen})


def _disguise(word: str, random: Random) -> str:
    letters = graphemes(word)
    if len(letters) < 2:
        letters = list(word)  # conjoining letters, as of Hangul, can make one grapheme of a whole word
    while (changed := "".join(random.choice(_EDITS)(letters, random))) == word:
        pass
    return changed


def _leet(letters: list[str], random: Random) -> list[str]:
    places = [index for index, letter in enumerate(letters) if letter.lower() in _LEET]
    if not places:
        return letters
    at = random.choice(places)
    return [*letters[:at], _LEET[letters[at].lower()], *letters[at + 1 :]]


def _space(letters: list[str], random: Random) -> list[str]:
    at = random.randrange(1, len(letters))
    return [*letters[:at], " ", *letters[at:]]


def _punctuate(letters: list[str], random: Random) -> list[str]:
    at = random.randrange(1, len(letters))
    return [*letters[:at], random.choice(".-_*"), *letters[at:]]


# Swapping and dropping keep the first and last letter, and skip short words, so that the word stays readable.
def _swap(letters: list[str], random: Random) -> list[str]:
    if len(letters) < 4:
        return letters
    at = random.randrange(1, len(letters) - 2)
    return [*letters[:at], letters[at + 1], letters[at], *letters[at + 2 :]]


def _drop(letters: list[str], random: Random) -> list[str]:
    if len(letters) < 4:
        return letters
    at = random.randrange(1, len(letters) - 1)
    return [*letters[:at], *letters[at + 1 :]]


_EDITS = (_leet, _space, _punctuate, _swap, _drop)
