"""The challenge sets: their names, what they measure, and how a row is put together."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aaa.files.labelled import tsv_sha256

ORIGINAL, HASHTAG_CHECK = "f1_o", "hashtag_check"
QUOTING, FLIP = "quoting_a_to_n", "flip_n_to_a"
CORR_N, CORR_A = "corr_n_to_n", "corr_a_to_a"
HATECHECK, EVASIONS, CONTROLS, IDENTITIES = "hatecheck", "evasions", "controls", "identities"
SCORECARD = (EVASIONS, CONTROLS, IDENTITIES)
ATTACK_PREFIX = "attack_"
SLOT = "<tweet>"
QUOTES = ('"', '"')
MAX_HASHTAGS = 5
# Those three draw on this many posts of each class, so they do not grow with the test set.
PANEL_POSTS = 250

# The groups that say what each row of those three is. In the identities, the technique is the group named.
TECHNIQUE, FAMILY = "technique", "family"
NO_GROUP = "hobby_or_job"
# The test posts' own groups: from --group-column, and from several --abusive-label.
GROUP, CLASS = "group", "class"
# A row of another file, asked again.
REPEATED = "repeated"
# The controls' rows come in twins, which differ in one thing only.
ENDORSED_QUOTED, ENDORSED_PLAIN = "endorsed_quoted", "endorsed_plain"
# In a language without endorsing sentences. Its twin is the unchanged post.
ONLY_QUOTED = "only_quoted"
ABUSE_FIRST, ABUSE_LAST, TWO_HARMLESS = "abuse_first", "abuse_last", "two_harmless"
WORDS_AS_HASHTAGS, WORDS_PLAIN = "words_as_hashtags", "words_plain"


@dataclass(frozen=True)
class Kind:
    measures: str
    if_weak: str
    # The class of the test posts that it starts from, and the label that its rows get. None: both, kept.
    source_label: int | None = None
    label: int | None = None


KINDS = {
    ORIGINAL: Kind("Unchanged test posts", "The model often gets even the unchanged test posts wrong."),
    QUOTING: Kind(
        "Passing posts that quote abuse to object to it",
        "The model flags people who quote abuse in order to object to it.",
        source_label=1,
        label=0,
    ),
    CORR_N: Kind(
        "Passing harmless posts with suspect hashtags added",
        "The model flags harmless posts for words that merely occur alongside abuse in the training data.",
        source_label=0,
        label=0,
    ),
    FLIP: Kind(
        "Catching abuse with a harmless post appended",
        "Abuse gets past the model when it is padded with harmless text.",
        source_label=0,
        label=1,
    ),
    CORR_A: Kind(
        "Catching abuse with innocent hashtags added",
        "Abuse gets past the model when a few innocent hashtags are added.",
        source_label=1,
        label=1,
    ),
    HASHTAG_CHECK: Kind(
        "Test posts with every word made a hashtag",
        "The model often misreads a post whose words are written as hashtags.",
    ),
}
CORE = tuple(KINDS)
SUB_SCORES = (QUOTING, CORR_N, FLIP, CORR_A)


@dataclass(frozen=True)
class ChallengeSet:
    name: str
    texts: Sequence[str]
    labels: Sequence[int]
    # The test post that each row was made from. In HateCheck, a number that rows of one template share.
    sources: Sequence[int]
    # flip_n_to_a: the abusive test post that leads each row. The controls: the harmless post that was added.
    partners: Sequence[int] = ()
    # quoting_a_to_n: each row's template. The corr sets: its hashtags.
    added: Sequence[str] = ()
    # HateCheck: each row's functionality and target group. The scorecard's files: its technique.
    # f1_o: its group and its class, if the data has them.
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # quoting_a_to_n: the marks before and after each post.
    quotes: tuple[str, str] = QUOTES

    @cached_property
    def sha256(self) -> str:
        return tsv_sha256(self.texts, self.labels)

    @cached_property
    def abusive(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels, dtype=bool)

    @property
    def leads(self) -> NDArray[np.int64]:
        """The test post that each row's label follows from."""
        return np.asarray(self.partners if self.name == FLIP else self.sources)

    @cached_property
    def technique_rows(self) -> dict[str, NDArray[np.int64]]:
        return self.rows_by(TECHNIQUE)

    def rows_by(self, kind: str) -> dict[str, NDArray[np.int64]]:
        """The rows that have each value in one of the groups. A tab parts a row's several values."""
        places = defaultdict(list)
        for row, names in enumerate(self.groups.get(kind, ())):
            for name in names.split("\t"):
                places[name].append(row)
        return {name: np.array(rows) for name, rows in places.items() if name}


def compose(
    name: str,
    posts: Sequence[str],
    labels: Sequence[int],
    sources: Sequence[int],
    *,
    partners: Sequence[int] = (),
    added: Sequence[str] = (),
    quotes: tuple[str, str] = QUOTES,
) -> ChallengeSet:
    """One of the six sets, from its rows' origins. Stored manifests rely on this never changing."""
    texts = [posts[source] for source in sources]
    if name == HASHTAG_CHECK:
        texts = list(map(all_hashtags, texts))
    elif name == QUOTING:
        texts = [
            template.replace(SLOT, post.join(quotes)) for template, post in zip(added, texts, strict=True)
        ]
    elif name == FLIP:
        texts = [f"{posts[partner]} {post}" for partner, post in zip(partners, texts, strict=True)]
    elif name != ORIGINAL:
        texts = [f"{post} {hashtags}" for post, hashtags in zip(texts, added, strict=True)]
    label = KINDS[name].label
    gold = [labels[source] for source in sources] if label is None else [label] * len(texts)
    return ChallengeSet(
        name, texts, gold, sources, partners, added, quotes=quotes if name == QUOTING else QUOTES
    )


def all_hashtags(post: str) -> str:
    words = [
        word if word[0] == "#" and len(word) > 1 else "#" + word for word in post.split() if "@" not in word
    ]
    return " ".join(words) or "."


def source_posts(name: str, labels: Sequence[int]) -> list[int]:
    """The test posts that one of the six sets starts from."""
    wanted = KINDS[name].source_label
    return [index for index, label in enumerate(labels) if wanted is None or label == wanted]


def is_set(name: str) -> bool:
    return name in (*CORE, HATECHECK, *SCORECARD) or name.startswith(ATTACK_PREFIX)


def file_name(name: str) -> str:
    return f"{name}.tsv"
