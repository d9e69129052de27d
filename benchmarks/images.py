"""The image attacks and the fuzzer."""

import json
import subprocess
import sys
import time
from statistics import mean, median
from typing import Any

from benchmarks.measure import ROOT, Bench, run, target

SPEED_UPS = {"simba": 8, "evoba": 1.5, "epsilon-greedy": None}
# RobustCheck's mean queries on these digits. It counts the unchanged image, and `aaa attack` does not.
PEER_QUERIES = {"evoba": 572, "epsilon-greedy": 172}
PHOTOS = """
import numpy as np
from PIL import Image, ImageOps
from sklearn.datasets import load_sample_images
from aaa.models.classifier import ImageModel
from aaa.models.pixels import Form
photos = [Image.fromarray(each) for each in load_sample_images().images]
x = np.array([ImageOps.fit(p, (224, 224), centering=(c, 0.5)) for p in photos for c in (0, 0.3, 0.6, 1)])
with ImageModel("hf:microsoft/resnet-50", Form((224, 224, 3))).open() as model:
    np.savez("photos.npz", x=x, y=model([each.tobytes() for each in x]).predicted)
"""


def memory(bench: Bench) -> None:
    """Eight crops of two photographs, labelled by the model."""
    run(["-c", PHOTOS], bench.folder)
    for attack, more in (("pgd", ""), ("square", "--limit 2 --budget 60")):
        flags = f"--model hf:microsoft/resnet-50 --attack {attack} --out {attack} {more}"
        cost = run(["-m", "aaa", "attack", "photos.npz", *flags.split()], bench.folder)
        report = json.loads((bench.folder / attack / "report.json").read_text())
        print(f"{attack}: {report['statuses']['fooled']} fooled in {cost.seconds:.0f} s")
        target(f"{attack} on ResNet-50: the larger of two processes", cost.megabytes, "MB", most=2_000)


def speed(bench: Bench) -> None:
    if bench.robustcheck is None:
        raise RuntimeError("This needs --robustcheck.")

    def timed(python: str, *arguments: object) -> Any:
        command = [python, "-m", "benchmarks.robustcheck_peer", bench.data / "image", *arguments]
        return json.loads(
            subprocess.check_output(list(map(str, command)), cwd=ROOT, stderr=subprocess.DEVNULL)
        )

    for attack, least in SPEED_UPS.items():
        pairs = [
            (timed(sys.executable, attack, "aaa"), timed(bench.robustcheck, attack))
            for _ in range(3 if least else 1)
        ]
        for tool, runs in zip(("aaa", "RobustCheck"), zip(*pairs, strict=True), strict=True):
            figures = ", ".join(f"{name} {median(each[name] for each in runs):.2f}" for name in runs[0])
            print(f"{attack}, {tool}: {figures}")
        ratio, most = (
            median(theirs["seconds"] / ours[key] for ours, theirs in pairs)
            for key in ("seconds", "in the model")
        )
        print(f"  {ratio:.1f} times as fast, and {most:.1f} if only the model took time")
        if least:
            target(f"{attack}: speed against RobustCheck", ratio, "times", least=least)


def attacks(bench: Bench) -> None:
    from benchmarks.image_models import digits, lenet

    model, data = lenet(bench.data / "image"), digits(bench.data / "image")
    for name in ("frugal-pixels", "evoba", "epsilon-greedy", "simba", "square", "fgsm", "pgd", "mdiim"):
        fooled, queries, l0 = _attack(data, name, model, 0.3)
        if name in PEER_QUERIES:
            target(f"{name} on MNIST: fooled", fooled, least=99)
            target(
                f"{name} on MNIST: queries against RobustCheck",
                (queries + 1) / PEER_QUERIES[name],
                "times",
                most=1.15,
            )
        if name == "frugal-pixels":
            target(f"{name} on MNIST: fooled", fooled, least=100)
            target(f"{name} on MNIST: queries", queries, most=190)
            target(f"{name} on MNIST: L0", l0, most=18.9)


def cifar(bench: Bench) -> None:
    from benchmarks import image_models

    model, data = image_models.cifar(bench.data / "image")
    ours, theirs = (_attack(data, name, model) for name in ("frugal-pixels", "evoba"))
    title = "frugal-pixels against evoba on CIFAR-10"
    target(f"{title}: fooled", ours[0] / theirs[0], "times", least=1)
    target(f"{title}: queries", ours[1] / theirs[1], "times", most=1)
    target(f"{title}: L0", ours[2] / theirs[2], "times", most=1)


def fuzz(bench: Bench) -> None:
    from aaa.image.fuzzing import fuzz
    from benchmarks.image_models import digits, lenet

    folder = bench.data / "image"
    model, train, (x, y) = lenet(folder), digits(folder, "train5k")[0], digits(folder, "test10k")
    marks: dict[int, float] = {}

    def mark(step: str, done: int, total: int) -> None:
        marks[done] = time.process_time()

    seconds, reached = [], []
    for seed in range(5):
        results = fuzz((x[:100], y[:100]), model, train, budget=200, seed=seed, baseline=False, progress=mark)
        seconds.append(marks[200] - marks[0])
        reached.append(results.coverage["kmnc"])
    print(
        f"KMNC from {results.seed_coverage['kmnc']:.3f} to between {min(reached):.3f} and {max(reached):.3f}"
    )
    target("200 mutants: CPU time after start-up", median(seconds), "s", most=1)
    target("200 mutants: the lowest KMNC of five runs", min(reached), least=0.55)
    runs = [fuzz((x[:100], y[:100]), model, train, seed=seed).runs for seed in range(5)]
    for name in runs[0]:
        figures = (f"{key} {mean(each[name][key] for each in runs):.3f}" for key in ("kmnc", "failing_seeds"))
        print(f"2,000 mutants, {name}, mean of five seeds: {', '.join(figures)}")
    wins = sum(each["guided"]["kmnc"] > each["unguided"]["kmnc"] for each in runs)
    target("2,000 mutants: runs of five in which guidance covers more", wins, least=5)


def _attack(data: Any, name: str, model: Any, epsilon: float | None = None) -> tuple[int, float, float]:
    from aaa.image.attacking import attack_images
    from aaa.image.attacks import ATTACKS

    results = attack_images(data, name, model, epsilon=epsilon if ATTACKS[name].bounded else None)
    fooled, queries, means = results.statuses["fooled"], results.queries or 0, results.metrics
    print(
        f"{name}: {fooled} of {results.attacked} fooled, {queries:.1f} queries, L0 {means['l0']:.1f}, "
        f"L2 {means['l2']:.2f}, {results.seconds:.1f} s"
    )
    return fooled, queries, means["l0"]
