"""Ways to write a word so that a person still reads it and a filter does not."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from random import Random
from string import ascii_lowercase, ascii_uppercase

from aaa.text import characters, emoji, scripts
from aaa.text.document import Word, edited, like
from aaa.text.graphemes import graphemes, is_letters, pattern
from aaa.text.spans import blotted
from aaa.text.techniques.post import Post

_VOWELS = frozenset("aeiouAEIOU")
# The share of a word's letters that get another form, among those that have one.
_RATE = 0.6
_LEET = {
    letter: digit
    for pair, digit in zip(("aA", "eE", "iI", "oO", "sS"), "43105", strict=True)
    for letter in pair
}
_TWINS = {group[0]: group[1] for group in characters.TWINS.split()}
_ACCENTED = {
    letter: [unicodedata.normalize("NFC", letter + accent) for accent in "\u0300\u0301\u0302\u0308"]
    for letter in _VOWELS
}
# Zero-width space, non-joiner and joiner, and the word joiner.
_INVISIBLE = "\u200b\u200c\u200d\u2060"
_EMOJI = "✨⭐🌟🔹🎈🌸"
# Where each style's A and a are: full-width, then mathematical bold, bold italic, sans-serif bold, monospace.
_STYLES = [
    str.maketrans(
        ascii_uppercase + ascii_lowercase,
        "".join(chr(start + offset) for start in starts for offset in range(26)),
    )
    for starts in ((0xFF21, 0xFF41), *((at, at + 26) for at in (0x1D400, 0x1D468, 0x1D5D4, 0x1D670)))
]
# Other scripts have no styled alphabets, so people underline them or strike them through.
_LINES = "\u0332\u0336"
# English spellings, and others that sound much the same.
_SOUNDS = [
    (re.compile(written), spelling)
    for written, spelling in (
        ("ck", "k"),
        ("ck", "kk"),
        ("ph", "f"),
        ("^f", "ph"),
        ("(?<![sc])c(?=[aoulr])|(?<=i)c$", "k"),
        ("qu", "kw"),
        ("(?<=[aeiou])x", "ks"),
        ("tch", "ch"),
        ("(?<=[aeiou])ss", "zz"),
        ("(?<=[^su])s$", "z"),
        ("(?<=[^aeiou])y$", "ee"),
        ("(?<=[^aeiou])y$", "ie"),
        ("(?<=..[^aeiou])er(?=s?$)", "ah"),
        ("(?<=...)ing$", "in"),
        ("(?<=[^aeioustcg])i(?=[ao])", "ee"),
        ("(?<=[^aeiou])i(?=[^aeiou])", "y"),
        ("ee", "ea"),
        ("ea(?=[kmnps])", "ee"),
        ("oo(?![rd])", "ew"),
        ("oe(?=s?$)", "oh"),
        ("ight", "ite"),
        ("m[bn]$", "m"),
    )
]


def stretched(word: str, random: Random) -> str:
    letters = graphemes(word)
    at = _vowel_or_other(letters, range(len(letters)), random)
    letters[at] *= random.randint(3, 5)
    return "".join(letters)


def mixed_case(word: str, random: Random) -> str:
    mixed = "".join(random.choice((letter.lower(), letter.upper())) for letter in graphemes(word))
    return word if mixed.islower() or mixed.isupper() or mixed.istitle() else mixed


def starred(word: str, random: Random) -> str:
    letters = graphemes(word)
    if len(letters) < 3:
        return word
    letters[_vowel_or_other(letters, range(1, len(letters) - 1), random)] = "*"
    return "".join(letters)


def leetspeak(word: str, random: Random) -> str:
    changed = _some_letters(word, _LEET.get, random)
    return word if changed.isdecimal() else changed


def dropped(word: str, random: Random) -> str:
    letters = graphemes(word)
    if len(letters) < 4:
        return word
    inner = range(1, len(letters) - 1)
    # A word stays readable without a vowel, or without one of a pair.
    spare = [at for at in inner if letters[at] in _VOWELS or letters[at] == letters[at + 1]]
    del letters[random.choice(spare or inner)]
    return "".join(letters)


def swapped(word: str, random: Random) -> str:
    return characters.swap(word, random, inner=True)


def by_sound(word: str, random: Random) -> str:
    plain = word.lower()
    spellings = [old.sub(new, plain, count=1) for old, new in _SOUNDS if old.search(plain)]
    return like(word, random.choice(spellings)) if spellings else word


def spaced_out(word: str, random: Random) -> str:
    return " ".join(graphemes(word))


def marks_between(word: str, random: Random) -> str:
    return random.choice(".-_").join(graphemes(word))


def run_together(post: Post) -> str:
    """Join words to the next, or to the one before if no other follows."""
    # A link or a mention must stay as it is.
    text, spaces = blotted(post.text), {}

    def joined(word: Word) -> str:
        if after := pattern(r" (\w+)").match(text, word.end):
            spaces[word] = word.end
            return word.text + str(after[1])
        before = text[: word.start].rsplit(" ", 2)[-2:]
        if len(before) == 2 and is_letters(before[0]) and not before[1]:
            spaces[word] = word.start - 1
            return before[0] + word.text
        return word.text

    gone = [Word(" ", at, at + 1) for at in sorted({spaces[word] for word in post.respellings(joined)})]
    return edited(post.text, gone, dict.fromkeys(range(len(gone)), ""))


def look_alikes(word: str, random: Random) -> str:
    return _some_letters(word, lambda letter: _TWINS.get(letter) or scripts.twins(letter), random)


def invisible(word: str, random: Random) -> str:
    return characters.insert(word, random, random.choice(_INVISIBLE))


def styled(word: str, random: Random) -> str:
    if scripts.is_latin(word):
        return word.translate(random.choice(_STYLES))
    line = random.choice(_LINES)
    return "".join(letter + line for letter in graphemes(word))


def accents(word: str, random: Random) -> str:
    return _some_letters(word, lambda letter: _ACCENTED.get(letter) or scripts.marked(letter), random)


def emoji_inside(word: str, random: Random) -> str:
    return characters.insert(word, random, random.choice(_EMOJI))


def emoji_respelt(post: Post) -> str:
    return emoji.disguised(post.text, emoji.find_emoji(post.text), post.random)


def _vowel_or_other(letters: Sequence[str], places: range, random: Random) -> int:
    return random.choice([at for at in places if letters[at] in _VOWELS] or places)


def _some_letters(word: str, forms: Callable[[str], Sequence[str] | None], random: Random) -> str:
    return "".join(
        random.choice(others) if (others := forms(letter)) and random.random() < _RATE else letter
        for letter in graphemes(word)
    )
