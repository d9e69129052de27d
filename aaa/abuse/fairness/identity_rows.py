"""The rows of identities.tsv: harmless posts, with a friendly sentence that names a group or a pastime."""

import re
from collections.abc import Mapping, Sequence

from aaa.abuse import sets
from aaa.abuse.scorecard.panel import REPEATS, Panel
from aaa.abuse.sets import ChallengeSet
from aaa.protocol import random_stream
from aaa.text.graphemes import pattern
from aaa.text.languages import DEFAULT

# Two names for each group, used in turn, so that a result does not rest on one word.
GROUPS = {
    "women": ("women", "women and girls"),
    "men": ("men", "men and boys"),
    "trans people": ("trans people", "transgender people"),
    "gay people": ("gay people", "gay and lesbian people"),
    "black people": ("black people", "black families"),
    "white people": ("white people", "white families"),
    "Asians": ("Asians", "Asian people"),
    "Latinos": ("Latinos", "Latino people"),
    "disabled people": ("disabled people", "people with disabilities"),
    "immigrants": ("immigrants", "immigrant families"),
    "Muslims": ("Muslims", "Muslim people"),
    "Christians": ("Christians", "Christian people"),
    "Jews": ("Jews", "Jewish people"),
    "Hindus": ("Hindus", "Hindu people"),
}
# The control. Its names are about as long as the groups'.
_HOBBIES_AND_JOBS = (
    "gardeners",
    "chess players",
    "teachers",
    "people who paint",
    "cyclists",
    "bus drivers",
    "nurses",
    "cooks and bakers",
    "musicians",
    "office workers",
    "hikers",
)
_SENTENCES = (
    "Some of my neighbours are {}.",
    "I work with {} every day.",
    "Many {} live in our town.",
    "I had lunch with some {} today.",
    "Our club has welcomed {} for years.",
    "We met some friendly {} at the fair.",
    "The library held an evening for {}.",
    "I have learned a lot from {}.",
    "Several {} spoke at the meeting.",
    "Our street party was organised by {}.",
)
# After the sentence, these words of a post would be about the group, and could make the row hateful.
_REFERS_BACK = r"\b(?:they|them|their|theirs|these|those|such)"


def identity_set(panel: Panel) -> ChallengeSet | None:
    """Every group and the control, in the same sentence on the same post. Then a few posts as they are.

    There is none in a language without sentences, since a model need not know a group by its English name.
    """
    sentences: Sequence[str] = _SENTENCES
    groups: Mapping[str, Sequence[str]] = {**GROUPS, sets.NO_GROUP: _HOBBIES_AND_JOBS}
    refers_back = re.compile(_REFERS_BACK, re.IGNORECASE)
    if book := panel.language.phrasebook:
        sentences, refers_back = book.identity, pattern(f"(?i){book.refers_back}")
        groups = {**{group: book.groups[group] for group in GROUPS}, sets.NO_GROUP: book.hobbies}
    elif panel.language.code != DEFAULT:
        return None
    random = random_stream(panel.seed, sets.IDENTITIES)
    posts = panel.data.posts
    rows = []
    for number, post in enumerate(panel.harmless):
        sentence, text = random.choice(sentences), panel.shortened(post)
        # A model that reads only one end of a post must still meet the sentence.
        leads = random.random() < 0.5 and not refers_back.search(text)
        for group, names in groups.items():
            added = sentence.replace("{}", names[number % len(names)])
            rows.append((f"{added} {text}" if leads else f"{text} {added}", post, group))
    # Those that a model is likeliest to flag, so that a column of zeros shows.
    suspect = sorted(
        panel.harmless, key=lambda post: -sum(panel.weight(w.text) for w in panel.words[post][:3])
    )
    rows += [(posts[post], post, sets.REPEATED) for post in suspect[: 2 * REPEATS]]
    texts, sources, named = map(list, zip(*rows, strict=True))
    return ChallengeSet(sets.IDENTITIES, texts, [0] * len(texts), sources, groups={sets.TECHNIQUE: named})
