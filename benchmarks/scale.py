"""Time and memory of each main command, at its usual size and at ten times that."""

from collections.abc import Sequence

from benchmarks.measure import Bench, run, target
from benchmarks.pipeline import answer, davidson
from benchmarks.text_models import train

# A model's own process is often the larger one, and would hide any growth in ours.
_OWN_PEAK = (
    "import atexit, resource; atexit.register(lambda: print(resource.getrusage(0).ru_maxrss)); "
    "import aaa.__main__"
)
_PAD = """
import sys, numpy as np
for name in ("test10k", "train5k"):
    data = np.load(f"{sys.argv[1]}/mnist_{name}.npz")
    np.savez(name, x=np.pad(data["x"], ((0, 0), (2, 2), (2, 2))), y=data["y"])
"""


def scale(bench: Bench) -> None:
    folder, sizes = bench.folder, (1, 10)
    _compare(bench, "gen", [("gen", *davidson(bench, times=n)[1:], "--out", f"gen{n}") for n in sizes])
    for n in sizes:
        answer(folder / f"gen{n}", folder / f"answers{n}")
    commands = [f"eval --answers answers{n} --manifest gen{n}/manifest.json".split() for n in sizes]
    _compare(bench, "eval", commands)

    lines = (bench.data / "text/sst2_train_sample.tsv").read_text(encoding="utf-8").split("\n")
    for n in sizes:
        (folder / f"rows{n}.tsv").write_text("\n".join(lines[: 2_000 * n + 1]), encoding="utf-8")
    flags = "--attack", "deepwordbug", "--model", train(bench, "SST-2"), "--out", "text"
    growth = _compare(bench, "attack, text", [("attack", f"rows{n}.tsv", *flags) for n in sizes])
    target("attack, text: memory at ten times the rows", growth, "times", most=1.25)

    run(("-c", _PAD, bench.data / "image"), folder)
    lenet = "test10k.npz", "--model", f"onnx:{bench.data / 'image/lenet5_mnist.onnx'}"
    attack = "attack", *lenet, "--attack", "frugal-pixels", "--out", "images", "--limit"
    _compare(bench, "attack, images", [(*attack, 100 * n) for n in sizes])
    fuzz = "fuzz", *lenet, "--train", "train5k.npz", "--out", "fuzz"
    _compare(bench, "fuzz", [(*fuzz, "--limit", 100 * n, "--budget", 2_000 * n) for n in sizes])


def _compare(bench: Bench, title: str, commands: Sequence[Sequence[object]]) -> float:
    """It returns how many times the memory has grown."""
    seconds, peaks = [], []
    for command, size in zip(commands, ("usual", "tenfold"), strict=True):
        seconds.append(run(("-c", _OWN_PEAK, *command), bench.folder).seconds)
        peaks.append(int((bench.folder / "log.txt").read_text().split()[-1]) * 1024 / 1e6)
        print(f"{title}, {size}: {seconds[-1]:.1f} s, {peaks[-1]:.0f} MB")
    target(f"{title}: time at ten times the size", seconds[1] / seconds[0], "times", most=10)
    return peaks[1] / peaks[0]
