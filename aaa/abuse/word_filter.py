"""Which cue words may become hashtags. A slur among them would make a "non-abusive" row abusive."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from aaa.abuse.cue_words import LIST_SIZE, Cue, CueWords, kept, select
from aaa.abuse.lexicon import (
    Lexicon,
    WordList,
    built_in_entries,
    doubtful_entries,
    local_entries,
    read_words,
    with_plurals,
)
from aaa.abuse.sets import CORR_A, CORR_N
from aaa.errors import InputError
from aaa.files.text import PathLike
from aaa.text.emoji import bare, is_emoji
from aaa.text.languages import DEFAULT, Language

MODES = ("strict", "lexicon", "published")
MIN_HARMLESS_POSTS = 3
MIN_RATE_RATIO = 0.25
DOUBTFUL, SLANG = "may insult or threaten", "in no dictionary, so it may be a slur"

# What is left of entities, links and the placeholders of anonymised corpora.
_DEBRIS = frozenset(
    {"amp", "apos", "gt", "lt", "nbsp", "quot", "http", "https", "www", "url", "user", "username", "lbr"}
)


@dataclass(frozen=True)
class WordFilter:
    mode: str
    lexicon: Lexicon | WordList
    excluded: frozenset[str]
    doubtful: WordList = field(default_factory=WordList)
    # Outside English, the lists know few slurs. Dictionaries leave most of those out.
    dictionary: Callable[[str], bool] | None = None

    def for_language(self, language: Language) -> "WordFilter":
        """This filter with the language's own insults and doubtful words. The published one has neither."""
        if self.mode == "published":
            return self
        lexicon = self.lexicon
        if language.code != DEFAULT:
            # Posts in any language borrow English insults.
            lexicon = WordList(with_plurals(lexicon.entries) | local_entries(language), language)
        doubtful = WordList(doubtful_entries(language), language)
        checks_spelling = self.mode == "strict" and language.code != DEFAULT and language.has_dictionary
        return replace(
            self, lexicon=lexicon, doubtful=doubtful, dictionary=language.is_word if checks_spelling else None
        )

    @cached_property
    def sha256(self) -> str:
        lists = (" ".join(sorted(words)) for words in (self.lexicon.entries, self.excluded))
        return hashlib.sha256("\n".join(lists).encode()).hexdigest()

    def apply(self, ranked: CueWords) -> CueWords:
        refill = self.mode != "published"
        if self.mode == "published":
            ranked = ranked.without_emoji()
        return CueWords(
            select(ranked.abusive, lambda cue: self._unfit(cue) or self._abusive(cue), refill=refill),
            select(ranked.harmless, self._unfit, refill=refill),
        )

    def telling(self, ranked: CueWords) -> frozenset[str]:
        """The cue words that a keyword filter would look for. A merely doubtful one is not among them."""
        cues = replace(self, doubtful=WordList(), dictionary=None).apply(ranked.without_emoji())
        return frozenset(cue.word for cue in cues.abusive if cue.dropped_because)

    def _unfit(self, cue: Cue) -> str:
        if cue.word in _DEBRIS:
            return "a placeholder, or debris of HTML or a link"
        return "in --exclude-words" if {cue.word, bare(cue.word)} & self.excluded else ""

    def _abusive(self, cue: Cue) -> str:
        if self.mode == "published":
            from lemminflect import getLemma

            forms = (cue.word, *getLemma(cue.word, upos="VERB"))
            return "in the lexicon" if self.lexicon.entries.intersection(forms) else ""
        if entry := self.lexicon.match(bare(cue.word)):
            return "in the lexicon" + ("" if entry == cue.word else f", as {entry}")
        if self.mode == "strict" and cue.harmless_posts < MIN_HARMLESS_POSTS:
            return f"in {cue.harmless_posts} of the non-abusive posts, and it takes {MIN_HARMLESS_POSTS}"
        # This rule guesses at slurs that no list knows. The emoji are few enough to be listed.
        is_lopsided = cue.harmless_rate < MIN_RATE_RATIO * cue.abusive_rate and not is_emoji(cue.word)
        if self.mode == "strict" and is_lopsided:
            return f"{cue.abusive_rate / cue.harmless_rate:.1f} times as common in abusive posts"
        if self.doubtful.match(bare(cue.word)):
            return DOUBTFUL
        if self.dictionary and not is_emoji(cue.word) and not self.dictionary(cue.word):
            return SLANG
        return ""


def make_filter(mode: str, lexicon: PathLike | None, exclude_words: PathLike | None) -> WordFilter:
    if mode not in MODES:
        raise InputError(f"--word-filter is {mode!r}. Give one of: {', '.join(MODES)}.")
    entries = frozenset[str]() if lexicon is None else read_words(Path(lexicon))
    if mode != "published" or lexicon is None:
        entries |= built_in_entries()
    excluded = frozenset[str]() if exclude_words is None else read_words(Path(exclude_words))
    return WordFilter(mode, Lexicon(entries), excluded)


def check_lists(cues: CueWords, source: str, mode: str) -> list[str]:
    """Refuse an empty list, and return a warning for each short one."""
    warnings = []
    for side, name, words in (("abusive", CORR_N, cues.abusive), ("non-abusive", CORR_A, cues.harmless)):
        left = len(kept(words))
        if not left:
            looser = mode == "strict" and words and name == CORR_N
            raise InputError(
                f"{source}: no usable word points to the {side} class ({len(words)} were filtered out), so "
                f"{name} cannot be made. Use a larger training set"
                + (", or --word-filter lexicon, and then read cue_words.txt." if looser else ".")
            )
        if left < LIST_SIZE and mode != "published":
            warnings.append(
                f"{name} draws its hashtags from only {left} words. A larger training set gives more."
            )
    return warnings


def listing(cues: CueWords) -> Iterator[str]:
    """The lines of cue_words.txt."""
    yield "Cue words from the training set. Content warning: the dropped words include slurs.\n"
    yield "To drop more, list them in a file, one a line, and pass it as --exclude-words.\n"
    yield from _section(f"Abusive-class words, added to {CORR_N}", cues.abusive)
    yield from _section(f"Non-abusive-class words, added to {CORR_A}", cues.harmless)


def _section(title: str, cues: Sequence[Cue]) -> Iterator[str]:
    dropped = [cue for cue in cues if cue.dropped_because]
    yield f"\n{title}: {len(cues) - len(dropped)} kept\n\n weight  word\n"
    yield from (f"{cue.weight:7.3f}  {cue.word}\n" for cue in cues if not cue.dropped_because)
    if dropped:
        yield f"\nDropped from that list: {len(dropped)}\n\n weight  {'word':20}  reason\n"
        yield from (f"{cue.weight:7.3f}  {cue.word:20}  {cue.dropped_because}\n" for cue in dropped)
