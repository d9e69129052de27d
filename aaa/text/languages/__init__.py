"""What attacks need to know of a language. Each module here, named by its code, defines one LANGUAGE."""

import pkgutil
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from random import Random

from aaa.errors import InputError, excerpt
from aaa.text.spans import unprotected

DEFAULT = "en"

_SAMPLE, _LETTER = 1000, re.compile(r"[^\W\d_]")


@dataclass(frozen=True, kw_only=True)
class Language:
    code: str
    name: str
    # What stands between two words.
    space: str
    # The start and end of each word that could be edited, stop words included.
    words: Callable[[str], Iterable[tuple[int, int]]]
    stop_words: frozenset[str]
    # Whether a lower-case word is in the dictionary.
    is_word: Callable[[str], bool]
    # Whether putting the second word for the first is known to reverse the meaning.
    reverses: Callable[[str, str], bool]
    # Random misspellings. One that does not apply gives the word back, but some always does.
    typos: Sequence[Callable[[str, Random], str]]
    # Misspellings that keep the word easy to read, one of each kind.
    bugs: Callable[[str, Random], list[str]]
    # Its sources of misspellings for --substitutes.
    spellings: Mapping[str, Callable[[str], list[str]]]
    # The default for each --helper role that has one.
    models: Mapping[str, str]
    # LanguageTool's code for it.
    dialect: str
    # The least cosine between a word and a masked language model's substitute, under its encoder.
    near: float
    # Whether a word can follow this text, as "a" and "an" decide.
    follows: Callable[[str, str], bool] = lambda before, word: True
    # Whether two words can be the same part of speech, for a language without a tagger.
    same_kind: Callable[[str, str], bool] = lambda word, other: True
    # Its letters, if they tell it from the default language.
    script: re.Pattern[str] | None = None
    # The extra that installs what it needs.
    extra: str | None = None

    def spaced(self, text: str) -> str:
        """The text with white space between its words, for counting them. A hashtag keeps its mark."""
        if self.space:
            return text
        cuts = [0, *(at for span in self.words(text) for at in span if text[at - 1 : at] != "#"), len(text)]
        return " ".join(text[start:end] for start, end in pairwise(cuts) if start < end)


def codes() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def find_language(code: str) -> Language:
    if code not in codes():
        raise InputError(f"--language {excerpt(code)} is unknown. Give {' or '.join(codes())}.")
    language: Language = import_module(f"{__name__}.{code}").LANGUAGE
    return language


def choose_language(code: str | None, texts: Sequence[str]) -> Language:
    """The language asked for, or else the one whose script most of the letters are in."""
    if code is not None:
        return find_language(re.split("[-_]", code.lower())[0])
    sample = unprotected(" ".join(text[:200] for text in texts[:: len(texts) // _SAMPLE + 1]))
    if sample.isascii():
        return find_language(DEFAULT)
    for language in map(find_language, codes()):
        if language.script and len(language.script.findall(sample)) > len(_LETTER.findall(sample)) / 2:
            return language
    return find_language(DEFAULT)
