"""Reading one disguised word. A repair gives a word of the dictionary, and says how sure it is."""

import re
from enum import IntEnum
from typing import NamedTuple

import regex

from aaa.normaliser.characters import SYMBOLS, is_styled, latin_letters, script, twins
from aaa.normaliser.dictionary import COMMON, EVERYDAY, NOT_RARE, Dictionary, foreign_words, spellings

LONGEST = 40

_HELD = re.compile(r"(.)\1\1+")
_DOUBLED = re.compile(r"(.)\1")
_ROMAN = re.compile(r"m{0,3}(?:c[md]|d?c{0,3})(?:x[cl]|l?x{0,3})(?:i[xv]|v?i{0,3})")
_QUANTITY = re.compile(r"[$€£¢+]*\d+[$€£¢+]*[a-zA-Z]?|(?:[A-Z]|[A-Z]{1,3}[$€£])\d+")
_TICKER = re.compile(r"\$[A-Z]{1,5}")
# Such as "iPhone", "YouTube", "IJssel" and "IDs".
_NAME = re.compile(r"[a-zA-Z]?(?:[A-Z][a-z]{2,})+|[A-Z]+s")
_NUMBERED = re.compile(r"\d+([a-z]+)|([a-z]+)\d+")
_MARKS = regex.compile(r"\p{M}")


class Needs(IntEnum):
    """What must be known of the rest of the post before a repair is made."""

    NOTHING = 0
    NOT_FOREIGN = 1
    ENGLISH = 2


class Repair(NamedTuple):
    word: str
    needs: Needs = Needs.NOTHING


def repair(word: str, dictionary: Dictionary) -> Repair | None:
    """The word behind a disguise, in lower case, or None if this is not known to be one."""
    lower = word.lower()
    if lower in dictionary.uses:
        is_mixed = word not in (lower, word.upper(), word.capitalize())
        if not is_mixed or (_NAME.fullmatch(word) and lower not in dictionary.sought):
            return None
        return Repair(lower) if dictionary.odds(lower) >= NOT_RARE else None
    if word.isdecimal():
        return None
    if len(word) > LONGEST:
        word = _HELD.sub(r"\1\1\1", word)
    if not word.isascii():
        return _other_letters(word, dictionary)
    if len(word) > LONGEST:
        return None
    if word.isalpha():
        return _misspelt(word, dictionary)
    return _symbols(word, dictionary)


def _misspelt(word: str, dictionary: Dictionary) -> Repair | None:
    """A letter held, doubled, left out or swapped, or a space left out."""
    lower = word.lower()
    if _HELD.search(lower):
        found = "" if _ROMAN.fullmatch(lower) else dictionary.shortened(lower)
        if not found:
            return None
        # If a mere double had to go as well, it may be another language's word.
        is_exact = all(2 * letter in found for letter in _DOUBLED.findall(_HELD.sub(r"\1", lower)))
        return Repair(found, Needs.NOTHING if is_exact or found in dictionary.profane else Needs.NOT_FOREIGN)
    found = dictionary.slips.get(lower, "")
    # A short word is one slip from many others, and the dictionary may lack a singular or a plural.
    if not found or len(word) < 4 or {lower.removesuffix("s"), lower + "s"} & dictionary.uses.keys():
        return None
    # Names often differ from a word by a double letter, as Bonner does, or are made of two words.
    if word.istitle() and (" " in found or _DOUBLED.sub(r"\1", found) == _DOUBLED.sub(r"\1", lower)):
        return None
    return Repair(found, Needs.ENGLISH)


def stands_alone(piece: str, dictionary: Dictionary) -> bool:
    """Whether a piece of a string is a word by more than chance: a short one must be commoner."""
    if len(piece) == 1:
        return piece in "ai"
    return dictionary.odds(piece) >= (EVERYDAY if len(piece) == 2 else COMMON)


