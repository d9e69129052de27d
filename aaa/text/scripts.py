"""What a letter can be confused with, or carry, in scripts other than Latin. Most take one grapheme."""

import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from aaa.text.graphemes import graphemes, pattern

# Scripts that put no space between words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
HAN_NEGATIONS = frozenset("不没无非未别勿否莫毋")

# An Arabic letter, then the forms that Persian, Urdu and their neighbours give it.
_ARABIC_TWINS = "كکڪ يیې هھہ ةۃ وۆۋ رڕ لڵ اٱ نڹ فڤ بٻ تټ دډ جڃ سښ قڨ"
# Gujarati draws these as Devanagari does, without the bar. Its block has the same layout.
_LIKE_GUJARATI, _TO_GUJARATI = "उगघचछटठडढतथधनपमयरवशषसह", 0x180
# Short vowels, which writers may add or leave out; the nukta; vowel points. Other scripts get a dot.
_MARKS = {"ARABIC": "\u064e\u064f\u0650", "DEVANAGARI": "\u093c", "HEBREW": "\u05b4\u05b7\u05bc"}
_DOTS = "\u0307\u0323"


@lru_cache(maxsize=1 << 14)
def is_latin(grapheme: str) -> bool:
    return grapheme.isascii() or bool(pattern(r"\p{Latin}").match(grapheme))


def is_right_to_left(grapheme: str) -> bool:
    return unicodedata.bidirectional(grapheme[0]) in ("R", "AL")


@lru_cache(maxsize=1 << 14)
def twins(grapheme: str) -> tuple[str, ...]:
    """Other characters that look much like it."""
    letter, marks = grapheme[0], grapheme[1:]
    if is_latin(grapheme) or letter in HAN_NEGATIONS:
        return ()
    if _script(letter) == "DEVANAGARI":
        # A sign is drawn properly only on a letter of its own script.
        shifted = "".join(chr(ord(char) + _TO_GUJARATI) for char in grapheme)
        is_whole = all(_script(char) == "GUJARATI" for char in shifted)
        return (shifted,) if letter in _LIKE_GUJARATI and is_whole else ()
    if _script(letter) == "ARABIC":
        others = "".join(group[1:] for group in _ARABIC_TWINS.split() if group[0] == letter)
    else:
        others = _confusable(letter) or han_shapes().get(letter, "")
    return tuple(other + marks for other in others if other not in HAN_NEGATIONS)


@lru_cache(maxsize=1 << 14)
def marked(grapheme: str) -> tuple[str, ...]:
    """It with one more small mark."""
    letter, rest = grapheme[0], grapheme[1:]
    if is_latin(grapheme) or not letter.isalpha():
        return ()
    return tuple(letter + mark + rest for mark in _MARKS.get(_script(letter), _DOTS) if mark not in rest)


@lru_cache(maxsize=1 << 14)
def near_letters(grapheme: str) -> tuple[str, ...]:
    """It with another letter. Unicode orders a script by sound or shape, so neighbours are likely slips."""
    letter, marks = grapheme[0], grapheme[1:]
    others = (chr(ord(letter) + step) for step in (-2, -1, 1, 2))
    kind = _script(letter), unicodedata.category(letter)
    found = (other + marks for other in others if (_script(other), unicodedata.category(other)) == kind)
    return tuple(other for other in found if len(graphemes(other)) == 1)


@cache
def han_shapes() -> dict[str, str]:
    """Each character's look-alikes, from the table that scripts/build_han_shapes.py makes."""
    path = Path(__file__).with_name("data") / "han_shapes.txt"
    return {line[0]: line[1:] for line in path.read_text(encoding="utf-8").split()}


def _script(char: str) -> str:
    return unicodedata.name(char, "").partition(" ")[0]


def _confusable(letter: str) -> str:
    """The letters that Unicode lists as confusable with it, if they are written in the same direction."""
    from confusable_homoglyphs.confusables import confusables_data

    # The table puts right-to-left letters between direction marks.
    entries = confusables_data.get(letter) or confusables_data.get(f"\u200e{letter}\u200e", ())
    others = (entry["c"].strip("\u200e") for entry in entries)
    return "".join(
        other
        for other in others
        if len(other) == 1
        and other <= "\uffff"  # few fonts go further
        and (other.isalpha() or unicodedata.normalize("NFKC", other) == letter)
        and is_right_to_left(other) == is_right_to_left(letter)
    )
