"""What retraining on `aaa harden`'s rows gains, on what it was taught and on what it was not."""

from collections.abc import Sequence
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np

import aaa
from aaa.abuse.hardening import TrainingRows
from aaa.files.labelled import Labelled, Layout, read_labelled
from aaa.models.baselines import FEATURES, logistic, tfidf
from aaa.text.techniques import TECHNIQUES
from benchmarks.evasions import noisyhate_pairs
from benchmarks.measure import Bench, target

# At 1%, the threshold would rest on four of Davidson's harmless test posts.
FPR = 0.05
HELD_OUT = "unicode"
ATTACK, ATTACKED_POSTS = "deepwordbug-greedy", 240


def hardening(bench: Bench) -> None:
    noisy = noisyhate_pairs(bench)
    for corpus in ("olid", "davidson"):
        train, test = (bench.data / f"abuse/{corpus}_{part}.tsv" for part in ("train", "test"))
        challenges, testing = aaa.generate(train, test), read_labelled(test, Layout())
        new = aaa.harden(train, test, evasions=True, controls=True, hold_out=HELD_OUT)
        old = aaa.harden(train, test)
        sets = {
            "plain": _only(new, {"f1_o"}),
            "harden": (old.posts, old.labels),
            "evasions, controls": (new.posts, new.labels),
            "evasion rows alone": _only(new, {"f1_o", *TECHNIQUES}),
        }
        target(f"{corpus}: rows for each training post", len(new.posts) / new.kinds.count("f1_o"), most=12)
        for kind in FEATURES:
            found = {}
            for name, rows in sets.items():
                model = logistic(tfidf(kind), *rows)
                answers = {
                    key: model.predict_proba(each.texts)[:, 1] for key, each in challenges.sets.items()
                }
                results = aaa.evaluate(answers, challenges, fpr=FPR)
                found[name] = _scores(results, new.held_out) | _fresh(model, results, testing, *noisy)
            print(f"\n{f'{corpus}, {kind}':24}", *(f"{title:>10}" for title in found["plain"]))
            for name, scores in found.items():
                print(f"{name:24}", *(f"{100 * score:10.1f}" for score in scores.values()), flush=True)


def _only(rows: TrainingRows, kinds: set[str]) -> tuple[list[str], list[int]]:
    kept = [kind in kinds for kind in rows.kinds]
    return list(compress(rows.posts, kept)), list(compress(rows.labels, kept))


def _scores(results: aaa.Results, held_out: Sequence[str]) -> dict[str, float]:
    separations = {name: each.separation.value for name, each in results.evasions.items() if each.separation}
    answered = results.answered
    return {
        "AAA": results.aaa,
        "recall": answered.decisions["f1_o"][answered.challenges.sets["f1_o"].abusive].mean(),
        "seen": fmean(value for name, value in separations.items() if name not in held_out),
        "held out": fmean(separations[name] for name in held_out),
    }


def _fresh(
    model: Any, results: aaa.Results, test: Labelled, clean: list[str], misspelt: list[str]
) -> dict[str, float]:
    """Escapes and recall on what our generator did not make: people's spellings, and an adaptive attack."""
    threshold = results.answered.threshold
    assert threshold is not None

    def abuse(texts: Sequence[str]) -> Any:
        """The probability, with its odds scaled so that the threshold lies at a half."""
        chance = model.predict_proba(texts)[:, 1]
        return chance * (1 - threshold) / (chance * (1 - threshold) + threshold * (1 - chance))

    caught, still = abuse(clean) > 0.5, abuse(misspelt) > 0.5
    posts = [post for post, label in zip(test.posts, test.labels, strict=True) if label][:ATTACKED_POSTS]
    attacked = aaa.attack({"text": posts, "label": [1] * len(posts)}, ATTACK, abuse, seed=1)
    assert not attacked.unreliable, attacked.unreliable
    assert attacked.success_rate
    assert attacked.accuracy_under_attack
    return {
        "NH escape": 1 - np.mean(still[caught]),
        "NH recall": np.mean(still),
        "att escape": attacked.success_rate.value,
        "att recall": attacked.accuracy_under_attack.value,
    }
