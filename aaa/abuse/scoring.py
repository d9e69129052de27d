"""The AAA arithmetic. It is the same for the observed rates and for each resample of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aaa.abuse import sets
from aaa.abuse.challenges import Challenges
from aaa.abuse.collect import Answered
from aaa.abuse.operating import resample
from aaa.models.outputs import Flags
from aaa.report.resampling import Estimate, Floats, Ints, Rate, estimate
from aaa.report.significance import mcnemar

AAA = "aaa"
COLUMNS = (sets.ORIGINAL, *sets.SUB_SCORES, AAA, sets.HASHTAG_CHECK)
CLASSES = {"abusive": 1, "non_abusive": 0}
GUARD_MARGIN = 0.2 * 1.959964
BLIND_DROP, BLIND_P = 0.25, 0.01

_CORR = (sets.CORR_N, sets.CORR_A)


@dataclass(frozen=True)
class RecallChange:
    """One class's recall in f1_o and in hashtag_check, with the p-value of McNemar's exact test."""

    original: float
    hashtags: float
    p: float

    @property
    def blind(self) -> bool:
        return self.original - self.hashtags >= BLIND_DROP - 1e-12 and self.p < BLIND_P


def clusters_of(challenges: Challenges) -> Ints:
    """Each test post's cluster. Posts that share a flip_n_to_a row are resampled together."""
    flip = challenges.sets[sets.FLIP]
    clusters = np.arange(len(challenges.posts))
    clusters[np.asarray(flip.sources)] = flip.partners
    return clusters


def correct_rows(answered: Answered, name: str) -> Flags:
    return np.asarray(answered.decisions[name] == answered.challenges.sets[name].abusive)


def source_was_right(answered: Answered, name: str) -> Flags:
    """For each row, whether the model got its post right unchanged. If not, the change is not to blame."""
    return correct_rows(answered, sets.ORIGINAL)[answered.challenges.sets[name].leads]


def accuracy_rates(answered: Answered, *, without_corr: bool = False) -> list[Rate]:
    """The six sets' accuracies, in the order of sets.CORE."""
    clusters = clusters_of(answered.challenges)
    rates = []
    for name in sets.CORE:
        rate = Rate(
            correct_rows(answered, name), clusters[np.asarray(answered.challenges.sets[name].sources)]
        )
        rates.append(replace(rate, hits=np.zeros_like(rate.hits)) if without_corr and name in _CORR else rate)
    return rates


def observed(rates: Sequence[Rate]) -> Floats:
    return np.array([[rate.value] for rate in rates])


def guard_fires(original: Floats, hashtags: Floats) -> Flags:
    return np.abs(original - hashtags) >= GUARD_MARGIN * hashtags


def combine(accuracies: Floats, *, guard: bool = True, without_corr: bool = False) -> dict[str, Floats]:
    """The seven scores, from a row of values for each of the six sets."""
    scores = dict(zip(sets.CORE, accuracies, strict=True))
    zeroed = (guard & guard_fires(scores[sets.ORIGINAL], scores[sets.HASHTAG_CHECK])) | without_corr
    for name in _CORR:
        scores[name] = np.where(zeroed, 0.0, scores[name])
    scores[AAA] = np.prod([scores[name] for name in sets.SUB_SCORES], axis=0) ** 0.25
    return {name: scores[name] for name in COLUMNS}


def estimates(values: Mapping[str, Floats], draws: Mapping[str, Floats]) -> dict[str, Estimate]:
    return {name: estimate(float(values[name][0]), draws[name]) for name in values}


def class_rates(answered: Answered) -> list[Rate]:
    """The share of the test posts that are abusive, and each class's recall."""
    abusive, correct = answered.challenges.sets[sets.ORIGINAL].abusive, correct_rows(answered, sets.ORIGINAL)
    posts = np.arange(len(abusive))
    return [Rate(abusive, posts), *(Rate(correct[side], posts[side]) for side in (abusive, ~abusive))]


def macro_f1(values: Floats) -> Floats:
    """Macro-F1, from a row of values for each of the class rates."""
    share, caught, passed = values
    true_positive, true_negative = share * caught, (1 - share) * passed
    errors = 1 - true_positive - true_negative
    f1 = [2 * right / (2 * right + errors) for right in (true_positive, true_negative)]
    return np.asarray((f1[0] + f1[1]) / 2)


def class_scores(answered: Answered) -> dict[str, Estimate]:
    """Macro-F1 and each class's recall, on the unchanged posts."""

    def derive(values: Floats) -> dict[str, Floats]:
        return {"macro_f1": macro_f1(values), "recall_abusive": values[1], "recall_non_abusive": values[2]}

    return estimates(derive(observed(class_rates(answered))), derive(resample(class_rates, answered)))


def recall_changes(answered: Answered) -> dict[str, RecallChange]:
    sources = np.asarray(answered.challenges.sets[sets.HASHTAG_CHECK].sources)
    labels = np.asarray(answered.challenges.labels)[sources]
    original, hashtags = (
        correct_rows(answered, sets.ORIGINAL)[sources],
        correct_rows(answered, sets.HASHTAG_CHECK),
    )
    changes = {}
    for name, label in CLASSES.items():
        before, after = original[labels == label], hashtags[labels == label]
        p = mcnemar(int((before & ~after).sum()), int((~before & after).sum()))
        changes[name] = RecallChange(float(before.mean()), float(after.mean()), p)
    return changes
