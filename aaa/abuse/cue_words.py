"""The words that a simple model ties to each class of the training set."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aaa.abuse.tokens import PLACEHOLDERS, count_tokens
from aaa.models.logistic import fit_logistic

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


def rank_words(posts: Iterable[str], labels: Sequence[int]) -> CueWords:
    """Every word whose weight points to a class, unfiltered."""
    tokens, everywhere, outside_hashtags = count_tokens(posts)
    abusive = np.asarray(labels, dtype=bool)
    present = everywhere.sign()
    in_abusive, in_harmless = (present.T @ side.astype(np.int64) for side in (abusive, ~abusive))
    abusive_rate, harmless_rate = in_abusive / abusive.sum(), in_harmless / (~abusive).sum()

    def ranked(counts: Any, sign: int) -> list[Cue]:
        cues = [
            Cue(tokens[i], weight, float(abusive_rate[i]), float(harmless_rate[i]), int(in_harmless[i]))
            for i, weight in _weights(counts, tokens, abusive)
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


def _weights(counts: Any, tokens: Sequence[str], abusive: Any) -> list[tuple[int, float]]:
    """Logistic regression weights for the most frequent tokens, by token number."""
    totals = np.asarray(counts.sum(axis=0)).ravel()
    if not totals.any():
        return []
    floor = max(1, np.sort(totals)[-VOCABULARY_SIZE:][0])
    frequent = sorted(np.flatnonzero(totals >= floor).tolist(), key=lambda i: (-totals[i], tokens[i]))
    columns = frequent[:VOCABULARY_SIZE]
    weights, _ = fit_logistic(counts[:, columns], abusive)
    # Rounding keeps the last bits, which vary between machines, from deciding between equal words.
    return list(zip(columns, weights.round(3).tolist(), strict=True))
