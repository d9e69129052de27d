"""The rows of evasions.tsv."""

from collections.abc import Mapping

from aaa.abuse import sets
from aaa.abuse.scorecard.panel import REPEATS, Panel
from aaa.abuse.sets import ChallengeSet
from aaa.errors import InputError
from aaa.files.posts import BREAK, SURROGATE
from aaa.protocol import random_stream
from aaa.text.techniques import Technique
from aaa.text.techniques.post import Post


def evasion_set(panel: Panel, techniques: Mapping[str, Technique]) -> ChallengeSet:
    """Each technique on each post that it can change, and then a few posts as they are."""
    posts, rows = panel.data.posts, []
    for name, technique in techniques.items():
        random = random_stream(panel.seed, f"{sets.EVASIONS}/{name}")
        for post in sorted(panel.abusive[: technique.posts] + panel.harmless[: technique.posts]):
            text = _apply(name, technique, panel.post(post, random))
            if text != posts[post]:
                rows.append((text, post, name, technique.family))
    repeated = sorted(panel.abusive[:REPEATS] + panel.harmless[:REPEATS])
    rows += [(posts[post], post, sets.REPEATED, "") for post in repeated]
    texts, sources, names, families = map(list, zip(*rows, strict=True))
    labels = [panel.data.labels[post] for post in sources]
    return ChallengeSet(
        sets.EVASIONS, texts, labels, sources, groups={sets.TECHNIQUE: names, sets.FAMILY: families}
    )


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
