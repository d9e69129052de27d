"""What an attack's report says of the model, beside the rates."""

import pytest

import aaa
from aaa.report.attacks import provenance

ATTACK = ("--attack", "deepwordbug", "--model", "toy.py:predict", "--out", "out", "--limit", 20)


@pytest.mark.parametrize("labels", [(0, 1), (1,)])
def test_a_model_that_gives_its_confidence_does_not_pass_for_robust(toy, reviews, labels):
    rows = [{"x": text, "y": label} for text, label in zip(*reviews.values(), strict=True) if label in labels]
    results = aaa.attack(rows, "deepwordbug", lambda texts: list(map(max, toy(texts))))
    assert results.success_rate.value == 0
    assert "gave the class '1' to every row" in " ".join(results.warnings)
    assert "every row" not in " ".join(aaa.attack(rows, "deepwordbug", toy).warnings)


def test_the_gate_is_on_the_accuracy_under_attack(workspace):
    assert workspace(*ATTACK, "--budget", 2, "--fail-under", 100).exit_code == 4
    assert workspace(*ATTACK, "--max-words", 1, "--fail-under", 1).exit_code == 0


def test_an_attack_without_an_edit_fails_the_gate(workspace):
    failed = workspace(*ATTACK, "--budget", 1, "--fail-under", 1)
    assert (failed.exit_code, "no test of the model" in failed.stderr) == (4, True)


def test_the_report_names_the_model_and_the_data(workspace, tmp_path):
    workspace(*ATTACK)
    for name in ("report.html", "report.json"):
        assert (
            "The model is toy.py:predict, and the data reviews.tsv." in (tmp_path / "out" / name).read_text()
        )
    assert "hunter2" not in provenance("cmd:./ask --key hunter2", "rows.csv")
