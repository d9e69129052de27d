"""Misspellings of one word. None parts a letter from its marks."""

from functools import cache
from random import Random
from string import ascii_lowercase

from aaa.text.graphemes import graphemes

_KEYS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
# Each group has a Latin letter, then its Cyrillic or Greek twins.
TWINS = (
    "aаα cсϲ dԁ eе hһ iіι jј kкκ nη oоο pрρ sѕ tτ uυ vν wѡ xхχ yу "
    "AАΑ BВΒ CС EЕΕ HНΗ IІΙ JЈ KКΚ MМΜ NΝ OОΟ PРΡ SЅ TТΤ XХΧ YҮΥ ZΖ"
)
_TWINS_OF = {char: group.replace(char, "") for group in TWINS.split() for char in group}
_DIGITS = dict(zip("aeilos", "431105", strict=True))


def keyboard_slips(word: str) -> list[str]:
    """The word with one letter replaced by a neighbouring QWERTY key."""
    letters = graphemes(word)
    return [
        _put(letters, at, _cased(letter, key))
        for at, letter in enumerate(letters)
        for key in _neighbours(letter.lower())
    ]


def look_alikes(word: str) -> list[str]:
    """The word with one letter replaced by a letter or digit that looks like it."""
    letters = graphemes(word)
    return [
        _put(letters, at, twin)
        for at, letter in enumerate(letters)
        for twin in _TWINS_OF.get(letter, "") + _DIGITS.get(letter.lower(), "")
    ]


def swap(word: str, random: Random, *, inner: bool = False) -> str:
    letters = graphemes(word)
    places = [
        at for at in range(inner, len(letters) - 1 - inner) if letters[at].lower() != letters[at + 1].lower()
    ]
    if not places:
        return word
    at = random.choice(places)
    letters[at], letters[at + 1] = letters[at + 1], letters[at]
    return "".join(letters)


def delete(word: str, random: Random, *, inner: bool = False) -> str:
    letters = graphemes(word)
    if len(letters) <= 2 + inner:
        return word
    return _put(letters, random.randrange(inner, len(letters) - inner), "")


def insert(word: str, random: Random, letter: str = "") -> str:
    letters = graphemes(word)
    if len(letters) < 2:
        return word
    at = random.randrange(1, len(letters))
    return _put(letters, at, (letter or _cased(letters[at], random.choice(ascii_lowercase))) + letters[at])


def substitute(word: str, random: Random) -> str:
    letters = graphemes(word)
    at = random.randrange(len(letters))
    others = ascii_lowercase.replace(letters[at].lower(), "")
    return _put(letters, at, _cased(letters[at], random.choice(others)))


def repeat(word: str, random: Random) -> str:
    letters = graphemes(word)
    at = random.randrange(len(letters))
    return _put(letters, at, letters[at] * 2)


def _put(letters: list[str], at: int, new: str) -> str:
    return "".join([*letters[:at], new, *letters[at + 1 :]])


def _cased(old: str, new: str) -> str:
    return new.upper() if old.isupper() else new


@cache
def _neighbours(letter: str) -> str:
    for row, keys in enumerate(_KEYS):
        if (at := keys.find(letter)) >= 0:
            # Each row of keys sits about half a key to the right of the one above.
            above = _KEYS[row - 1][at : at + 2] if row else ""
            below = _KEYS[row + 1][max(0, at - 1) : at + 1] if row < 2 else ""
            return keys[max(0, at - 1) : at] + keys[at + 1 : at + 2] + above + below
    return ""
