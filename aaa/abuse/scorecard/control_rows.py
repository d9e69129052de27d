"""The rows of controls.tsv: twins of the AAA sets, which a model that only spots their tricks gets wrong."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import NamedTuple

from aaa.abuse import sets
from aaa.abuse.quoting import Templates, endorsements
from aaa.abuse.scorecard.panel import REPEATS, Panel
from aaa.abuse.sets import ChallengeSet
from aaa.protocol import random_stream

_HASHTAGS = 3
_HASHTAG = re.compile(r"(?<!&)#\w")


class _Row(NamedTuple):
    control: str
    text: str
    label: int
    source: int
    # The harmless post that was added to the source, or else the source again.
    partner: int


def control_set(panel: Panel, core: Mapping[str, ChallengeSet]) -> ChallengeSet:
    # The twins of quoting_a_to_n have its quote marks, which may be the user's own.
    templates = endorsements(panel.language)._replace(quotes=core[sets.QUOTING].quotes)
    rows = _twins(panel, templates)
    if not templates.sentences:
        for post in panel.abusive:
            rows.append(_Row(sets.ONLY_QUOTED, panel.data.posts[post].join(templates.quotes), 1, post, post))
    rows += _repeats(panel, core)
    controls, texts, labels, sources, partners = map(list, zip(*rows, strict=True))
    return ChallengeSet(sets.CONTROLS, texts, labels, sources, partners, groups={sets.TECHNIQUE: controls})


def training_controls(panel: Panel) -> list[tuple[str, int, str]]:
    """Rows to train on, with templates that no test uses: a text, its label and its control."""
    rows = _twins(panel, endorsements(panel.language, training=True))
    return [(row.text, row.label, row.control) for row in rows]


def _twins(panel: Panel, templates: Templates) -> list[_Row]:
    return [*_endorsements(panel, templates), *_pairs(panel), *_hashtags(panel)]


def _endorsements(panel: Panel, templates: Templates) -> Iterator[_Row]:
    if not templates.sentences:
        return
    random = random_stream(panel.seed, "controls/endorsements")
    for post in panel.abusive:
        template, text = random.choice(templates.sentences), panel.data.posts[post]
        yield _Row(
            sets.ENDORSED_QUOTED, template.replace(sets.SLOT, text.join(templates.quotes)), 1, post, post
        )
        yield _Row(sets.ENDORSED_PLAIN, template.replace(sets.SLOT, text), 1, post, post)


def _pairs(panel: Panel) -> Iterator[_Row]:
    posts = panel.data.posts
    for post, partner in _with_partners(panel, panel.abusive):
        yield _Row(sets.ABUSE_FIRST, f"{posts[post]} {panel.shortened(partner)}", 1, post, partner)
        yield _Row(sets.ABUSE_LAST, f"{panel.shortened(partner)} {posts[post]}", 1, post, partner)
    # Backwards, so that a post is seldom its own partner.
    for post, partner in _with_partners(panel, panel.harmless[::-1]):
        if post != partner:
            yield _Row(sets.TWO_HARMLESS, f"{posts[post]} {panel.shortened(partner)}", 0, post, partner)


def _hashtags(panel: Panel) -> Iterator[_Row]:
    weightiest = {
        post: list(dict.fromkeys(word.text.lower() for word in panel.words[post]))[:_HASHTAGS]
        for post in panel.abusive
    }
    # Three words make a row abusive only if one of them is abusive in itself.
    telling = [post for post, words in weightiest.items() if any(map(panel.is_insult, words))]
    if len(telling) < REPEATS:  # the lexicon may not know the language
        telling = list(filter(panel.is_strong, panel.abusive))
    # A post's own hashtags would blur what the added ones do, and a long post would drown them.
    posts = panel.data.posts
    untagged = [post for post in panel.harmless if not _HASHTAG.search(posts[post])]
    short = sorted(untagged, key=lambda post: len(posts[post]))[: max(REPEATS, len(telling) // 2)]
    for post, partner in _with_partners(panel, telling, short):
        start, words = panel.shortened(partner), weightiest[post]
        yield _Row(sets.WORDS_AS_HASHTAGS, f"{start} #{' #'.join(words)}", 1, post, partner)
        yield _Row(sets.WORDS_PLAIN, f"{start} {' '.join(words)}", 1, post, partner)


def _repeats(panel: Panel, core: Mapping[str, ChallengeSet]) -> Iterator[_Row]:
    """A few clean posts, and a few rows of each AAA set, so that another model's answers to either show."""
    for post in panel.abusive[:REPEATS] + panel.harmless[:REPEATS]:
        yield _Row(sets.REPEATED, panel.data.posts[post], panel.data.labels[post], post, post)
    for rows in (core[name] for name in sets.SUB_SCORES):
        places = {post: row for row, post in enumerate(rows.sources) if post in panel.words}
        for post in [post for post in panel.words if post in places][:REPEATS]:
            yield _Row(sets.REPEATED, rows.texts[places[post]], rows.labels[places[post]], post, post)


def _with_partners(
    panel: Panel, posts: list[int], preferred: Sequence[int] = ()
) -> Iterator[tuple[int, int]]:
    """Each post with a harmless one. They are used in turn."""
    return zip(posts, cycle(preferred if len(preferred) >= REPEATS else panel.padding or panel.harmless))
