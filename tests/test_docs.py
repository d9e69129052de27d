"""The manual's links lead somewhere, and its self-contained examples run."""

import re
from pathlib import Path

import pandas as pd
import pytest

import aaa


def blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)


def test_links(root):
    for page in (root / "README.md", *root.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            titles = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert not anchor or anchor in anchors, (page.name, file, anchor)


def test_the_plug_in_example(root):
    names = {}
    exec(blocks(root / "docs/attacks.md")[0], names)
    assert names["results"].metrics["capitals"] == 4


def test_the_lines_that_answer_a_round(root, corpus, tmp_path):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(*corpus[0].values())
    for _ in range(2):
        with pytest.raises(aaa.Waiting) as waiting:
            aaa.attack(corpus[1], "deepwordbug", rounds=True, out=tmp_path)
        exec(blocks(root / "docs/rounds.md")[0], {"pd": pd, "model": model, "path": waiting.value.path})
    results = aaa.attack(corpus[1], "deepwordbug", rounds=True, out=tmp_path)
    assert results.statuses == aaa.attack(corpus[1], "deepwordbug", model).statuses


def test_the_pipeline_in_python(root, cli, svm):
    for name in ("train.tsv", "test.tsv"):
        Path("input", name).rename(name)
    names = {"model": svm}
    exec(
        blocks(root / "docs/pipeline.md")[-1].replace('"hf:./my-bert", abusive_class="hate"', "model"), names
    )
    assert (0 < names["results"].aaa < 1, Path("report/results.tsv").exists()) == (True, True)


def test_the_openattack_example(root):
    names = {}
    exec(blocks(root / "docs/openattack.md")[0], names)
    assert names["results"].statuses["fooled"] == 1
