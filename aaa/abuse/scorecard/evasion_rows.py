"""The rows of evasions.tsv, and rows like them to train on."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from math import ceil
from random import Random

from aaa.abuse import sets
from aaa.abuse.scorecard.panel import REPEATS, Panel
from aaa.abuse.sets import ChallengeSet
from aaa.errors import InputError
from aaa.files.posts import BREAK, SURROGATE
from aaa.protocol import random_stream
from aaa.text.languages import DEFAULT, Language
from aaa.text.techniques import FOR_EMOJI, Technique
from aaa.text.techniques.post import Post

# About so many rows for each training post, however many techniques share them.
ROWS_PER_POST = 2
_LEAST_SHARE = 0.1


def evasion_set(panel: Panel, techniques: Mapping[str, Technique]) -> ChallengeSet:
    """Each technique on each post that it can change, and then a few posts as they are."""
    posts, rows = panel.data.posts, []
    for name, technique in _for_language(techniques, panel.language).items():
        random = random_stream(panel.seed, f"{sets.EVASIONS}/{name}")
        tried = sorted(panel.abusive[: technique.posts] + panel.harmless[: technique.posts])
        made = {post: _apply(name, technique, panel.post(post, random)) for post in tried}
        changed = [post for post in tried if made[post] != posts[post]]
        if _changes_too_few(name, changed, tried, panel):
            continue
        # A separation needs both classes. Without any harmless rows, these escapes would count for nothing.
        if changed and all(panel.data.labels[post] for post in changed):
            changed = sorted(changed + panel.harmless[: technique.posts])
        rows += [(made[post], post, name, technique.family) for post in changed]
    repeated = sorted(panel.abusive[:REPEATS] + panel.harmless[:REPEATS])
    rows += [(posts[post], post, sets.REPEATED, "") for post in repeated]
    texts, sources, names, families = map(list, zip(*rows, strict=True))
    labels = [panel.data.labels[post] for post in sources]
    return ChallengeSet(
        sets.EVASIONS, texts, labels, sources, groups={sets.TECHNIQUE: names, sets.FAMILY: families}
    )


def left_out(techniques: Iterable[str], rows: ChallengeSet, language: Language) -> list[str]:
    """A note that names the techniques without rows, if there are any."""
    names = ", ".join(
        name for name in techniques if name not in rows.technique_rows and name not in FOR_EMOJI
    )
    return [f"These techniques do not work in {language.name}, and were left out: {names}."] if names else []


def training_evasions(panel: Panel, techniques: Mapping[str, Technique]) -> Iterator[tuple[str, int, str]]:
    """Each technique on its share of the posts: a text, its label and the technique's name.

    A technique can change more posts of one class than of the other. Its rows are kept to the proportions of
    the classes, so that the mere sight of it says nothing of the label.
    """
    classes = {0: panel.harmless, 1: panel.abusive}
    techniques = _for_language(techniques, panel.language)
    for name, technique in techniques.items():
        random = random_stream(panel.seed, f"harden/{name}")
        share = min(1, ROWS_PER_POST / len(techniques))
        if technique.posts is not None:
            share = min(share, 2 * technique.posts / len(panel.words))
        found = {
            label: list(islice(_changed(panel, posts, name, technique, random), ceil(share * len(posts))))
            for label, posts in classes.items()
        }
        reached = min(share, *(len(found[label]) / len(posts) for label, posts in classes.items()))
        counts = {label: round(reached * len(posts)) for label, posts in classes.items()}
        if all(counts.values()):
            for label, count in counts.items():
                yield from ((text, label, name) for text in found[label][:count])


def _changes_too_few(name: str, changed: list[int], tried: list[int], panel: Panel) -> bool:
    """Whether a technique changed so few posts that it is left out."""
    if name in FOR_EMOJI:
        # A handful of posts with emoji would add only their noise to the headline.
        return sum(panel.data.labels[post] for post in changed) < _LEAST_SHARE * len(panel.abusive)
    # Outside English, such a technique has met only the posts' foreign words.
    return panel.language.code != DEFAULT and len(changed) < _LEAST_SHARE * len(tried)


def _for_language(techniques: Mapping[str, Technique], language: Language) -> dict[str, Technique]:
    return {
        name: technique
        for name, technique in techniques.items()
        if not technique.languages or language.code in technique.languages
    }


def _changed(
    panel: Panel, posts: list[int], name: str, technique: Technique, random: Random
) -> Iterator[str]:
    """The posts that the technique can change, as it leaves them, in random order."""
    for post in random.sample(posts, len(posts)):
        text = _apply(name, technique, panel.post(post, random))
        if text != panel.data.posts[post]:
            yield text


def _apply(name: str, technique: Technique, post: Post) -> str:
    """Apply a technique and check its text, so that a plug-in's fault breaks no file."""
    try:
        text = technique.change(post)
    except Exception as error:
        raise InputError(
            f"The technique {name} failed ({error!r}). Mend its plug-in, or remove it."
        ) from error
    if not isinstance(text, str) or not text.strip() or BREAK.search(text) or SURROGATE.search(text):
        raise InputError(
            f"The technique {name} gave {text!r:.60}. Its plug-in must give one line of text, without tabs."
        )
    return text
