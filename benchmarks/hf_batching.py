"""hf: against plain unsorted batches of 32. Loading is left out on both sides, and tokenizing is counted."""

import csv
import os
import time
from collections.abc import Callable
from statistics import median

from aaa.errors import require
from benchmarks.measure import ONE_THREAD, Bench, target
from benchmarks.text_models import DISTILBERT, files

ROUNDS = 3

Predict = Callable[[list[str]], list[int]]


def plain_loop(name: str) -> Predict:
    """The usual loop, fairly written: no gradients, and each batch padded only to its own longest text."""
    torch, transformers = require("torch", "transformers"), require("transformers", "transformers")
    device = torch.accelerator.current_accelerator(True) or "cpu"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(name).to(device).eval()
    print(f"{name} on {device}, {torch.get_num_threads()} threads")

    def predict(texts: list[str]) -> list[int]:
        labels: list[int] = []
        for start in range(0, len(texts), 32):
            batch = tokenizer(texts[start : start + 32], padding=True, truncation=True, return_tensors="pt")
            with torch.inference_mode():
                labels += model(**batch.to(device)).logits.argmax(dim=1).tolist()
        return labels

    return predict


def batching(bench: Bench) -> None:
    os.environ |= dict.fromkeys(ONE_THREAD, "2")
    from aaa.models.specs import open_model

    with files(bench, "SST-2")[1].open(encoding="utf-8", newline="") as file:
        texts = [row["sentence"] for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]

    with open_model(DISTILBERT) as scorer:
        ways: dict[str, Predict] = {
            "plain": plain_loop(DISTILBERT.removeprefix("hf:")),
            "hf:": lambda texts: scorer(texts).predicted.tolist(),
        }
        seconds: dict[str, list[float]] = {way: [] for way in ways}
        labels = {way: predict(texts[:32]) for way, predict in ways.items()}  # a warm-up
        # In turns, so that a change in the machine's load falls on both.
        for _ in range(ROUNDS):
            for way, predict in ways.items():
                start = time.perf_counter()
                labels[way] = predict(texts)
                seconds[way].append(time.perf_counter() - start)

    for way, times in seconds.items():
        print(f"{way:6} median {median(times):.2f} s, from {min(times):.2f} to {max(times):.2f}")
    ratio = median(seconds["plain"]) / median(seconds["hf:"])
    same = sum(a == b for a, b in zip(labels["plain"], labels["hf:"], strict=True))
    target("hf: against unsorted batches of 32", ratio, "times", least=1.7)
    target("hf: against unsorted batches of 32: labels that differ", len(texts) - same, most=0)
