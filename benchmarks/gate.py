"""Whether the regression gate passes models that differ only by the luck of their training posts."""

import random

import aaa
from aaa.files.labelled import Layout, read_labelled
from aaa.models.baselines import logistic, tfidf
from benchmarks.measure import Bench, target

MODELS, KEPT = 20, 0.98


def gate(bench: Bench) -> None:
    for corpus in ("olid", "davidson"):
        train, test = (bench.data / f"abuse/{corpus}_{part}.tsv" for part in ("train", "test"))
        challenges = aaa.generate(train, test, hatecheck=bench.data / "abuse/hatecheck_test_suite_cases.csv")
        data = read_labelled(train, Layout())
        baseline = aaa.evaluate(logistic(tfidf("words"), data.posts, data.labels), challenges)
        passed = 0
        for seed in range(MODELS):
            rows = random.Random(seed).sample(range(len(data.posts)), round(KEPT * len(data.posts)))
            part = data.take(rows, corpus)
            model = logistic(tfidf("words"), part.posts, part.labels)
            results = aaa.evaluate(model, challenges, baseline=baseline)
            if results.baseline and results.baseline.passed:
                passed += 1
            else:
                print(f"seed {seed}: {results.regressions}")
        target(f"{corpus}: of {MODELS} models retrained on {KEPT:.0%}, the gate passes", passed, least=18)
