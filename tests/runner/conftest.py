"""Each domain behind one interface, so that a case is written once."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import aaa

_RANDOM = np.random.default_rng(0)
WEIGHTS = _RANDOM.normal(size=(36, 3))
WEIGHTS -= WEIGHTS.mean(axis=0)
PIXELS = _RANDOM.integers(0, 256, (40, 6, 6), np.uint8)
INSULTS = ("idiot", "loser", "dimwit", "nitwit", "buffoon", "dunce", "bonehead", "halfwit", "fool")


def read(texts):
    """Logits, from the insults and a little from every other word."""
    weights = [
        sum(
            2 if any(map(word.count, INSULTS)) else (zlib.crc32(word.encode()) % 100 - 55) / 150
            for word in words
        )
        for words in map(str.split, texts)
    ]
    return np.outer(weights, [-1, 1])


def look(images):
    return (np.reshape(images, (len(images), -1)) / 255 - 0.5) @ WEIGHTS * 2


@dataclass
class Domain:
    name: str
    data: Any
    # An honest model.
    logits: Any
    options: dict

    def run(self, model=None, data=None, **options):
        model, data, options = model or self.logits, data or self.data, self.options | options
        if self.name == "answer":
            answers = aaa.answer(data, model, **options)
            return aaa.evaluate(options.get("out", answers), data, out=options.get("out"))
        if self.name == "fuzz":
            return aaa.fuzz(data, model, **options)
        return aaa.attack(data, model=model, **options)

    def input(self, row):
        return self.data["text"][row] if isinstance(self.data, dict) else self.data[0][row]

    def reasons(self, results):
        """Why the results cannot be trusted, from the object or from report.json."""
        report = (
            json.loads(Path(results, "report.json").read_text())
            if isinstance(results, Path)
            else results.to_dict()
        )
        return " ".join(report["shortcuts" if self.name == "answer" else "unreliable"] or ())


@pytest.fixture(scope="session")
def domains(corpus):
    posts = corpus[1]["post"][:40]
    texts = {"text": posts, "label": read(posts).argmax(axis=1).tolist()}
    images = PIXELS, look(PIXELS).argmax(axis=1)
    fuzzing = {
        "budget": 60,
        "mutations": ["GaussianNoise"],
        "activations": lambda batch: {"last": look(batch)},
    }
    every = [
        Domain("answer", aaa.generate(*corpus, attacks="none"), read, {}),
        Domain("text", texts, read, {"attack": "deepwordbug"}),
        Domain("several", texts, read, {"attack": ["deepwordbug", "viper"]}),
        Domain("image", images, look, {"attack": "square", "budget": 100, "epsilon": 0.03}),
        Domain("fuzz", images, look, fuzzing),
    ]
    return {domain.name: domain for domain in every}


@pytest.fixture(params=["answer", "text", "several", "image", "fuzz"])
def domain(request, domains):
    """A test that applies to fewer names them, with `indirect`."""
    return domains[request.param]


@pytest.fixture
def command(cli, domains):
    """Runs a domain's commands on `predict`, which is given as an expression in `logits` and `batch`."""
    texts, images = domains["text"].data, domains["image"].data
    Path("texts.tsv").write_text(
        "".join(f"{text}\t{label}\n" for text, label in zip(*texts.values(), strict=True))
    )
    np.savez("images.npz", x=images[0], y=images[1])
    starts = {
        "answer": "run --train train.tsv --test test.tsv --attack none",
        "text": "attack texts.tsv --attack deepwordbug",
        "several": "attack texts.tsv --attack deepwordbug viper",
        "image": "attack images.npz --attack square --budget 100 --epsilon 0.03",
        "fuzz": "fuzz images.npz --budget 60 --mutation GaussianNoise --activations model.py:layers",
    }

    def command(domain, *flags, predict="logits(batch)"):
        Path("model.py").write_text(
            f"import runpy, numpy as np\nlogits = runpy.run_path({__file__!r})[{domain.logits.__name__!r}]\n"
            f"predict = lambda batch: {predict}\nlayers = lambda batch: {{'last': logits(batch)}}\n"
        )
        return cli(*starts[domain.name].split(), "--model", "model.py:predict", "--out", "out", *flags)

    return command
