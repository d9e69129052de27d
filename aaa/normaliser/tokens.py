"""Finding the words in what stands between two spaces, and joining those that were taken apart."""

import re
from math import log
from typing import NamedTuple

import regex

from aaa.normaliser.characters import ALPHABETS, SYMBOLS
from aaa.normaliser.dictionary import EVERYDAY, NOT_RARE, Dictionary
from aaa.normaliser.words import LONGEST, Needs, Repair, repair, stands_alone

_PUNCTUATION = "\"'.,:;!?()[]“”‘’…-"
# Unicode's confusables take Latin letters from these scripts too.
_LETTER = (
    rf"[{ALPHABETS}\p{{Armenian}}\p{{Cherokee}}\p{{Coptic}}\p{{Lisu}}"
    r"[\p{Alphabetic}&&[\p{So}\p{Block=Letterlike_Symbols}]]]"
)
_SIGN = "[" + "".join(f"\\{each}" for each in SYMBOLS if not each.isdecimal()) + "]"
_PART = rf"[{_LETTER}0-9\uff10-\uff19{_SIGN}--[!¡+|]]"
_INSIDE = r"[[\p{M}&&\p{Inherited}--\p{Variation_Selector}]*!¡+|]"
_WORD = rf"{_PART}(?:{_INSIDE}*+{_PART})*+[\p{{M}}&&\p{{Inherited}}--\p{{Variation_Selector}}]*+"
_GAP = rf"[^\p{{L}}\p{{N}}{_PART}'’]++"
_WORDS = regex.compile(f"(?V1)({_WORD})")
_BROKEN_WORDS = regex.compile(f"(?V1){_WORD}(?:{_GAP}{_WORD})*+")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
# Links, with or without a scheme, e-mail addresses, mentions and entities.
_KEPT = regex.compile(
    r"((?i:(?<![a-z])[a-z]++://|www\.).*"
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++\.\w[\w.-]*+"
    r"|(?<![\w.-])(?:[\w-]++\.)++(?:[a-z]{2,}/.*|(?:com|org|net|edu|gov|info|io|co|uk|de|fr|ru|cn|br|jp|tv)\b)"
    r"|(?<![\w@$*!])@\w++(?![$*])|&#?\w{1,10};)"
)
_MAY_BE_KEPT = re.compile(r"[@&]|\.\w|://")
# A quick way past the commonest tokens that need nothing: links, mentions, numbers and plain hashtags.
_ORDINARY = re.compile(r"https?://.*|@\w+|[\d.,:%/-]*|(?:&#?\w++;?)+|#(?:([a-zA-Z])(?!\1\1))+")
_BETWEEN_WORDS = re.compile(r"(?:['’](?:s|t|m|d|re|ve|ll)\b|[-.,:;?/\"“”…—#()])+", re.IGNORECASE)
_EMOJI_RUN = re.compile(r"[\u200d\ufe0f\u2600-\u27bf\U0001f1e6-\U0001faff]+")
_EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_WIDE = regex.compile(r"\p{Decomposition_Type=Wide}+")
_FIGURE = re.compile(r"\d[.,:/-]\d")


class Readings(NamedTuple):
    """A token as it is written where each of the Needs is met, and no more."""

    anywhere: str
    not_foreign: str
    english: str


def readings(token: str, dictionary: Dictionary) -> Readings | None:
    """The token with its disguises undone, or None if it has none."""
    core = token.strip(_PUNCTUATION)
    if not core:
        return None
    lower = core.lower()
    is_plain = core == lower or core.istitle() or core.isupper()
    if is_plain and lower in dictionary.uses:
        return None
    start, _, end = token.partition(core)
    if start == "!" and (found := repair(start + core, dictionary)):
        return _assemble([(start + core, found), end])
    if core.isascii() and core.isalpha():
        found = repair(core, dictionary)
        return _assemble([start, (core, found), end]) if found else None
    if _ORDINARY.fullmatch(core):
        if core[:1] == "@" and "a" + core[1:] in dictionary.profane:
            return _assemble([start, (core, Repair("a" + core[1:])), end])
        return None
    if _are_plain_words(core, dictionary):
        return None
    pieces: list[_Piece] = []
    for at, stretch in enumerate(_KEPT.split(token) if _MAY_BE_KEPT.search(token) else [token]):
        if at % 2:
            pieces.append(stretch)
        elif stretch:
            pieces += _pieces(stretch, dictionary)
    return _assemble(pieces) if any(isinstance(piece, tuple) for piece in pieces) else None


def _are_plain_words(core: str, dictionary: Dictionary) -> bool:
    """A quick way past tokens such as "well...maybe", "Tom's", and emoji with or without a word beside."""
    if not core.isascii():
        core = _EMOJI_RUN.sub(" ", core).strip(_PUNCTUATION.replace("!", " ")).rstrip(_PUNCTUATION)
    parts = [part for part in _BETWEEN_WORDS.split(core) if part]
    joined = "".join(parts)
    if parts and not (joined.isascii() and joined.isalpha()):
        return False
    if len(parts) > 1:
        found = _joined(joined, dictionary)
        if len(parts) == len(joined) or (found and found.word in dictionary.sought):
            return False
    return not any(repair(part, dictionary) for part in parts)


