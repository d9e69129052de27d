import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import aaa
from aaa.text.attacks import ATTACKS

# A model in a file, so that tests can use it in this process and name it in a spec.
TOY = """
import math, os, pathlib, re, time, zlib

WEIGHTS = {"good": 2, "great": 2, "charming": 1.5, "fine": 1}
WEIGHTS |= {"bad": -2, "dull": -1.5, "awful": -2, "slow": -1}

def predict(texts):
    if os.environ.get("STALL_ON", "\\0") in " ".join(texts):
        pathlib.Path("stalled").touch()
        while pathlib.Path("stalled").exists():
            time.sleep(0.02)
    return [[1 - (good := 1 / (1 + math.exp(-logit(text)))), good] for text in texts]

def logit(text):
    words = re.findall(r"\\w+", text.lower())
    total = sum(WEIGHTS.get(word, (zlib.crc32(word.encode()) % 100 - 52) / 100) for word in words)
    return max(-30, min(30, total))
"""


@pytest.fixture(scope="session")
def toy():
    namespace = {}
    exec(TOY, namespace)
    return namespace["predict"]


@pytest.fixture(scope="session")
def reviews():
    """200 rows, most of which the toy model gets right."""
    words = {1: ("good", "great", "charming", "fine"), 0: ("bad", "dull", "awful", "slow")}
    things, verbs = (
        ("film", "story", "cast", "music", "ending"),
        ("seems", "feels", "looks", "remains", "proves"),
    )
    rows = [
        (f"The {t} {v} {words[n % 2][n // 2]} in part {len(t) * 1000 + len(v) * 100 + n}", n % 2)
        for t in things
        for v in verbs
        for n in range(8)
    ]
    return {"text": [text for text, _ in rows], "label": [label for _, label in rows]}


@pytest.fixture
def workspace(cli, reviews):
    """`aaa attack` on reviews.tsv, in a folder that also has the model as toy.py."""
    Path("toy.py").write_text(TOY)
    Path("reviews.tsv").write_text("".join(f"{t}\t{n}\n" for t, n in zip(*reviews.values(), strict=True)))
    return lambda *flags: cli("attack", "reviews.tsv", *flags)


@pytest.fixture(scope="session")
def rows_in():
    def read(folder):
        return [
            json.loads(line) | {"seconds": 0} for line in Path(folder, "rows.jsonl").read_text().splitlines()
        ]

    return read


@pytest.fixture(scope="session")
def with_source():
    """The option that lets an attack run without a download."""
    return lambda name: {"substitutes": "wordnet"} if ATTACKS[name].substitutes else {}


@pytest.fixture(scope="session")
def asked():
    """The texts that an attack asks a model which it can never fool, in order."""

    def asked(text, name, **options):
        seen = []

        def model(texts):
            seen.extend(texts)
            return [0.9] * len(texts)

        aaa.attack({"text": [text], "label": [1]}, name, model, **options)
        return [other for other in seen if other != text]

    return asked


class Bag:
    """A linear model over word vectors, with OpenAttack's methods. Only a vector's first value counts."""

    def __init__(self, weights, bias=0.0):
        self.weights, self.bias, self.seen = weights, bias, []
        self.word2id = {word: row for row, word in enumerate(weights)}
        self.embedding = np.array([[weight, 1.0] for weight in weights.values()])

    def get_prob(self, texts):
        self.seen += texts
        logits = np.array(
            [sum(self.weights.get(w, 0) for w in text.lower().split()) + self.bias for text in texts]
        )
        return np.stack([1 / (1 + np.exp(logits)), 1 / (1 + np.exp(-logits))], axis=1)

    def get_grad(self, texts, labels):
        return None, [[[2.0 * label - 1, 0.0]] * len(text) for text, label in zip(texts, labels, strict=True)]

    def get_embedding(self):
        return SimpleNamespace(word2id=self.word2id, embedding=self.embedding)


@pytest.fixture(scope="session")
def bag():
    return Bag
