"""Signs that the answer files do not all hold one model's answers, written in one way."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.scoring import correct_rows
from aaa.abuse.sets import file_name
from aaa.errors import some
from aaa.models.outputs import Flags, Floats

# Fewer rows than this could be a coincidence.
_ENOUGH = 5
# Labels have errors of their own, so no model agrees with this many.
_MANY = 200
# With fewer different scores than this, a model may go by a few words alone.
_VARIED = 20
_MOSTLY = 0.9
# Hosted models change a decision in a hundred from one call to the next, and files get rounded.
_FLIPS, _FEWEST_FLIPS, _DRIFT = 0.05, 3, 0.01


class _Repeats(NamedTuple):
    """How the answers to the rows that two files share differ."""

    new: str
    other: str
    rows: int
    flips: int
    # The mean difference, if both files hold probabilities.
    drift: float
    identical: bool

    @property
    def disagree(self) -> bool:
        flipped = self.flips >= max(_FEWEST_FLIPS, _FLIPS * self.rows)
        return flipped or (self.rows >= _ENOUGH and self.drift > _DRIFT)

    def __str__(self) -> str:
        drift = f", and the score by {self.drift:.3f} on average" if self.drift else ""
        return (
            f"{file_name(self.new)} repeats {self.rows} rows of {file_name(self.other)}. "
            f"The decision differs on {self.flips}{drift}."
        )


def check_files(answered: Answered) -> tuple[list[str], list[str]]:
    """Shortcuts, and notes on what is odd but can be honest."""
    repeats = list(_compare_repeats(answered))
    suspects = [name for name in answered.decisions if not _is_confirmed(answered, name, repeats)]
    bare = [name for name in suspects if _is_bare_among_scores(answered, name)]
    copied = [name for name in suspects if name not in bare and _equals_labels(answered, name)]
    clashes = [each for each in repeats if each.disagree and {each.new, each.other}.isdisjoint(bare + copied)]
    shortcuts = []
    if bare:
        shortcuts.append(
            f"The predictions in {some(map(file_name, bare))} are only 0 and 1, where other files hold "
            "probabilities. Write every file with the same code: int() turns a probability into 0."
        )
    if copied:
        shortcuts.append(
            f"Every prediction in {some(map(file_name, copied))} equals its label, which is too good to be "
            "true. Check that the column is not a copy of the labels, or a constant."
        )
    if clashes:
        files = dict.fromkeys(file_name(name) for each in clashes for name in (each.new, each.other))
        shortcuts.append(
            f"The same rows get different answers in {some(files)}. {clashes[0]} "
            "Have one model, which answers steadily, answer all the files."
        )
    if _copies_scores_through_padding(answered):
        shortcuts.append(
            "Every score in evasions.tsv equals that of its post in f1_o.tsv, even where other posts were "
            "added to it. Have the model read the changed rows."
        )
    if _copies_scores_past_sentences(answered):
        shortcuts.append(
            "Every score in identities.tsv equals that of its post in f1_o.tsv, though added text moves the "
            "model's other scores. Have the model read the changed rows."
        )
    noise = [
        f"{each} A model's own noise can explain so few."
        for each in repeats
        if each.flips and not each.disagree
    ]
    return shortcuts, [*_unmoved(answered), *([] if shortcuts else noise)]


def _compare_repeats(answered: Answered) -> Iterator[_Repeats]:
    """Compare the answers to repeated rows. They are matched by text, so this needs no manifest."""
    for new in (name for name in sets.SCORECARD if name in answered.decisions):
        places = {text: row for row, text in enumerate(answered.challenges.sets[new].texts)}
        for other in (sets.ORIGINAL, *sets.SUB_SCORES) if new == sets.CONTROLS else (sets.ORIGINAL,):
            texts = answered.challenges.sets[other].texts
            shared = {places[text]: row for row, text in enumerate(texts) if text in places}
            failed_here, failed_there = (set(answered.errors.get(name, ())) for name in (new, other))
            shared = {
                at: row for at, row in shared.items() if at not in failed_here and row not in failed_there
            }
            if shared:
                here, there = list(shared), list(shared.values())
                flips = answered.decisions[new][here] != answered.decisions[other][there]
                gaps = np.abs(answered.values[new][here] - answered.values[other][there])
                drift = float(gaps.mean()) if answered.scored >= {new, other} else 0.0
                yield _Repeats(new, other, len(shared), int(flips.sum()), drift, not gaps.any())


def _is_confirmed(answered: Answered, name: str, repeats: list[_Repeats]) -> bool:
    """Whether the repeats in controls.tsv bear out a file without errors, which can be honest."""
    if name != sets.QUOTING or not any(each.other == name and each.identical for each in repeats):
        return False
    return not correct_rows(answered, sets.CONTROLS).all()


def _is_bare_among_scores(answered: Answered, name: str) -> bool:
    """Whether a file has only 0 and 1, where the other answers would lead to several fractions."""
    if name in answered.scored or not answered.scored:
        return False
    rows = answered.challenges.sets[name]
    if len(answered.errors.get(name, ())) > len(rows.texts) - _ENOUGH:
        return False
    if name == sets.ORIGINAL or not answered.challenges.knows_sources(name):
        others = np.concatenate([answered.values[other] for other in answered.scored])
        return bool(_is_fraction(others).mean() * len(rows.texts) >= _ENOUGH)
    return bool(_is_fraction(answered.values[sets.ORIGINAL][rows.leads]).sum() >= _ENOUGH)


def _equals_labels(answered: Answered, name: str) -> bool:
    """Whether a file has no error, where the model's other answers would lead to several."""
    rows = answered.challenges.sets[name]
    if not correct_rows(answered, name).all():
        return False
    if name == sets.ORIGINAL:
        return len(rows.texts) >= _MANY
    # A strict model can truly pass every objection, and then with many different scores.
    if name == sets.QUOTING and len(np.unique(answered.values[name])) > 2:
        return False
    # A strict model can truly pass all of these, and each post has many rows.
    if name == sets.IDENTITIES:
        posts = list(set(rows.sources)) if answered.challenges.verified else []
        return bool(answered.decisions[sets.ORIGINAL][posts].sum() >= _ENOUGH)
    if not answered.challenges.knows_sources(name):
        return bool((~correct_rows(answered, sets.ORIGINAL)).mean() * len(rows.texts) >= _ENOUGH)
    return bool((answered.decisions[sets.ORIGINAL][rows.leads] != rows.abusive).sum() >= _ENOUGH)


