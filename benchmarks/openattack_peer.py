"""OpenAttack's PWWS or DeepWordBug, with default settings, against the TF-IDF model on SST-2.

It needs an environment of its own, on Python 3.11: OpenAttack imports through an API that 3.12 removed,
and reads pickles that later NLTK releases refuse. Give it the scikit-learn release that aaa is timed with.

python3.11 -m venv peer
peer/bin/pip install torch==2.13.0
peer/bin/pip install OpenAttack==2.1.1 nltk==3.8.1 scikit-learn
micromamba create -y -p peer-data -c conda-forge --no-deps nltk_data
python -m benchmarks DATA text-speed --openattack peer/bin/python peer-data/lib/nltk_data
"""

import argparse
import json
import logging
import os
import sys
import time
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any, NoReturn

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

ROWS = 100
WARM_UP_ROWS = 5
BUDGET = 500
ATTACKERS = {"pwws": "PWWSAttacker", "deepwordbug": "DeepWordBugAttacker"}
NLTK_FOLDERS = {
    "TProcess.NLTKWordNet": "corpora/wordnet",
    "TProcess.NLTKSentTokenizer": "tokenizers/punkt/PY3",
    "TProcess.NLTKPerceptronPosTagger": "taggers/averaged_perceptron_tagger",
}
OFFLINE = ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK")


class ExitOnError(logging.Handler):
    """OpenAttack logs an exception and counts the row as a failed attack, which would skew every figure."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.exit(f"OpenAttack raised during an attack: {self.format(record)}")


def refuse_download(path: str) -> NoReturn:
    raise RuntimeError(f"OpenAttack tried to download {path}, but downloads are off")


def load_peer(data: Path) -> Any:
    """Import OpenAttack with downloads off and its own loaders pointed at NLTK's data."""
    for folder in NLTK_FOLDERS.values():
        if not (data / folder).is_dir():
            sys.exit(f"{data / folder} is missing: --data must be an unzipped nltk_data folder")
    os.environ.update(dict.fromkeys(OFFLINE, "1"), NLTK_DATA=str(data))
    peer = import_module("OpenAttack")
    manager = peer.DataManager
    manager.setAutoDownload(False)
    manager.data_download = dict.fromkeys(manager.data_download, refuse_download)
    for name, folder in NLTK_FOLDERS.items():
        manager.set_path(str(data / folder), name)
    logging.getLogger("OpenAttack").addHandler(ExitOnError(logging.ERROR))
    return peer


def read(path: Path) -> tuple[list[str], list[int]]:
    with path.open(encoding="utf-8") as lines:
        rows = [line.rstrip("\n").split("\t") for line in lines][1:]
    return [text for text, _ in rows], [int(label) for _, label in rows]


def as_victim(peer: Any, model: Any) -> Any:
    methods = {
        "get_prob": lambda _, texts: model.predict_proba(texts),
        "get_pred": lambda _, texts: model.predict_proba(texts).argmax(axis=1),
    }
    return type("Victim", (peer.Classifier,), methods)()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--data", type=Path, required=True, help="an unzipped nltk_data folder")
    parser.add_argument("--attack", choices=ATTACKERS, required=True)
    given = parser.parse_args()

    peer = load_peer(given.data.resolve())
    # Set after the import, so that it covers torch's threads too.
    threadpool_limits(1)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=1000)).fit(*read(given.train))
    texts, labels = read(given.test)
    rows = [{"x": texts[index]} for index in np.flatnonzero(model.predict(texts) == labels)]
    if len(rows) < ROWS + WARM_UP_ROWS:
        sys.exit(f"{given.test} has {len(rows)} correctly classified rows; {ROWS + WARM_UP_ROWS} are needed")

    attacker = getattr(peer.attackers, ATTACKERS[given.attack])()
    evaluation = peer.AttackEval(attacker, as_victim(peer, model), invoke_limit=BUDGET)
    list(evaluation.ieval(rows[ROWS : ROWS + WARM_UP_ROWS]))
    # DeepWordBug picks letters with NumPy's global generator.
    np.random.seed(0)
    start = time.perf_counter()
    results = list(evaluation.ieval(rows[:ROWS]))
    seconds = time.perf_counter() - start
    figures = {
        "success": fmean(result["success"] for result in results),
        "queries": fmean(result["metrics"]["Victim Model Queries"] for result in results),
        "ms_per_row": round(1000 * seconds / ROWS, 2),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
