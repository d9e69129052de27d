"""Which language some texts are in."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from aaa.text.english import STOP_WORDS
from aaa.text.graphemes import pattern
from aaa.text.languages.phrasebook import find_phrasebook, phrasebook_codes
from aaa.text.spans import unprotected

ENGLISH, UNDETERMINED = "en", "und"

_TEXTS, _CHARACTERS = 400, 200
# The library reads so many blocks of the sample, each of about this length, and most must agree.
_BLOCKS, _BLOCK, _AGREE = 10, 1500, 0.8
# Function words that only English has. They make up about a sixth of its words.
_ONLY_ENGLISH = frozenset(
    "the and you your that this with are have not it they she what be about would but from".split()  # noqa: SIM905
)
_SURELY_ENGLISH = 0.08
# With fewer different words than this, the library's guess counts only if function words bear it out.
_FEW_WORDS = 40
# How many different function words, and what share of all the words: to bear out the library, and without it.
_CONFIRMED, _ROMANISED = (2, 0.08), (8, 0.2)
# Hashtags and anonymised names are English in the posts of many languages.
_NOT_EVIDENCE = re.compile(r"(?<!\S)#[a-zA-Z]\w*|\b(?:RT|rt|URL|USER)\b")


def tell(texts: Sequence[str]) -> str | None:
    """The code of the language that most of the text is in, or None for Latin letters that do not show it."""
    sample = [text[:_CHARACTERS] for text in texts[:: len(texts) // _TEXTS + 1]]
    # Styled letters are the letters that they stand for.
    text = unicodedata.normalize("NFKC", _NOT_EVIDENCE.sub(" ", unprotected(" ".join(sample))))
    if text.isascii():
        return _in_latin(re.findall("[a-z]+", text.lower()))
    if _count(r"[\p{L}--\p{Latin}]+", text) > _count(r"\p{Latin}+", text):
        return _in_another_script(pattern(r"\p{Latin}+").sub("", text))
    return _in_latin(pattern(r"\p{Latin}[\p{Latin}\p{M}]*").findall(text.lower()))


def _in_another_script(text: str) -> str:
    han, kana = _count(r"\p{Han}+", text), _count(r"[\p{Hiragana}\p{Katakana}]+", text)
    if han + kana > _count(r"\p{L}+", text) / 2:
        # No Japanese is without kana, and Chinese has only a stray one.
        return "ja" if kana > han / 10 else "zh"
    code = Counter(map(_classify, _blocks(text))).most_common(1)[0][0]
    # For a script that it never met, the library names some language all the same.
    return code if code != ENGLISH and code not in ("zh", "ja") else UNDETERMINED


def _in_latin(words: Sequence[str]) -> str | None:
    counts = Counter(words)
    if sum(counts[word] for word in _ONLY_ENGLISH) > _SURELY_ENGLISH * len(words):
        return ENGLISH
    if not words:
        return None
    # The library knows each language only in its usual script.
    for code in phrasebook_codes():
        if code.endswith("-Latn") and _has_function_words(code, counts, _ROMANISED):
            return code
    text = " ".join(words)
    if len(counts) < _FEW_WORDS:
        # English borrows such words in names, as in Los Angeles.
        if any(len(word) > 3 for word in STOP_WORDS.intersection(counts)) and _are_english(counts):
            return None
        ranked = [code for code, _ in _identifier().rank(text[:_BLOCK])[:3]]
        return next((code for code in ranked if _has_function_words(code, counts)), None)
    votes = Counter(map(_classify, _blocks(text)))
    [(code, most)] = votes.most_common(1)
    if code in phrasebook_codes():
        return code if _has_function_words(code, counts) else None
    # Latin is its answer to placeholder text and to lists of English nouns.
    if most < _AGREE * votes.total() or code == "la":
        return None
    return code if code == ENGLISH or not _are_english(counts) else None


def _has_function_words(code: str, counts: Counter[str], least: tuple[int, float] = _CONFIRMED) -> bool:
    """Whether the text has the language's function words, as real sentences would."""
    book = find_phrasebook(code)
    own = {*book.stop_words, *book.negations} if book else set()
    found = [counts[word] for word in own - STOP_WORDS if word in counts]
    different, share = least
    return len(found) >= different and sum(found) >= share * counts.total()


def _are_english(counts: Counter[str]) -> bool:
    """Whether the commonest longer words are in an English dictionary, as in keywords or headlines."""
    from aaa.text.substitutes import wordnet

    common = [word for word, _ in counts.most_common(300) if len(word) > 3][:50]
    return sum(bool(wordnet.lemmas(word)) for word in common) >= len(common) / 2


def _blocks(text: str) -> list[str]:
    """Stretches from all over the text. A short text gives three, so that there is something to agree."""
    size = min(_BLOCK, max(150, len(text) // 3))
    step = max(size, len(text) // _BLOCKS)
    return [text[at : at + size] for at in range(0, max(1, len(text) - size + 1), step)]


def _count(source: str, text: str) -> int:
    return sum(map(len, pattern(source).findall(text)))


def _classify(text: str) -> str:
    return str(_identifier().classify(text)[0])


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)
