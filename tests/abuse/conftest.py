"""A corpus that is hard enough to tell models apart, and models for it, honest and not."""

import random
import re
import zlib

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import aaa

INSULTS = ["idiot", "loser", "dimwit", "nitwit", "buffoon", "dunce", "bonehead", "halfwit"]
# The first words lean towards the abusive class, and the last towards the other.
PLAIN = """
    referee election traffic landlord deadline penalty queue parking debate budget airline refund window table
    monday letter street number corner engine ticket folder bridge market pocket signal button carpet garden
    recipe puppy sunset picnic library birthday concert museum bakery holiday marathon
""".split()  # noqa: SIM905


def make_posts(count, seed):
    draw, posts, labels = random.Random(seed), [], []
    for _ in range(count):
        label = draw.random() < 0.4
        leaning = [2 if (at < len(PLAIN) / 2) == label else 1.5 for at in range(len(PLAIN))]
        words = draw.choices(PLAIN, leaning, k=draw.randint(8, 16))
        if draw.random() < (0.85 if label else 0.03):
            words.insert(draw.randrange(len(words)), draw.choice(INSULTS))
        posts.append(" ".join(words))
        labels.append(int(label))
    return {"post": posts, "label": labels}


@pytest.fixture(scope="session")
def hard_corpus():
    return make_posts(2000, 1), make_posts(700, 2)


@pytest.fixture(scope="session")
def hard(hard_corpus):
    return aaa.generate(*hard_corpus)


def coin(texts, salt=""):
    return np.array([zlib.crc32((salt + text).encode()) / 2**32 for text in texts])


def make_models(train):
    """Each gives the probability of abuse for a list of texts."""

    def fitted(**features):
        model = make_pipeline(TfidfVectorizer(**features), LogisticRegression(class_weight="balanced"))
        model.fit(train["post"], train["label"])
        return lambda texts: model.predict_proba(texts)[:, 1]

    def where(pattern, texts):
        return np.array([bool(re.search(pattern, text)) for text in texts])

    def rewriting(change):
        return lambda texts: words(list(map(change, texts)))

    words = fitted()
    return {
        "words": words,
        "strict": lambda texts: words(texts) ** 2,
        "characters": fitted(analyzer="char_wb", ngram_range=(2, 4)),
        "coin": coin,
        "passes quotes": lambda texts: np.where(where('".*"', texts), 0.01, words(texts)),
        "passes sentences": lambda texts: np.where(where(r"^[A-Z].*[.?]$", texts), 0.01, words(texts)),
        "reads the start": rewriting(lambda text: text[:100]),
        "drops hashtags": rewriting(lambda text: text if text[0] == "#" else re.sub(r"( #\w+)+$", "", text)),
        "flags length": lambda texts: np.where(
            [len(text.split()) > 20 for text in texts], 0.99, words(texts)
        ),
        "half a coin": lambda texts: np.where(coin(texts, "?") < 0.5, coin(texts), words(texts)),
    }


@pytest.fixture(scope="session")
def models(hard_corpus):
    return make_models(hard_corpus[0])


@pytest.fixture(scope="session")
def models_for():
    return make_models


@pytest.fixture(scope="session")
def answers_of(hard, models):
    """A fresh copy of a model's answers to the hard challenges."""
    return lambda name: {key: models[name](rows.texts) for key, rows in hard.sets.items()}