def _symbols(word: str, dictionary: Dictionary) -> Repair | None:
    """Digits or symbols for letters, and stars that hide some."""
    lower = word.lower()
    if _QUANTITY.fullmatch(word) or len(word) < 3:
        return None
    found = _read(word, dictionary)
    if not found:
        return None
    if found in dictionary.profane:
        return Repair(found)
    # Spanish "amig@s" and German "ein*e" are for any gender, and "a*b" is a product.
    if lower.endswith(("@", "@s")) or _TICKER.fullmatch(word) or not any(map(str.isalpha, word)):
        return None
    if "*" in word:
        is_word = len(word) < 4 or lower.replace("*", "") in dictionary.uses
        return None if is_word else Repair(found, Needs.NOT_FOREIGN)
    if numbered := _NUMBERED.fullmatch(lower):
        # Such as "5am" or "top5". Arabic in Latin letters and pinyin have digits there too.
        letters = numbered[1] or numbered[2]
        if len(letters) < 3 or dictionary.odds(found) < max(COMMON, dictionary.odds(letters)):
            return None
        return Repair(found, Needs.NOT_FOREIGN)
    return Repair(found)


def _read(word: str, dictionary: Dictionary) -> str:
    """The likeliest word that these characters can pass for."""
    choices = [each if each == "*" else latin_letters(each) for each in word]
    if not all(choices):
        return ""
    if found := dictionary.spelt(choices):
        return found
    if "*" in choices:
        return ""
    return dictionary.likeliest(
        dictionary.shortened(each) for each in spellings(choices) if _HELD.search(each)
    )


def _other_letters(word: str, dictionary: Dictionary) -> Repair | None:
    """Letters of other scripts, styled letters, and accents."""
    bare = _HELD.sub(r"\1\1\1", _MARKS.sub("", word))
    if not 1 < len(bare) <= LONGEST:
        return None
    strange = [each for each in bare if not each.isascii() and each not in SYMBOLS]
    if all(map(is_styled, strange)) and bare == word:
        plain = "".join(latin_letters(each)[:1] if each in strange else each for each in bare)
        if not plain.isalpha():
            return _symbols(plain, dictionary)
        # Japanese writes "OK" and "NHK" in wide capitals, and "xⁿ" is a power.
        is_initials = len(plain) < 4 and word.isupper() and word.isalpha()
        is_power = len(plain) == 2 and word[0].isascii()
        return None if is_initials or is_power else Repair(plain.lower())
    if _HELD.search(word.lower()) and (found := dictionary.shortened(word.lower())):
        return Repair(found)
    scripts = {script(each) for each in bare if each.isalpha() and not is_styled(each)}
    found = _read(bare, dictionary) if any(each.isalpha() for each in bare) else ""
    if len(scripts) > 1 and len(bare) > 2:
        found = found or _in_own_script(word)
        return Repair(found) if found else None
    if not found:
        return None
    if len(scripts) > 1:
        return Repair(found, Needs.ENGLISH)
    # Marks that compose with no letter are strokes and clutter, when there are several.
    if scripts == {"LATIN"} and len(_MARKS.findall(word)) >= min(3, len(bare)):
        return Repair(found)
    if len(bare) < 3 or word.lower() in foreign_words():
        return None
    if scripts == {"LATIN"} and len(found) > 4 and len(strange) > 1:
        return Repair(found, Needs.NOT_FOREIGN if len(strange) == 2 else Needs.NOTHING)
    if scripts == {"LATIN"} and len(strange) == 1 and found not in dictionary.sought:
        return None
    may_be_name = word.istitle() and (len(found) < 5 or dictionary.odds(found) < COMMON)
    return None if may_be_name else Repair(found, Needs.ENGLISH)


def _in_own_script(word: str) -> str:
    """A Cyrillic or Greek word with its few Latin letters turned back into their twins, if all have one."""
    latin = [each for each in word if each.isascii()]
    others = {script(each) for each in word if not each.isascii()}
    if others not in ({"CYRILLIC"}, {"GREEK"}) or 2 * len(latin) > len(word):
        return ""
    # With no letter that is the script's alone, it may as well be a Latin word that the dictionary lacks.
    if all(twins(each) for each in word if not each.isascii()) and all(map(latin_letters, word)):
        return ""
    letters = []
    for each in word:
        own = [twin for twin in twins(each) if {script(twin)} == others and twin.isalpha()]
        if each.isascii() and not own:
            return ""
        # The letters of living alphabets come first in their blocks.
        letters.append(min(own) if each.isascii() else each)
    return "".join(letters).lower()
