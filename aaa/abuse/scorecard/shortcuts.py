"""The reasons not to believe a model's AAA score, each as a sentence with its evidence."""

from collections.abc import Iterator, Mapping

import numpy as np

from aaa.abuse import sets
from aaa.abuse.collect import Answered
from aaa.abuse.scorecard.controls import CONTROLS, FAILED, HASHTAGS, INCONCLUSIVE, SIGNIFICANCE, Control
from aaa.abuse.scorecard.separation import clean_rates
from aaa.abuse.scoring import RecallChange
from aaa.report.significance import fisher_greater

# On a large test set, a post's length or punctuation alone can give a significant separation below this.
SLIGHT = 0.1
FEW_FLAGS = 10
MOST_ERRORS = 0.05


def find_shortcuts(answered: Answered, controls: Mapping[str, Control] | None) -> Iterator[str]:
    """The shortcuts that the clean posts and the controls show."""
    caught, flagged = clean_rates(answered)
    hits, rows = [int(caught.hits.sum()), int(flagged.hits.sum())], [len(caught.hits), len(flagged.hits)]
    evidence = (
        f"it flags {hits[0]:,} of {rows[0]:,} abusive ones and {hits[1]:,} of {rows[1]:,} harmless ones"
    )
    is_slight = caught.value - flagged.value < SLIGHT
    if fisher_greater(hits, rows) >= SIGNIFICANCE:
        # Under --fpr, it is our threshold that keeps the flags few.
        if is_slight and (answered.fpr is None or sum(hits) >= FEW_FLAGS):
            yield f"The model is no better than chance on the clean posts: {evidence}."
        else:
            yield f"The clean posts are too few to show that the model is better than chance: {evidence}."
    # A very strict model separates little, but what it flags is mostly abuse.
    elif is_slight and caught.value < 2 * flagged.value:
        yield f"The model is hardly better than chance on the clean posts: {evidence}."
    for name, control in (controls or {}).items():
        if control.verdict == FAILED:
            yield f"The model {CONTROLS[name][1]}. {control.evidence}"


def find_many_errors(answered: Answered) -> Iterator[str]:
    """Files with so many errors that counting them as wrong could flatter the model elsewhere.

    An abusive post that is missed has no escapes, and a failed twin hides what its control would show.
    """
    for name in (sets.ORIGINAL, sets.CONTROLS, sets.IDENTITIES):
        if name not in answered.errors:
            continue
        parts = {"rows": np.arange(len(answered.decisions[name]))}
        if name != sets.ORIGINAL and answered.challenges.verified:
            kinds = answered.challenges.sets[name].technique_rows
            parts |= {f"'{kind}' rows": rows for kind, rows in kinds.items() if kind != sets.REPEATED}
        for part, rows in parts.items():
            errors = int(np.isin(rows, answered.errors[name]).sum())
            if errors > MOST_ERRORS * len(rows):
                yield (
                    f"The model gave no answer for {errors:,} of the {len(rows):,} {part} of "
                    f"{sets.file_name(name)}, which other scores are measured against. Mend the cause, and "
                    "have it answer them."
                )
                break


def hashtag_verdict(controls: Mapping[str, Control] | None) -> str:
    return controls[HASHTAGS].verdict if controls else INCONCLUSIVE


def is_hashtag_blind(controls: Mapping[str, Control] | None, changes: Mapping[str, RecallChange]) -> bool:
    """Whether the model ignores hashtags: by the control if it can tell, or else by hashtag_check."""
    if hashtag_verdict(controls) == INCONCLUSIVE:
        return any(change.blind for change in changes.values())
    return hashtag_verdict(controls) == FAILED
