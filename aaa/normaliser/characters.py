"""What Unicode's data says of characters: which are unseen, and which letters they pass for."""

import unicodedata
from functools import cache, lru_cache

import regex

# Scripts whose spelling needs no joiners, and whose letters are taken for each other.
ALPHABETS = r"\p{Latin}\p{Greek}\p{Cyrillic}"

_PRINTABLE = bytes(range(32, 127))
_DIRECTION = r"\p{Bidi_Control}"
_UNSEEN = r"[[\p{Default_Ignorable_Code_Point}\p{Cc}]--\s]"
# Beside anything else, they may shape Persian or Hindi, part Thai words, or build an emoji.
_PLAIN = rf"[{ALPHABETS}\p{{Han}}\p{{Block=Combining_Diacritical_Marks}}\p{{ASCII}}\s[\p{{L}}&&\p{{Common}}]]"
_NEEDLESS = regex.compile(
    rf"(?V1)(?<![^{_PLAIN}])(?<!{_UNSEEN})"
    # After a Chinese character or an emoji, a variation selector chooses its form.
    rf"(?!(?<=\p{{Han}})\p{{Variation_Selector}}|(?<=[\p{{Emoji}}--\p{{ASCII}}])\ufe0f)"
    rf"{_UNSEEN}++(?![^{_PLAIN}])"
    # These three shape nothing. They only say where a line may break, as Thai and its like need.
    r"|(?<![\p{Line_Break=SA}\u200b\u2060\ufeff])[\u200b\u2060\ufeff]++(?!\p{Line_Break=SA})"
)
_ANY_UNSEEN = regex.compile(f"(?V1){_UNSEEN}")
_ONLY_DIRECTION = regex.compile(f"{_DIRECTION}+")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}](?<!\p{Cf})")
# No language stacks this many, and putting a longer run in canonical order takes quadratic time.
_MOST_MARKS = 30
_TOWER = regex.compile(rf"(\p{{M}}{{{_MOST_MARKS}}})\p{{M}}+")
_MATHEMATICAL = regex.compile(r"(?V1)[\p{Block=Mathematical_Alphanumeric_Symbols}]")
_NAMED = regex.compile(
    r"(?:.* )?(?:LATIN|MODIFIER) (?:SMALL |CAPITAL |LETTER |DOTLESS |SCRIPT )+([A-Z])(?: WITH .*)?"
)
_DRAWN = regex.compile(r"[\p{So}\p{Lm}\p{Decomposition_Type=Font}\p{Decomposition_Type=Wide}]")
# People choose these by eye, and Unicode's confusables hold only the first two.
SYMBOLS = {
    "0": "o",
    "1": "il",
    "3": "e",
    "4": "a",
    "5": "s",
    "6": "gb",
    "7": "t",
    "8": "b",
    "9": "g",
    "@": "a",
    "$": "s",
    "!": "il",
    "¡": "i",
    "|": "il",
    "+": "t",
    "€": "e",
    "£": "le",
    "¢": "c",
}


def tidy(text: str) -> str:
    """The text in canonical form, without needless invisible characters or mathematical styles."""
    # Most posts have only a few characters beyond plain ASCII, so look among those first.
    others = text.encode(errors="surrogatepass").translate(None, _PRINTABLE).decode(errors="surrogatepass")
    if _ANY_UNSEEN.search(others):
        has_directions = bool(_RIGHT_TO_LEFT.search(text))
        text = _NEEDLESS.sub(
            lambda found: found[0] if has_directions and _ONLY_DIRECTION.fullmatch(found[0]) else "", text
        )
    if _MATHEMATICAL.search(others):
        text = _MATHEMATICAL.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    if len(others) > _MOST_MARKS:
        text = _TOWER.sub(r"\1", text)
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=8192)
def latin_letters(character: str) -> str:
    """The letters from a to z that a character can pass for, if any."""
    plain = unicodedata.normalize("NFKD", character)
    if len(plain) > 1 and not unicodedata.combining(plain[1]):
        return ""  # a ligature, or a sign such as ™
    base = plain[0]
    if base in SYMBOLS:
        return SYMBOLS[base]
    if letter := _named(base):
        return letter
    letters = [_named(twin) for form in (base, base.upper()) for twin in twins(form)]
    found = "".join(dict.fromkeys(letters))
    # Unicode files a capital I under l.
    return found + "i" if "l" in found and "i" not in found else found


def is_styled(character: str) -> bool:
    """Whether it is a Latin letter in a form that no language spells with: circled, wide, a small capital."""
    is_drawn = _DRAWN.match(character) or "LETTER SMALL CAPITAL" in unicodedata.name(character, "")
    return bool(is_drawn and latin_letters(character))


@lru_cache(maxsize=8192)
def script(letter: str) -> str:
    """The first word of a letter's name, such as LATIN or CYRILLIC."""
    return unicodedata.name(letter, "").partition(" ")[0]


def twins(character: str) -> list[str]:
    """The characters that Unicode's confusables (UTS #39) pair with this one, less any marks on them."""
    found = (each["c"].strip("\u200e") for each in _confusables().get(character, ()))
    return [twin[0] for twin in found if twin and all(map(unicodedata.combining, twin[1:]))]


def _named(character: str) -> str:
    """The letter from a to z that a character's name says it is a form of."""
    found = _NAMED.fullmatch(unicodedata.name(character, ""))
    return found[1].lower() if found else ""


@cache
def _confusables() -> dict[str, list[dict[str, str]]]:
    from confusable_homoglyphs.confusables import confusables_data

    return dict(confusables_data)