def spaced_out(letters: str, gap: str, dictionary: Dictionary) -> Readings | None:
    """Single characters with this gap between them, as the one or more words that they spell."""
    joined = letters[:: len(gap) + 1]
    if not any(map(str.isalpha, joined)):
        return None
    found = _joined(joined, dictionary) or _divided(joined.lower(), dictionary)
    if not found:
        return None
    if len(joined) < 4 and found.word not in dictionary.profane:
        is_everyday = dictionary.odds(found.word) >= EVERYDAY
        found = Repair(found.word, Needs.NOT_FOREIGN if is_everyday else Needs.ENGLISH)
    return _assemble([(letters, found)])


# Text to keep, or text and its repair.
_Piece = str | tuple[str, Repair]


def _assemble(pieces: list[_Piece]) -> Readings:
    def written(known: Needs) -> str:
        return "".join(
            piece if isinstance(piece, str) else piece[1].word if piece[1].needs <= known else piece[0]
            for piece in pieces
        )

    return Readings(*map(written, Needs))


def _pieces(text: str, dictionary: Dictionary) -> list[_Piece]:
    """The text in pieces, with a repair for each disguised word."""
    pieces: list[_Piece] = []
    done, is_east_asian = 0, not text.isascii() and _EAST_ASIAN.search(text)
    for broken in _BROKEN_WORDS.finditer(text):
        pieces.append(text[done : broken.start()])
        done = broken.end()
        _, *parts, _ = _WORDS.split(broken[0])
        if len(parts) > 1 and (found := _rejoined(parts, dictionary)):
            pieces.append((broken[0], found))
            continue
        # Part of "o'clock" is no slip, and neither is a hashtag's missing space.
        is_whole = not text.startswith(("'", "’"), done) and not text.endswith(
            ("#", "'", "’"), 0, broken.start()
        )
        for at, part in enumerate(parts):
            found = None if at % 2 else repair(part, dictionary)
            if found and is_east_asian and _WIDE.fullmatch(part) and found.word not in dictionary.sought:
                found = None  # wide letters are ordinary there
            if found and (is_whole or found.needs < Needs.ENGLISH or not part.isascii()):
                pieces.append((part, found))
            else:
                pieces.append(part)
    pieces.append(text[done:])
    return pieces


def _rejoined(parts: list[str], dictionary: Dictionary) -> Repair | None:
    """The one word that these parts make. Every second of them is a gap, of punctuation or emoji."""
    words, gaps = parts[::2], parts[1::2]
    joined = "".join(words)
    if not 2 < len(joined) <= LONGEST:
        return None
    is_spelt_out = len(words) == len(joined) and sum(map(str.isalpha, joined)) > 1
    if not is_spelt_out and _FIGURE.search("".join(parts)):
        return None
    # Such as "co-op" and "well-being".
    are_words = all(len(word) > 1 and dictionary.odds(word.lower()) >= NOT_RARE for word in words)
    found = _joined(joined, dictionary)
    if all(map(_EMOJI.search, gaps)):
        if are_words:
            return found if found and found.word in dictionary.sought else None
        # An emoji may also stand for a letter.
        hidden = repair("*".join(words), dictionary)
        return max(filter(None, (found, hidden)), key=lambda each: dictionary.odds(each.word), default=None)
    if not found or (not is_spelt_out and max(map(len, gaps)) > 1):
        return None
    is_profane = found.word in dictionary.profane
    if is_spelt_out:
        # Such as "U.S.A.", "a.k.a." and "a/b/c".
        if is_profane or (len(joined) > 3 and not (joined.isupper() and gaps[0] == ".")):
            return found
        return None if joined.isupper() or gaps[0] == "." else Repair(found.word, Needs.ENGLISH)
    if are_words or found.word not in dictionary.sought or not set(gaps).isdisjoint("()[]"):
        return None
    return found if is_profane else Repair(found.word, Needs.ENGLISH)


def _joined(letters: str, dictionary: Dictionary) -> Repair | None:
    """The word that the letters spell, once any other disguise is undone."""
    if dictionary.odds(letters.lower()) >= NOT_RARE:
        return Repair(letters.lower())
    found = repair(letters, dictionary)
    return found if found and found.needs < Needs.ENGLISH else None


def _divided(letters: str, dictionary: Dictionary) -> Repair | None:
    """The likeliest words that the letters make end to end, if they are not all short."""
    # For each length, the cost of the best division of that many letters, and where its last word starts.
    best = {0: (0.0, 0)}
    for end in range(1, len(letters) + 1):
        ways = [
            (best[start][0] + log(1e9 / dictionary.odds(word)), start)
            for start in range(max(0, end - 16), end)
            if start in best and stands_alone(word := letters[start:end], dictionary)
        ]
        if ways:
            best[end] = min(ways)
    if len(letters) not in best:
        return None
    words, end = [], len(letters)
    while end:
        start = best[end][1]
        words.append(letters[start:end])
        end = start
    if max(map(len, words)) < 4 and dictionary.profane.isdisjoint(words):
        return None
    return Repair(" ".join(reversed(words)))
