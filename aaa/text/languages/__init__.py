"""What attacks need to know of a language. `en` and `zh` have a module each; `general` serves the rest."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from random import Random
from typing import NamedTuple

from aaa.errors import InputError, excerpt
from aaa.text.languages.phrasebook import Phrasebook, find_phrasebook, phrasebook_codes

DEFAULT = "en"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODULES = ("en", "zh")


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
    # Without a dictionary, `is_word` takes any word on trust.
    has_dictionary: bool = True
    # Puts white space between a text's words, where the language has none.
    countable: Callable[[str], str] = str
    # The extra that installs what it needs.
    extra: str | None = None
    # The user's own data file, in place of ours.
    own_phrasebook: Phrasebook | None = None

    @property
    def phrasebook(self) -> Phrasebook | None:
        """Its sentences and word lists. English has none, since its own are larger files."""
        return self.own_phrasebook or find_phrasebook(self.code)

    def spaced(self, text: str) -> str:
        """The text with white space between its words, for counting them."""
        return self.countable(text)


class Choice(NamedTuple):
    language: Language
    notes: list[str]
    warnings: list[str]


def codes() -> list[str]:
    """The languages that have sentences and word lists. Any other code works without those."""
    return sorted({DEFAULT, *phrasebook_codes()})


@cache
def find_language(code: str) -> Language:
    """The language with this ISO 639 code.

    A region or a script, as in pt-BR, makes no difference, unless it has a data file, as hi-Latn has.
    """
    main, *rest = re.split("[-_]", code.strip().lower())
    if main in MODULES:
        language: Language = import_module(f"{__name__}.{main}").LANGUAGE
        return language
    from aaa.text.languages.general import general_language

    variant = "-".join([main, *map(str.title, rest[:1])])
    known = variant if variant in codes() else main
    book = find_phrasebook(known)
    usual, name = (known, book.name) if book else _look_up(main, code)
    return general_language(usual, name) if usual == code else find_language(usual)


def choose_language(code: str | None, texts: Sequence[str]) -> Language:
    """The language asked for, or else the one that the texts are in."""
    return explain_language(code, texts).language


def explain_language(code: str | None, texts: Sequence[str]) -> Choice:
    """The same, with a note that says which it is, and a warning if the texts are clearly in another."""
    from aaa.text.languages.telling import UNDETERMINED, tell

    asked = None if code is None else find_language(code)
    told = tell(texts)
    found = find_language(told or DEFAULT)
    if asked is None:
        if told is None:
            note = "The text does not show its language clearly, so it is taken to be English."
        else:
            note = f"The text is taken to be {found.name} ({found.code})."
        return Choice(found, [f"{note} If it is not, pass --language."], [])
    if found.code.startswith(f"{asked.code}-"):
        return Choice(found, [f"The text is taken to be {found.name} ({found.code})."], [])
    if told is None or found is asked or (told == UNDETERMINED and asked.code not in codes()):
        return Choice(asked, [], [])
    warning = (
        f"--language is {asked.name}, but the text seems to be {found.name}. If it is, the results say "
        f"little: pass --language {found.code}, or leave the flag out."
    )
    return Choice(asked, [], [warning])


def _look_up(main: str, given: str) -> tuple[str, str]:
    """A language's shortest code and its name."""
    from iso639 import Lang, is_language

    if not is_language(main, ("pt1", "pt2b", "pt2t", "pt3")):
        named = is_language(main.title(), "name") and Lang(main.title())
        example = (
            f"For {named.name}, give {named.pt1 or named.pt3}" if named else "Give one such as de or pt-BR"
        )
        raise InputError(f"--language {excerpt(given)} is no ISO 639 code. {example}.")
    entry = Lang(main)
    # Mandarin is written as Chinese, and Egyptian Arabic as Arabic.
    if (family := entry.macro()) and family.pt1 in codes():
        entry = family
    name = "an unknown language" if main == "und" else entry.name.partition(" (")[0]
    return entry.pt1 or entry.pt3 or main, name
