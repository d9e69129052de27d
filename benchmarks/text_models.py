"""The models and data of the text benchmarks."""

from pathlib import Path

from benchmarks.measure import Bench, run

DISTILBERT = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
FILES = {
    "SST-2": ("sst2_train_sample", "sst2_validation"),
    "TREC-6": ("trec6_train", "trec6_heldout"),
    "waimai": ("waimai_train", "waimai_test"),
}
_TRAIN = """
import sys, joblib, pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
data = pd.concat(pd.read_csv(f, sep="\\t", quoting=3, keep_default_na=False, dtype=str) for f in sys.argv[2:])
# Chinese has no spaces to split at.
words = {"analyzer": "char", "ngram_range": (1, 2)} if "waimai" in sys.argv[1] else {}
model = make_pipeline(TfidfVectorizer(**words), LogisticRegression(C=10, max_iter=1000))
joblib.dump(model.fit(data.sentence, data.label), sys.argv[1])
"""


def files(bench: Bench, corpus: str) -> list[Path]:
    """The training file and the test file."""
    return [bench.data / f"text/{name}.tsv" for name in FILES[corpus]]


def train(bench: Bench, corpus: str, *more: Path) -> str:
    """The spec of a TF-IDF logistic regression, trained on the corpus and any further files."""
    path = bench.folder / f"{corpus}-{len(more)}.joblib"
    if not path.exists():
        run(("-c", _TRAIN, path, files(bench, corpus)[0], *more), bench.folder)
    return f"sklearn:{path}"


def neighbours(bench: Bench) -> str:
    return f"counter-fitted:{bench.data / 'text/counterfitted_neighbors.json'}"
