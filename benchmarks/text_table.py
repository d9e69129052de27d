"""OpenAttack's table of fifteen attackers: DistilBERT on SST-2's validation rows, with a budget of 500.

Two attacks run at a time, and one that the folder already has is not run again. An attack that
falls short with our constraints is run again without them, as the published ones were.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, median
from typing import Any

from aaa.text.attacks import ATTACKS
from benchmarks.measure import Bench, run, target
from benchmarks.text_models import DISTILBERT, files, neighbours

# Success in percent, and mean queries: BERT on 1,000 rows of SST-2 (Zeng et al., 2021).
PUBLISHED = {
    "sea": (12, 2),
    "scpn": (68, 11),
    "gan": (41, 2),
    "textfooler": (90, 131),
    "pwws": (78, 125),
    "genetic": (36, 242),
    "sememe-pso": (82, 178),
    "bert-attack": (87, 52),
    "bae": (77, 103),
    "fd": (16, 11),
    "textbugger": (25, 150),
    "uat": (43, 2),
    "hotflip": (47, 105),
    "viper": (27, 3),
    "deepwordbug": (46, 22),
}
ROWS, FEWER, MARGIN = 100, 30, 10
SLOWEST = ("gan", "genetic", "sememe-pso", "bae")
SLOWEST_WITHOUT_CONSTRAINTS = (*SLOWEST, "pwws", "bert-attack")
TITLES = "Attack|Rows|Success|Gated|Words|Edits|Similarity|Perplexity|Grammar|Queries|Seconds|Published"


def attack(bench: Bench, name: str, constraints: bool) -> list[dict[str, Any]]:
    """The records of the rows that were attacked."""
    train, test = files(bench, "SST-2")
    folder = bench.folder / (name if constraints else f"{name}-no-constraints")
    if not (folder / "report.json").exists():
        rows = FEWER if name in (SLOWEST if constraints else SLOWEST_WITHOUT_CONSTRAINTS) else ROWS
        flags: list[object] = ["--attack", name, "--model", DISTILBERT, "--limit", rows]
        flags += "--metric", "quality"
        flags += ["--timeout", 3600, "--out", folder, *["--no-constraints"] * (not constraints)]
        if ATTACKS[name].substitutes == "counter-fitted":
            flags += "--substitutes", neighbours(bench)
        # The model is so sure of its own training rows that few paraphrases fool it there. So sea learns from
        # each half of the validation rows for the other.
        if name == "uat":
            flags += "--train", train
        folder.mkdir(parents=True, exist_ok=True)
        run(("-m", "aaa", "attack", test, *flags), folder)
    with (folder / "rows.jsonl").open(encoding="utf-8") as lines:
        return [record for record in map(json.loads, lines) if record["status"] != "skipped"]


def success(records: list[dict[str, Any]]) -> float:
    return 100 * sum(record["status"] == "fooled" for record in records) / len(records)


def line(name: str, records: list[dict[str, Any]], constraints: bool) -> str:
    def each(metric: str) -> list[float]:
        return [record["metrics"][metric] for record in records if record["metrics"]] or [float("nan")]

    cells = [
        f"`{name}`"
        + "*" * ("approximation" in ATTACKS[name].summary)
        + ", no constraints" * (not constraints),
        str(len(records)),
        f"{success(records):.0f}",
        f"{100 * fmean(record.get('passes_gates', False) for record in records):.0f}",
        f"{100 * fmean(each('word_modification_rate')):.0f}",
        f"{fmean(each('edit_distance')):.0f}",
        f"{fmean(each('similarity')):.2f}",
        f"{median(each('perplexity')):,.0f}",
        f"{fmean(each('grammar_errors')):+.1f}",
        f"{fmean(record['queries'] for record in records):.0f}",
        f"{fmean(record['seconds'] for record in records):.1f}",
        "{} ({})".format(*PUBLISHED[name]),
    ]
    return "| " + " | ".join(cells) + " |"


def fifteen(bench: Bench) -> None:
    targets = {
        name: rate - MARGIN for name, (rate, _) in PUBLISHED.items() if ATTACKS[name].level != "sentence"
    }

    def both(name: str) -> dict[bool, list[dict[str, Any]]]:
        runs = {True: attack(bench, name, True)}
        if success(runs[True]) < targets.get(name, 0):
            runs[False] = attack(bench, name, False)
        return runs

    with ThreadPoolExecutor(2) as pool:
        found = dict(zip(PUBLISHED, pool.map(both, PUBLISHED), strict=True))
    print("| " + TITLES.replace("|", " | ") + " |\n|" + "---|" * len(TITLES.split("|")))
    print(*(line(name, records, mode) for name in found for mode, records in found[name].items()), sep="\n")
    every = [record for runs in found.values() for records in runs.values() for record in records]
    target("the fifteen: rows with an error", sum(record["status"] == "error" for record in every), most=0)
    for name, least in targets.items():
        for mode, records in found[name].items():
            target(
                f"{name} on DistilBERT{'' if mode else ', no constraints'}",
                success(records),
                "%",
                least=least,
            )
