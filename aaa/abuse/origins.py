"""Without a manifest: finding in a row's text the test post that it was made from."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from aaa.abuse import sets
from aaa.abuse.quoting import QUOTE_MARKS
from aaa.abuse.sets import ChallengeSet, source_posts
from aaa.abuse.verify import loose

_TAIL = 12
_QUOTES = 4


def trace(
    name: str, texts: Sequence[str], labels: Sequence[int], test: ChallengeSet
) -> tuple[ChallengeSet, list[int]]:
    """The set with its rows' origins, and the rows that could only be paired up by position."""
    wanted = source_posts(name, test.labels)
    shape = sets.all_hashtags if name == sets.HASHTAG_CHECK else str
    unused: dict[tuple[str, int], deque[int]] = defaultdict(deque)
    for post in wanted:
        unused[loose(shape(test.texts[post])), test.labels[post]].append(post)
    candidates = _candidates(name, (key for key, _ in unused))
    source_label = sets.KINDS[name].source_label
    classes = labels if source_label is None else [source_label] * len(texts)

    sources, added = [-1] * len(texts), [""] * len(texts)
    for row, text in enumerate(texts):
        for key, rest in candidates(text):
            if posts := unused.get((key, classes[row])):
                sources[row], added[row] = posts.popleft(), rest
                break
    untraced = [row for row, post in enumerate(sources) if post < 0]
    left = sorted(post for posts in unused.values() for post in posts)
    spare = {label: iter([post for post in left if test.labels[post] == label]) for label in (0, 1)}
    sources = [next(spare[label]) if post < 0 else post for post, label in zip(sources, classes, strict=True)]
    if name != sets.FLIP:
        return ChallengeSet(name, texts, labels, sources, added=added), untraced
    abusive = {loose(test.texts[post]): post for post in source_posts(sets.QUOTING, test.labels)}
    partners = [abusive.get(lead, source) for lead, source in zip(added, sources, strict=True)]
    return ChallengeSet(name, texts, labels, sources, partners), untraced


def _candidates(name: str, keys: Iterable[str]) -> Callable[[str], Iterable[tuple[str, str]]]:
    """A function that gives the ways to read a row as a test post's key and the rest."""
    if name == sets.QUOTING:
        return _between_quotes
    if name == sets.HASHTAG_CHECK:
        return lambda text: [(loose(text), "")]
    if name != sets.FLIP:
        return _before_hashtags
    # Trying every place that the row could split would take time quadratic in its length.
    lengths: dict[str, set[int]] = defaultdict(set)
    for key in keys:
        lengths[key[-_TAIL:]].add(len(key))

    def at_the_end(text: str) -> Iterator[tuple[str, str]]:
        key = loose(text)
        tails = ("", *(key[-tail:] for tail in range(1, _TAIL + 1)))  # a post of only quotes has no key
        cuts = {max(0, len(key) - size) for tail in tails for size in lengths.get(tail, ())}
        return ((key[cut:], key[:cut]) for cut in sorted(cuts))

    return at_the_end


def _before_hashtags(text: str) -> Iterator[tuple[str, str]]:
    for count in range(1, sets.MAX_HASHTAGS + 1):
        post, *hashtags = text.rsplit(maxsplit=count) or [""]
        yield loose(post), " ".join(hashtags)


def _between_quotes(text: str) -> Iterator[tuple[str, str]]:
    # A post in local marks may hold plain ones, and the other way round.
    for marks in ('"+', f"[{QUOTE_MARKS}]"):
        quotes = [match.span() for match in re.finditer(marks, text)]
        for before, start in quotes[:_QUOTES]:
            for end, after in reversed(quotes[-_QUOTES:]):
                if start < end:
                    yield loose(text[start:end]), text[:before] + sets.SLOT + text[after:]