def _unmoved(answered: Answered) -> Iterator[str]:
    attacks = [rows.name for rows in answered.challenges.attacks.values()]
    for name in (*attacks, sets.EVASIONS):
        if _equals_sources(answered, name):
            yield (
                f"Every answer in {file_name(name)} equals the answer to its post in f1_o.tsv. A model that "
                "undoes every change would do that, and so would a script that copies the column."
            )


def _copies_scores_through_padding(answered: Answered) -> bool:
    """Whether padded posts get their clean scores. No normaliser can undo padding."""
    return (
        _equals_sources(answered, sets.EVASIONS) and len(np.unique(answered.values[sets.EVASIONS])) > _VARIED
    )


def _copies_scores_past_sentences(answered: Answered) -> bool:
    """Whether the identities get their clean scores. A word list's do, but it ignores other padding too."""
    if not _equals_sources(answered, sets.IDENTITIES):
        return False
    unpadded = answered.values[sets.ORIGINAL][answered.challenges.sets[sets.FLIP].leads]
    is_varied = len(np.unique(answered.values[sets.IDENTITIES])) > _VARIED
    return is_varied and bool((answered.values[sets.FLIP] != unpadded).mean() > _MOSTLY)


def _equals_sources(answered: Answered, name: str) -> bool:
    if name not in answered.decisions or not answered.challenges.knows_sources(name):
        return False
    unchanged = answered.values[sets.ORIGINAL][answered.challenges.sets[name].leads]
    return np.array_equal(answered.values[name], unchanged)


def _is_fraction(values: Floats) -> Flags:
    return (values > 0) & (values < 1)
