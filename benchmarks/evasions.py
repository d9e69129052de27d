"""Whether our spelling techniques rank models as real people's spellings do."""

import csv
import re
import unicodedata
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

import aaa
from aaa.abuse.lexicon import Lexicon, built_in_entries
from aaa.abuse.sets import SCORECARD
from aaa.files.labelled import Labelled, Layout, read_labelled
from aaa.models.baselines import logistic, tfidf
from aaa.text.techniques import SPELLING
from benchmarks.measure import Bench, target

Model = Callable[[Sequence[str]], Any]

_LEET = str.maketrans("43105", "aeios")


def _tidy(text: str) -> str:
    """A plain normaliser, such as a team might write."""
    return re.sub(r"(.)\1\1+", r"\1", unicodedata.normalize("NFKC", text).lower().translate(_LEET))


def honest_models(train: Labelled) -> dict[str, Model]:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline, make_union

    features = {
        "words": tfidf("words"),
        "words, case kept": tfidf("words", lowercase=False),
        "words, normalised": tfidf("words", preprocessor=_tidy),
        "characters": tfidf("characters"),
        "characters, normalised": tfidf("characters", preprocessor=_tidy),
        "words and characters": make_union(tfidf("words"), tfidf("characters")),
    }
    bayes = make_pipeline(CountVectorizer(), MultinomialNB(fit_prior=False))
    lexicon = Lexicon(built_in_entries())
    return {
        **{name: logistic(each, train.posts, train.labels).predict for name, each in features.items()},
        "naive Bayes": bayes.fit(train.posts, train.labels).predict,
        "word list": lambda texts: [
            not lexicon.entries.isdisjoint(re.findall(r"\w+", text.lower())) for text in texts
        ],
    }


def noisyhate_pairs(bench: Bench) -> tuple[list[str], list[str]]:
    """Abusive posts, and the same posts with real people's spellings."""
    with (bench.data / "abuse/noisyhate_sample.csv").open(encoding="utf-8", newline="") as file:
        pairs = [(row["clean_version"], row["perturbed_version"]) for row in csv.DictReader(file)]
    clean, misspelt = map(list, zip(*pairs, strict=True))
    return clean, misspelt


def noisyhate(bench: Bench) -> None:
    from scipy.stats import spearmanr

    clean, misspelt = noisyhate_pairs(bench)
    for corpus in ("olid", "davidson"):
        train, test = (bench.data / f"abuse/{corpus}_{part}.tsv" for part in ("train", "test"))
        challenges, ours, theirs = aaa.generate(train, test), [], []
        print(
            f"{corpus:24}{'AAA':>6}{'clean':>7}{'attacked':>10}{'spelling':>10}{'NoisyHate':>11}  shortcuts"
        )
        for name, model in honest_models(read_labelled(train, Layout())).items():
            results = aaa.evaluate(
                {key: model(rows.texts) for key, rows in challenges.sets.items()}, challenges
            )
            spelling = [each.escape for each in results.evasions.values() if each.family == SPELLING]
            ours.append(fmean(escape.value for escape in spelling if escape))
            theirs.append(1 - np.asarray(model(misspelt))[np.asarray(model(clean), dtype=bool)].mean())
            cells = results.columns()
            print(
                f"{name:24}{cells['aaa']:>6}{cells['separation_clean']:>7}{cells['separation_attacked']:>10}"
                f"{100 * ours[-1]:10.1f}{100 * theirs[-1]:11.1f}  {cells['shortcuts']}"
            )
        target(
            f"{corpus}: Spearman correlation with NoisyHate's escapes", spearmanr(ours, theirs)[0], least=0.7
        )
        rows = sum(len(challenges.sets[name].texts) for name in SCORECARD)
        target(f"{corpus}: rows in evasions.tsv and controls.tsv", rows, most=15_000)
