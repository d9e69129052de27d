import json

import numpy as np
import pytest
from PIL import Image

from aaa.errors import InputError
from aaa.image.fuzzing import fuzz, replay
from aaa.image.lineage import Limits, Mutant
from aaa.image.mutations import MUTATIONS, mutate


def test_every_failure_fails_and_can_be_replayed(data, linear, tmp_path):
    results = fuzz(data, linear, data[0], out=tmp_path, budget=150)
    records = [json.loads(line) for line in (tmp_path / "failures.jsonl").read_text().splitlines()]
    saved = np.load(tmp_path / "failures.npz")
    assert len(records) == sum(run["failures"] for run in results.runs.values()) == len(saved["x"])
    assert {"PGD", "Rotate"} <= {step["method"] for each in records for step in each["ancestry"]}
    assert max(len(each["ancestry"]) for each in records) > 1
    for record, image in zip(records, saved["x"], strict=True):
        assert (np.array(Image.open(tmp_path / "failures" / f"{record['failure']}.png")) == image).all()
        assert linear.predict(image[None]).argmax() == int(record["prediction"]) != data[1][record["row"]]
        assert (replay(data, record, linear) == image).all()
    assert results.failing_seeds == sorted(set(saved["row"]))
    assert sum(each["failures"] for each in results.by_mutation.values()) == len(records)
    assert [run["mutants"] for run in results.runs.values()] == [150, 150]
    assert fuzz(data, linear, data[0], out=tmp_path, budget=150).records == results.records


def test_only_correct_and_valid_images_breed(data, linear):
    x, y = data
    results = fuzz((x, [(y[0] + 1) % 3, *y[1:]]), linear, budget=300)
    for run in results.campaigns.values():
        correct = {repr(each.mutant.steps) for each in run.tested if not each.failed}
        assert (
            len({each.mutant.image.tobytes() for each in run.tested} - {each.tobytes() for each in x}) == 300
        )
        for mutant, _, _ in run.tested:
            assert mutant.row != 0
            assert len(mutant.steps) == 1 or repr(mutant.steps[:-1]) in correct
            warps = [
                step for step in mutant.steps if step.method in MUTATIONS and MUTATIONS[step.method].moves
            ]
            assert len(warps) <= 1
            moved = abs(
                mutant.image.astype(int) - (mutate(x[mutant.row], *warps[0]) if warps else x[mutant.row])
            )
            assert moved.max() < 51 or (moved > 0).mean() <= 0.02


def test_the_form_of_the_data_changes_nothing(data, linear):
    x, y = data
    options = {"budget": 60, "mutations": list(MUTATIONS), "baseline": False}

    def model(batch):
        return linear.predict((batch.transpose(0, 2, 3, 1) * 255).round())

    plain = fuzz(data, linear.predict, activations=linear.predict, **options)
    other = fuzz((x.transpose(0, 3, 1, 2) / 255, y), model, activations=model, **options)
    assert plain.records
    assert (other.records, other.runs) == (plain.records, plain.runs)


def test_limits():
    seed = np.arange(100, dtype=np.uint8).reshape(10, 10, 1) + 100

    def fault(change):
        return Limits().fault(Mutant(0, (seed + change).astype(np.uint8), seed), seed)

    few = np.arange(100).reshape(seed.shape)
    assert [fault(np.int64(by)) for by in (50, -50, 51, -51)] == [None, None, "too far", "too far"]
    assert [fault(-100 * (few < count)) for count in (2, 3)] == [None, "too far"]
    assert fault(50 - few) == "blank"


@pytest.mark.parametrize(
    ("method", "params", "reason"),
    [
        ("Translate", {"x_bias": [2]}, "blank"),
        ("Contrast", {}, "unchanged"),
        ("UniformNoise", {"factor": [0.5]}, "too far"),
    ],
)
def test_a_run_without_valid_mutants_says_so(method, params, reason, data, linear, tmp_path):
    results = fuzz(
        data,
        linear,
        budget=50,
        mutations=[{"method": method, "params": params}],
        baseline=False,
        out=tmp_path,
    )
    assert (results.failing_share, list(results.campaigns["guided"].dropped)) == (None, [(method, reason)])
    assert f"No valid mutant came from {method}" in (tmp_path / "report.html").read_text()


def test_refusals(data, linear):
    for model, labels, options, message in (
        (linear.predict, data[1], {}, "activations=FILE"),
        (linear, (data[1] + 1) % 3, {}, "every image wrong"),
        (linear, data[1], {"coverage": "kmnc"}, "`train`"),
        (linear, data[1], {"train": data[0][:, 1:]}, "Prepare both alike"),
        (linear.predict, data[1], {"mutations": ["pgd"], "activations": linear.predict}, "needs gradients"),
    ):
        with pytest.raises(InputError, match=message):
            fuzz((data[0], labels), model, **options)


def test_the_command(data, cli, tmp_path):
    np.savez("data.npz", x=data[0], y=data[0].mean(axis=(1, 2)).argmax(axis=1))
    (tmp_path / "m.py").write_text("def f(b): return b.mean(axis=(1, 2)) - 130")
    (tmp_path / "c.json").write_text('[{"method": "Rotate", "params": {"angle": [-9, 9, 20]}}, "contrast"]')
    options = ["--model", "m.py:f", "--activations", "m.py:f", "--config", "c.json", "--budget", 40]
    result = cli("fuzz", "data.npz", "--train", "data.npz", "--out", "o", *options)
    assert (result.exit_code, "Unguided" in result.stdout) == (0, True)
    report = json.loads((tmp_path / "o/report.json").read_text())
    assert (set(report["by_mutation"]), report["layers"]) == ({"Rotate", "Contrast"}, {"0": 3})
    assert report["history"]["guided"][-1]["kmnc"] > report["seed_coverage"]["kmnc"]


def test_lenet(shared, lenet):
    from benchmarks.image_models import digits

    (x, y), train = digits(shared / "image", "test10k"), digits(shared / "image", "train5k")[0]
    short = fuzz((x[:100], y[:100]), lenet, train, budget=200, baseline=False)
    assert short.seed_coverage["kmnc"] == pytest.approx(0.373, abs=0.001)
    assert short.coverage["kmnc"] >= 0.55
    runs = fuzz((x[:100], y[:100]), lenet, train, budget=1000).runs
    assert runs["guided"]["kmnc"] > runs["unguided"]["kmnc"]


def test_zero_gradients_bring_a_warning(data, linear):
    from aaa.compat import Fuzzer, NeuronCoverage

    assert "gradients were zero" not in " ".join(fuzz(data, linear, budget=5, mutations=["PGD"]).warnings)
    linear.gradient = lambda images, labels: np.zeros(images.shape)
    assert "gradients were zero" in " ".join(fuzz(data, linear, budget=5, mutations=["PGD"]).warnings)
    with pytest.warns(UserWarning, match="gradients were zero"):
        Fuzzer(linear).fuzzing(["PGD"], list(zip(*data, strict=True)), NeuronCoverage(linear), max_iters=1)
