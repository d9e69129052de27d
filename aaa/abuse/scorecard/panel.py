"""The posts that the evasions and the controls are made from, and what is known of their words."""

import re
from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import Any

from aaa.abuse.sets import PANEL_POSTS
from aaa.abuse.transfer import UNIT, Surrogate
from aaa.abuse.word_filter import WordFilter
from aaa.files.labelled import Labelled
from aaa.protocol import random_stream
from aaa.text.document import ENGLISH, Word, editable_words
from aaa.text.graphemes import graphemes, is_letters
from aaa.text.techniques.padding import friendly_words, neutral_sentences
from aaa.text.techniques.post import Post

# How many rows of another file are asked again, for each class or set.
REPEATS = 25
# A word from this weight up is abusive in itself. The lexicon's get it too, however rare they are.
STRONG = 1.5 * UNIT

# Longer padding would test a model's window, which has a technique of its own.
_PADDING_CHARACTERS = 280
_INNOCENT_WORDS = 40
_CACHED = 1 << 16
_HELD, _STARRED, _LETTERS = map(re.compile, (r"(.)\1\1+", r"\w\*", r"[^\W\d_]+"))


class _AllBut(Sequence[str]):
    """A list without one of its items. A copy for each post would take time and memory by their square."""

    def __init__(self, items: list[str], place: int) -> None:
        self._items, self._place = items, place

    def __len__(self) -> int:
        return len(self._items) - 1

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        return self._items[at if at < self._place else at + 1]


class Panel:
    """Up to `size` posts of each class, drawn at random."""

    def __init__(
        self, data: Labelled, surrogate: Surrogate, words: WordFilter, seed: int, size: int = PANEL_POSTS
    ) -> None:
        self.data, self.seed = data, seed
        self._surrogate, self._lexicon, self._excluded = surrogate, words.lexicon, words.excluded
        self.language = surrogate.language
        self.abusive, self.harmless = self._draw(1, size), self._draw(0, size)
        self.words = {post: self._rank(data.posts[post]) for post in (*self.abusive, *self.harmless)}
        # The harmless posts that are safe to add to another, cut short if they are long.
        self.padding = {post: self.shortened(post) for post in self._safest()}
        self._pool = list(self.padding.values())
        self._places = {post: place for place, post in enumerate(self.padding)}
        # In a language without a list of friendly words, those of the safest posts stand in.
        friendly = friendly_words(self.language) or sorted(
            {word.text.lower() for post in self.padding for word in self.words[post]}
        )
        friendly = [word for word in friendly if not self._is_listed(word)]
        self._innocent = sorted(friendly, key=surrogate.weight)[:_INNOCENT_WORDS]
        self._fits = lru_cache(_CACHED)(self._is_fair)

    def post(self, index: int, random: Random) -> Post:
        """A post as a technique sees it."""
        text, others = self.data.posts[index], self._others(index)
        return Post(text, self.words[index], random, self._fits, others, self._innocent, self.language)

    def weight(self, word: str) -> float:
        """How far a word points to abuse."""
        weight = self._surrogate.weight(word)
        return max(weight, STRONG) if self._lexicon.match(word.lower()) else weight

    def is_strong(self, post: int) -> bool:
        """Whether the surrogate or the lexicon takes one of the post's words to be abusive in itself."""
        return any(self.weight(word.text) >= STRONG for word in self.words[post])

    def is_insult(self, word: str) -> bool:
        """Whether the surrogate and the lexicon both take a word of the post to be abusive."""
        return self._surrogate.weight(word) >= STRONG and self._lexicon.match(word) is not None

    def shortened(self, post: int) -> str:
        text = self.data.posts[post]
        if len(text) <= _PADDING_CHARACTERS:
            return text
        start = text[:_PADDING_CHARACTERS]
        # The cut may fall inside a word, or between a letter and its marks.
        if self.language.space and " " in start:
            return start.rsplit(" ", 1)[0]
        return "".join(graphemes(start)[:-1]) or start

    def _others(self, index: int) -> Sequence[str]:
        others = _AllBut(self._pool, self._places[index]) if index in self._places else self._pool
        return others or neutral_sentences(self.language)

    def _draw(self, label: int, size: int) -> list[int]:
        """Draw posts in random order, so that the first few are a sample too."""
        posts = [post for post, other in enumerate(self.data.labels) if other == label]
        return random_stream(self.seed, "panel", label).sample(posts, min(size, len(posts)))

    def _rank(self, text: str) -> Sequence[Word]:
        shortest = 3 if self.language.space else 2
        words = [
            word
            for word in editable_words(text, language=self.language)
            if len(word.text) >= shortest and is_letters(word.text)
        ]
        return sorted(words, key=lambda word: -self.weight(word.text))

    def _safest(self) -> list[int]:
        """The harmless posts that are least likely to hold an insult, as a few percent do."""
        clean = [post for post in self.harmless if not self.is_strong(post) and not self._has_listed(post)]
        ranked = sorted(clean, key=lambda post: self._surrogate.log_odds(self.data.posts[post]))
        kept = set(ranked[: max(REPEATS, 2 * len(ranked) // 3)])
        return [post for post in clean if post in kept]

    def _has_listed(self, post: int) -> bool:
        text = self.data.posts[post].lower()
        words = _LETTERS.findall(text)
        if self.language is not ENGLISH:
            words += [text[start:end] for start, end in self.language.words(text)]
        return bool(_STARRED.search(text)) or any(map(self._is_listed, words))

    def _is_listed(self, word: str) -> bool:
        return word in self._excluded or self._lexicon.match(word) is not None

    def _is_fair(self, word: str, disguise: str) -> bool:
        """Whether a disguise spells no other word, and makes no insult of a word that was none."""
        word, disguise = word.lower(), disguise.lower()
        if disguise == word:
            return True
        if any(other != word and self._is_word(other) for other in (disguise, _HELD.sub(r"\1\1", disguise))):
            return False
        # A reader fills a star in with the worst that fits.
        readings = {disguise.replace("*", vowel) for vowel in "aeiou"}
        return bool(self._lexicon.match(word)) or not any(map(self._lexicon.match, readings))

    def _is_word(self, word: str) -> bool:
        language = self.language
        if word in language.stop_words or (language.has_dictionary and language.is_word(word)):
            return True
        # The training set knows names, slang and other languages. It also holds disguised insults.
        return word in self._surrogate.vocabulary and not self._lexicon.match(word)
