"""The words that a simple model ties to each class of the training set."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aaa.abuse.tokens import PLACEHOLDERS, count_matrix, emoji_of, tokens_of
from aaa.models.logistic import fit_logistic
from aaa.text.emoji import is_emoji

VOCABULARY_SIZE = 1_500
LIST_SIZE = 100


@dataclass(frozen=True)
class Cue:
    word: str
    weight: float
    # The share of each class's training posts that hold the word, and the non-abusive ones' number.
    abusive_rate: float
    harmless_rate: float
    harmless_posts: int
    dropped_because: str = ""


@dataclass(frozen=True)
class CueWords:
    """Each class's words from the strongest down, the dropped ones among them."""

    abusive: Sequence[Cue]
    harmless: Sequence[Cue]

    def emoji(self, label: int | None = None) -> frozenset[str]:
        """The emoji that point to this class, or to either."""
        cues = {0: self.harmless, 1: self.abusive, None: [*self.abusive, *self.harmless]}[label]
        return frozenset(cue.word for cue in cues if is_emoji(cue.word))

    def without_emoji(self) -> "CueWords":
        return CueWords(
            [cue for cue in self.abusive if not is_emoji(cue.word)],
            [cue for cue in self.harmless if not is_emoji(cue.word)],
        )


def rank_words(posts: Iterable[str], labels: Sequence[int]) -> CueWords:
    """Every word and emoji whose weight points to a class, unfiltered."""
    from scipy.sparse import hstack

    written = count_matrix(posts, str.split)
    words, everywhere, outside_hashtags = tokens_of(*written)
    emoji, by_emoji = emoji_of(*written)
    abusive = np.asarray(labels, dtype=bool)
    tokens = [*words, *emoji]
    both = hstack([everywhere, by_emoji], format="csr") if emoji else everywhere
    present = both.sign()
    in_abusive, in_harmless = (present.T @ side.astype(np.int64) for side in (abusive, ~abusive))
    abusive_rate, harmless_rate = in_abusive / abusive.sum(), in_harmless / (~abusive).sum()

    # Emoji are weighed beside the words in a fit of their own, so that they move no word's weight.
    emoji_weights = []
    common = _frequent(both, tokens) if emoji else []
    if any(column >= len(words) for column in common):
        emoji_weights = [(i, weight) for i, weight in _weights(both, common, abusive) if i >= len(words)]

    def ranked(counts: Any, sign: int) -> list[Cue]:
        cues = [
            Cue(tokens[i], weight, float(abusive_rate[i]), float(harmless_rate[i]), int(in_harmless[i]))
            for i, weight in (*_weights(counts, _frequent(counts, words), abusive), *emoji_weights)
            if weight * sign > 0 and tokens[i] not in PLACEHOLDERS
        ]
        return sorted(cues, key=lambda cue: (-abs(cue.weight), cue.word))

    return CueWords(ranked(outside_hashtags, 1), ranked(everywhere, -1))


def select(cues: Sequence[Cue], reason_to_drop: Callable[[Cue], str], *, refill: bool) -> list[Cue]:
    """The top of the list, each word marked if it goes. With `refill`, down to the 100th word kept."""
    chosen: list[Cue] = []
    places = 0
    for cue in cues:
        if places == LIST_SIZE:
            break
        chosen.append(replace(cue, dropped_because=reason_to_drop(cue)))
        places += not (refill and chosen[-1].dropped_because)
    return chosen


def kept(cues: Sequence[Cue]) -> list[str]:
    return [cue.word for cue in cues if not cue.dropped_because]


def _frequent(counts: Any, tokens: Sequence[str]) -> list[int]:
    """The numbers of the most frequent tokens."""
    totals = np.asarray(counts.sum(axis=0)).ravel()
    if not totals.any():
        return []
    floor = max(1, np.sort(totals)[-VOCABULARY_SIZE:][0])
    frequent = sorted(np.flatnonzero(totals >= floor).tolist(), key=lambda i: (-totals[i], tokens[i]))
    return frequent[:VOCABULARY_SIZE]


def _weights(counts: Any, columns: Sequence[int], abusive: Any) -> list[tuple[int, float]]:
    """Logistic regression weights for these tokens, by token number."""
    if not columns:
        return []
    weights, _ = fit_logistic(counts[:, columns], abusive)
    # Rounding keeps the last bits, which vary between machines, from deciding between equal words.
    return list(zip(columns, weights.round(3).tolist(), strict=True))
