"""What aaa.normalise gains a model that is not retrained, what it costs, and how fast it is."""

import csv
import time
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import aaa
from aaa.files.labelled import Labelled, Layout, read_labelled
from benchmarks.evasions import Model, _tidy
from benchmarks.measure import Bench, target

_LANGUAGES = {"arabic": "ar", "german": "de", "hindi": "hi", "mandarin": "zh", "portuguese": "pt"}


def normalise(bench: Bench) -> None:
    data = bench.data / "abuse"
    _speed(data)  # first, while the normaliser has seen none of the posts
    for corpus in ("olid", "davidson"):
        _remedy(data, corpus)
    _real_language(data)
    _clean_english(bench.data / "text")


def _speed(data: Path) -> None:
    started = time.process_time()
    aaa.normalise("you stpid ídíót, you 1d*ot, you іdiot")
    print(f"Loading every word list: {time.process_time() - started:.1f} s")
    for corpus in ("olid", "davidson"):
        posts = read_labelled(data / f"{corpus}_train.tsv", Layout()).posts
        print(f"{corpus}: {len(posts):,} posts of {sum(map(len, posts)) / len(posts):.0f} characters")
        print(f"{corpus}: the baseline (NFKC, 5 digits and a regex) does {_rate(_tidy, posts):,.0f} a second")
        for title in ("new posts", "posts whose words it has seen"):
            target(f"{corpus}: {title}, in CPU time", _rate(aaa.normalise, posts), "/s", least=50_000)


def _rate(function: Callable[[str], str], posts: Sequence[str]) -> float:
    started = time.process_time()
    for post in posts:
        function(post)
    return len(posts) / (time.process_time() - started)


def _words(train: Labelled) -> Model:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    features = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    learner = LogisticRegression(class_weight="balanced", max_iter=1000)
    predict: Model = make_pipeline(features, learner).fit(train.posts, train.labels).predict
    return predict


def _remedy(data: Path, corpus: str) -> None:
    from sklearn.metrics import f1_score

    train, test = (data / f"{corpus}_{part}.tsv" for part in ("train", "test"))
    words, clean = _words(read_labelled(train, Layout())), read_labelled(test, Layout())
    challenges, noisy = aaa.generate(train, test), _rows(data / "noisyhate_sample.csv")
    caught = np.asarray(words([row["clean_version"] for row in noisy]), dtype=bool)
    figures = {}
    print(f"{corpus:16}{'macro-F1':>10}{'separation':>12}{'NoisyHate':>11}")
    mends: dict[str, Callable[[str], str]] = {"plain": str, "baseline": _tidy, "normalised": aaa.normalise}
    for name, mend in mends.items():

        def model(texts: Sequence[str], mend: Callable[[str], str] = mend) -> list[int]:
            return list(words(list(map(mend, texts))))

        results = aaa.evaluate({key: model(rows.texts) for key, rows in challenges.sets.items()}, challenges)
        f1 = 100 * f1_score(clean.labels, model(clean.posts), average="macro")
        separation = float(results.columns()["separation_attacked"])
        # Of the posts that the plain model catches, so that every row has the same ones.
        escapes = 100 * (1 - np.asarray(model([row["perturbed_version"] for row in noisy]))[caught].mean())
        figures[name] = np.array([f1, separation, escapes])
        print(f"{name:16}{f1:10.1f}{separation:12.1f}{escapes:11.1f}")
    f1, separation, escapes = figures["normalised"] - figures["plain"]
    target(f"{corpus}: separation under attack gained", separation, "points", least=8)
    target(f"{corpus}: clean macro-F1 lost", -f1, "points", most=0.5)
    target(f"{corpus}: NoisyHate's escapes cut", -100 * escapes / figures["plain"][2], "%", least=25)


def _real_language(data: Path) -> None:
    for name, code in _LANGUAGES.items():
        rows = _rows(data / f"hatecheck_more/hatecheck_cases_final_{name}.csv")
        cases = [row["test_case"] for row in rows if not row["functionality"].startswith("spell_")]
        for language in ("en", code):
            changed = sum(_folded(aaa.normalise(case, language)) != _folded(case) for case in cases)
            title = f"HateCheck, {name}, as {language}: {changed} of {len(cases):,} cases changed"
            target(title, 100 * changed / len(cases), "%", most=1)


def _clean_english(data: Path) -> None:
    """Every change counts as wrong, though some sentences do hold a stretched word."""
    corpora = {"SST-2": ("sst2_train_sample", "sst2_validation"), "TREC": ("trec6_train", "trec6_heldout")}
    for name, files in corpora.items():
        tables = [(data / f"{file}.tsv").read_text(encoding="utf-8").splitlines()[1:] for file in files]
        sentences = [line.partition("\t")[0] for lines in tables for line in lines]
        changed = sum(_folded(aaa.normalise(each)) != _folded(each) for each in sentences)
        title = f"{name}: {changed} of {len(sentences):,} sentences changed"
        target(title, 100 * changed / len(sentences), "%", most=0.1)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.lower())


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
