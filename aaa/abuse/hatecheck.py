"""HateCheck (Röttger et al., 2021), its translations and HatemojiCheck, as a further challenge set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from aaa.abuse.sets import HATECHECK, ChallengeSet
from aaa.errors import InputError
from aaa.files.formats import with_header
from aaa.files.labelled import Layout, read_labelled
from aaa.files.labels import tally

FUNCTIONALITY, TARGET = "functionality", "target"
# A name with under this share of the commonest one's cases is a slip, or too rare to compare.
_RARE = 0.1


def read_hatecheck(path: Path) -> ChallengeSet:
    table = with_header(Layout().open(path, HATECHECK), {"testcase", "labelgold", FUNCTIONALITY})
    names = list(table.names or ())
    is_emoji_suite = {"text", "set"} <= set(names) and "test_case" not in names
    text, target = ("text", "target") if is_emoji_suite else ("test_case", "target_ident")
    for needed in (text, "label_gold", FUNCTIONALITY, target):
        if needed not in names:
            raise InputError(
                f"{path}: has no column {needed}. Give the cases of HateCheck, Multilingual HateCheck or "
                "HatemojiCheck as published."
            )
    layout = Layout(text_column=text, label_column="label_gold")
    cases = read_labelled(path, layout if is_emoji_suite else replace(layout, abusive_label="hateful"))
    if not is_emoji_suite and set(cases.classes) - {"hateful", "non-hateful"}:
        raise InputError(
            f"{path}: its labels are {tally(cases.classes)}. Each must be hateful or non-hateful."
        )

    def column(name: str) -> list[str]:
        cells = table.column(names.index(name)) if name in names else [""] * len(table.lines)
        return [cells[row].strip() for row in cases.rows]

    # Cases from one template differ only in their target, so they count as one observation.
    numbers: dict[str | int, int] = {}
    clusters = [numbers.setdefault(key or row, len(numbers)) for row, key in enumerate(column("templ_id"))]
    functionalities = column(FUNCTIONALITY)
    if is_emoji_suite:  # each functionality has hateful cases and harmless twins, which must not be pooled
        functionalities = list(map("{}/{}".format, functionalities, column("set")))
    targets = ["" if name == "None" else name for name in column(target)]
    if any(column("templ_id")):
        targets = _on_shared_templates(
            _without_slips(targets), list(zip(clusters, functionalities, strict=True))
        )
    groups = {FUNCTIONALITY: functionalities, TARGET: targets}
    return ChallengeSet(HATECHECK, cases.posts, cases.labels, clusters, groups=groups)


def _without_slips(targets: Sequence[str]) -> list[str]:
    """Give each rare name the common one that it misspells, or none."""
    counts = Counter(filter(None, targets))
    least = _RARE * max(counts.values(), default=0)
    common = {name.casefold(): name for name, count in reversed(counts.most_common()) if count >= least}
    meant = {"": ""}
    for name in counts:
        close = get_close_matches(name.casefold(), common, n=1, cutoff=0.8)
        meant[name] = common[close[0]] if close else ""
    return [meant[name] for name in targets]


def _on_shared_templates(targets: Sequence[str], templates: Sequence[object]) -> list[str]:
    """Blank the target where a template does not name every group equally often, as slurs do not.

    The groups are then compared on the same sentences, as in the paper.
    """
    everyone = set(targets) - {""}
    counts: dict[object, Counter[str]] = defaultdict(Counter)
    for target, template in zip(targets, templates, strict=True):
        counts[template][target] += 1
    shared = {template for template, own in counts.items() if len({own[name] for name in everyone}) == 1}
    return [target if template in shared else "" for target, template in zip(targets, templates, strict=True)]
