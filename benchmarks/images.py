"""The image attacks and the fuzzer, each figure beside its target.

python -m benchmarks.images DATA_FOLDER [--only memory,speed,attacks,cifar,fuzz] [--peer PYTHON]

The folder has the MNIST, CIFAR-10 and LeNet-5 files. PYTHON is that of an environment with RobustCheck.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.measure import ROOT, VERDICTS, run, verdict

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


def memory(folder: Path, peer: str | None) -> None:
    """Eight crops of two photographs, labelled by the model. It runs first, while this process is small."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PYTHONPATH"] = str(ROOT)
        run(["-c", PHOTOS], Path(scratch))
        for attack, more in (("pgd", []), ("square", ["--limit", 2, "--budget", 60])):
            command = [
                "-m",
                "aaa",
                "attack",
                "photos.npz",
                "--model",
                "hf:microsoft/resnet-50",
                "--out",
                attack,
            ]
            cost = run([*command, "--attack", attack, *more], Path(scratch))
            report = json.loads(Path(scratch, attack, "report.json").read_text())
            # The model has a process of its own, and this is the larger one's peak.
            print(
                f"ResNet-50 at 224x224, {attack}: {report['statuses']['fooled']} fooled in "
                f"{cost.seconds:.0f} s. Largest of two processes {cost.megabytes:,.0f} MB, target 2,000: "
                f"{verdict(cost.megabytes < 2000)}"
            )


def speed(folder: Path, peer: str | None) -> None:
    if peer is None:
        print("Speed: give --peer.")
        return

    def timed(python: str, *arguments: object) -> Any:
        command = [python, "-m", "benchmarks.robustcheck_peer", folder, *arguments]
        return json.loads(
            subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, check=True).stdout
        )

    for attack, target in SPEED_UPS.items():
        pairs = [
            (timed(sys.executable, attack, "aaa"), timed(peer, attack)) for _ in range(3 if target else 1)
        ]
        for tool, runs in zip(("aaa", "RobustCheck"), zip(*pairs, strict=True), strict=True):
            figures = ", ".join(f"{name} {median(each[name] for each in runs):.2f}" for name in runs[0])
            print(f"{attack}, {tool}: {figures}")
        ratio, most = (
            median(theirs["seconds"] / ours[key] for ours, theirs in pairs)
            for key in ("seconds", "in the model")
        )
        goal = f", target {target}: {verdict(ratio >= target)}" if target else ""
        print(f"  {ratio:.1f} times as fast ({most:.1f} if only the model took time){goal}")


def attacks(folder: Path, peer: str | None) -> None:
    from benchmarks.image_models import digits, lenet

    model, data = lenet(folder), digits(folder)
    for name in ("frugal-pixels", "evoba", "epsilon-greedy", "simba", "square", "fgsm", "pgd", "mdiim"):
        fooled, queries, l0 = _attack(data, name, model, 0.3)
        if name in PEER_QUERIES:
            most = 1.15 * PEER_QUERIES[name] - 1
            print(f"  target 99 fooled and {most:.0f} queries: {verdict(fooled >= 99 and queries <= most)}")
        if name == "frugal-pixels":
            print(
                "  target 100 fooled, 190 queries and L0 18.9: "
                f"{verdict(fooled == 100 and queries <= 190 and l0 <= 18.9)}"
            )


def cifar(folder: Path, peer: str | None) -> None:
    from benchmarks import image_models

    model, data = image_models.cifar(folder)
    ours, theirs = (_attack(data, name, model) for name in ("frugal-pixels", "evoba"))
    met = ours[0] >= theirs[0] and ours[1] < theirs[1] and ours[2] < theirs[2]
    print(f"  target on CIFAR-10, fewer queries and a lower L0 than evoba: {verdict(met)}")


def fuzz(folder: Path, peer: str | None) -> None:
    from aaa.image.fuzzing import fuzz
    from benchmarks.image_models import digits, lenet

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
        f"200 mutants: {median(seconds):.2f} CPU s after start-up, target 1: {verdict(median(seconds) <= 1)}"
    )
    print(
        f"  KMNC from {results.seed_coverage['kmnc']:.3f} to between {min(reached):.3f} and "
        f"{max(reached):.3f}, target 0.55: {verdict(min(reached) >= 0.55)}"
    )
    runs = [fuzz((x[:100], y[:100]), model, train, seed=seed).runs for seed in range(5)]
    for name in runs[0]:
        figures = (f"{key} {mean(each[name][key] for each in runs):.3f}" for key in ("kmnc", "failing_seeds"))
        print(f"2,000 mutants, {name}, mean of five seeds: {', '.join(figures)}")
    wins = sum(each["guided"]["kmnc"] > each["unguided"]["kmnc"] for each in runs)
    print(f"  guided covers more in {wins} of 5, target 5: {verdict(wins == 5)}")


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


def main() -> None:
    parts = {each.__name__: each for each in (memory, speed, attacks, cifar, fuzz)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default=",".join(parts))
    parser.add_argument("--peer")
    given = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    for name in given.only.split(","):
        parts[name](given.folder.resolve(), given.peer)
    sys.exit(not all(VERDICTS))


if __name__ == "__main__":
    main()
