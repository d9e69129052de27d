"""The text attacks on the first 100 correctly classified rows, with a budget of 500.

python -m benchmarks.attacks DATA_FOLDER [--only PART,PART] [--peer COMMAND]

The parts are memory, table, chinese, targeted, training, frugal, speed and distilbert. The folder has the
.tsv files that FILES names, and counterfitted_neighbors.json.
COMMAND runs openattack_peer.py, and gets `--attack NAME` appended.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import aaa
from aaa.report.significance import mcnemar
from aaa.text.attacks import ATTACKS
from benchmarks.measure import run, verdict

DISTILBERT = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
FILES = {
    "SST-2": ("sst2_train_sample", "sst2_validation"),
    "TREC-6": ("trec6_train", "trec6_heldout"),
    "waimai": ("waimai_train", "waimai_test"),
}
# OpenAttack 2.1.1's CPU milliseconds a row on a two-core AMD EPYC, for when it is not run beside us.
PEER_MILLISECONDS = {"pwws": 45, "deepwordbug": 30}
TRAIN = """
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


class Bench:
    def __init__(self, data: Path, folder: Path, peer: str | None) -> None:
        self.data, self.folder, self.peer = data, folder, peer
        for name, (train, _) in FILES.items():
            run(("-c", TRAIN, f"{name}.joblib", data / f"{train}.tsv"), folder)

    def attack(
        self, name: str, corpus: str = "SST-2", model: Any = None, **options: Any
    ) -> aaa.AttackResults:
        if ATTACKS[name].substitutes == "counter-fitted":
            options["substitutes"] = f"counter-fitted:{self.data / 'counterfitted_neighbors.json'}"
        model = model or f"sklearn:{self.folder / corpus}.joblib"
        results: aaa.AttackResults = aaa.attack(
            self.data / f"{FILES[corpus][1]}.tsv", name, model, limit=100, **options
        )
        success, words, queries = figures(results)
        title = f"{name}, {corpus}, constraints {'on' if options['constraints'] else 'off'}"
        title += f", {options['substitutes'].partition(':')[0]}" if "substitutes" in options else ""
        print(f"{title:56}{success:4.0f}% success {words:5.1f}% of words {queries:6.1f} queries", flush=True)
        return results

    def memory(self) -> Iterator[tuple[str, bool]]:
        lines = (self.data / "sst2_train_sample.tsv").read_text(encoding="utf-8").split("\n")
        peaks = []
        for rows in (2_000, 20_000):
            (self.folder / "rows.tsv").write_text("\n".join(lines[: rows + 1]), encoding="utf-8")
            flags = f"attack rows.tsv --attack deepwordbug --model sklearn:SST-2.joblib --out {rows}".split()
            # The model's own process is larger, and would hide any growth in ours.
            own = "import atexit, resource as r; atexit.register(lambda: print(r.getrusage(0).ru_maxrss))"
            run(("-c", own + "; import aaa.__main__", *flags), self.folder)
            peaks.append(int((self.folder / "log.txt").read_text().split()[-1]) * 1024 / 1e6)
        yield f"{peaks[0]:.0f} MB at 2,000 rows and {peaks[1]:.0f} MB at 20,000", peaks[1] < 1.25 * peaks[0]

    def table(self) -> Iterator[tuple[str, bool]]:
        # text_table.py has those that need gradients, or run a large model of their own.
        names = [name for name, attack in ATTACKS.items() if not attack.models]
        loose = {name: figures(self.attack(name, constraints=False)) for name in names}
        for name in names:
            if not ATTACKS[name].blind:
                self.attack(name, constraints=True)
        yield "pwws: 92% with 16% of the words", loose["pwws"][0] >= 92 and loose["pwws"][1] <= 16
        yield "deepwordbug: 80%", loose["deepwordbug"][0] >= 80

    def chinese(self) -> Iterator[tuple[str, bool]]:
        runs: list[tuple[str, dict[str, Any]]] = [
            (name, {}) for name in ("deepwordbug", "bad-characters", "pwws")
        ]
        runs += [("pwws", {"substitutes": source}) for source in ("homophones", "look-alikes")]
        rates = [
            figures(self.attack(name, "waimai", constraints=True, **options))[0] for name, options in runs
        ]
        working = {name for (name, _), rate in zip(runs, rates, strict=True) if rate}
        yield f"{len(working)} attacks succeed on waimai, target 3", len(working) >= 3

    def targeted(self) -> Iterator[tuple[str, bool]]:
        for name in ("pwws", "deepwordbug-greedy"):
            rows = self.attack(name, "TREC-6", constraints=True, target="ENTY").rows
            reached = set(rows[rows.status == "fooled"].adversarial_prediction)
            yield f"{name} with --target ENTY reaches {sorted(reached)}", reached == {"ENTY"}

    def training(self) -> Iterator[tuple[str, bool]]:
        """The model is trained again with pwws's successes on its training set, and attacked afresh."""
        train, test = (self.data / f"{name}.tsv" for name in FILES["SST-2"])
        exported, plain = self.folder / "exported.tsv", f"sklearn:{self.folder / 'SST-2.joblib'}"
        print(aaa.attack(train, "pwws", plain, export=exported).notes[-1])
        run(("-c", TRAIN, "hardened.joblib", train, exported), self.folder)
        for name in ("pwws", "frugal", "deepwordbug"):
            models = plain, f"sklearn:{self.folder / 'hardened.joblib'}"
            before, after = (aaa.attack(test, name, model, seed=1) for model in models)
            keys = ("clean_accuracy", "success_rate", "accuracy_under_attack")
            held = [results.rows.status.isin(["resisted", "budget"]) for results in (before, after)]
            p = mcnemar(int((held[0] & ~held[1]).sum()), int((~held[0] & held[1]).sum()))
            changes = ", ".join(f"{key} {before.columns()[key]} to {after.columns()[key]}" for key in keys)
            print(f"{name}: {changes}, p = {p:.2g}", flush=True)
            if name == "pwws":
                yield (
                    "training on pwws's successes raises accuracy under pwws",
                    bool(held[1].sum() > held[0].sum()),
                )

    def frugal(self) -> Iterator[tuple[str, bool]]:
        for corpus in ("SST-2", "TREC-6"):
            yield frugal_target(
                corpus, *(self.attack(name, corpus, constraints=False) for name in ("pwws", "frugal"))
            )

    def speed(self) -> Iterator[tuple[str, bool]]:
        for name, stated in PEER_MILLISECONDS.items():
            ours, theirs = [], []
            for _ in range(3):
                moments: list[float] = []
                # Progress is first reported when start-up is over, and last when the final row is saved.
                self.attack(
                    name, constraints=False, progress=lambda *_, at=moments: at.append(time.perf_counter())
                )
                ours.append((moments[-1] - moments[0]) * 1000 / 100)
                command = [*shlex.split(self.peer or ""), "--attack", name]
                output = (
                    subprocess.run(command, capture_output=True, check=True).stdout if self.peer else None
                )
                theirs.append(json.loads(output.splitlines()[-1])["ms_per_row"] if output else stated)
            ratio = median(theirs) / median(ours)
            peer = f"OpenAttack {median(theirs):.1f} ({'measured' if self.peer else 'stated'})"
            yield (
                f"{name}: {median(ours):.2f} ms a row, {peer}: {ratio:.1f} times as fast, target 10",
                ratio >= 10,
            )

    def distilbert(self) -> Iterator[tuple[str, bool]]:
        from aaa.models.specs import open_model

        with open_model(DISTILBERT) as scorer:
            inside, marks = [0.0], list[tuple[float, float]]()

            def timed(texts: list[str]) -> Any:
                start = time.perf_counter()
                probabilities = scorer(texts).probabilities
                inside[0] += time.perf_counter() - start
                return probabilities

            found = {}
            for name in ("frugal", "deepwordbug", "pwws"):
                marks.clear()
                options: dict[str, Any] = {"constraints": False, "batch_size": 1024, "timeout": 3600}
                found[name] = self.attack(
                    name,
                    model=timed,
                    progress=lambda *_: marks.append((time.perf_counter(), inside[0])),
                    **options,
                )
                share = (marks[-1][1] - marks[0][1]) / (marks[-1][0] - marks[0][0])
                yield f"{name}: {share:.1%} of the time inside DistilBERT, target 95%", share >= 0.95
        yield frugal_target("DistilBERT", found["pwws"], found["frugal"])


def figures(results: aaa.AttackResults) -> tuple[float, float, float]:
    success = results.success_rate.value if results.success_rate else 0
    return (
        round(100 * success, 6),
        100 * results.metrics.get("word_modification_rate", 0),
        results.queries or 0,
    )


def frugal_target(title: str, pwws: aaa.AttackResults, frugal: aaa.AttackResults) -> tuple[str, bool]:
    (success, words, queries), (own_success, own_words, own_queries) = figures(pwws), figures(frugal)
    gaps = own_success - success, own_words - words, own_queries / queries
    text = "frugal against pwws on {}: success {:+.0f}, words {:+.2f}, queries x{:.3f}; target -1, +1, x0.333"
    return text.format(title, *gaps), gaps[0] >= -1 and gaps[1] <= 1 and gaps[2] <= 1 / 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="memory,table,chinese,targeted,training,frugal,speed,distilbert")
    parser.add_argument("--peer")
    given = parser.parse_args()
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(given.data.resolve(), Path(folder), given.peer)
        for part in given.only.split(","):
            for text, met in getattr(bench, part)():
                print(f"{verdict(met)}: {text}", flush=True)
                missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
