"""Comparing attack runs: no model may be called more robust for a reason other than resisting."""

import json
import shutil
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

import aaa
from aaa.report.paired.comparison import compare_attacks, has_attack_runs

ROWS = {
    "held": {"status": "resisted", "proven": True},
    "fooled": {"status": "fooled", "first_success": 3},
    "wrong": {"status": "skipped", "reason": "already misclassified"},
    "budget": {"status": "budget", "proven": True},
    "untested": {"status": "resisted", "edited": False},
    "error": {"status": "error", "prediction": None},
}


def write_run(folder, outcomes, *, labels=None, model=None, settings="budget:500", queries=9, **report):
    """A run's folder, from a word for each row."""
    folder.mkdir(parents=True)
    records = []
    for row, outcome in enumerate(outcomes):
        label = labels[row] if labels else row % 2
        record = {"row": row, "queries": queries, "label": str(label), "original": f"text {row}"}
        record |= {"prediction": str(1 - label if outcome == "wrong" else label), "reason": "", "metrics": {}}
        records.append(
            record | {"edited": True, "flat": False, "proven": False, "seconds": 0} | ROWS[outcome]
        )
    statuses = [record["status"] for record in records]
    head = {
        "format": "aaa-attack",
        "version": 1,
        "signature": f"aaa:0.1.0|attack:pwws|data:0123abcd|{settings}",
        "statuses": {"pending": 0} | {status: statuses.count(status) for status in statuses},
        "notes": [f"The model is {model or folder.name}, and the data test.tsv."],
        "warnings": [],
        "unreliable": [],
    }
    (folder / "report.json").write_text(json.dumps(head | report))
    (folder / "rows.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def rows(**counts):
    return [outcome for outcome, count in counts.items() for _ in range(count)]


@pytest.fixture
def judge(tmp_path):
    def judge(first, second, both=None, **own):
        both = both or {}
        runs = [write_run(tmp_path / "a", first, **both, **own), write_run(tmp_path / "b", second, **both)]
        [pair] = compare_attacks(runs).to_dict()["pairs"]
        return pair

    return judge


def test_a_model_that_resists_more_is_named_with_exact_adjusted_tests(judge):
    pair = judge(rows(held=30, fooled=28, wrong=2), rows(held=10, fooled=48, wrong=2))
    assert (pair["better"], pair["about"]) == ("a", "models")
    assert pair["verdict"].startswith("a is more robust than b: on 60 paired rows")
    success = pair["success_rate"]
    assert (success["rows"], success["first"], success["second"]) == (58, 28 / 58, 48 / 58)
    assert pair["accuracy_under_attack"]["p"] == pytest.approx(4 * binomtest(0, 20).pvalue)
    assert success["difference"]["low"] < -20 / 58 < success["difference"]["high"] < 0


def test_a_difference_that_the_correction_removes_is_not_real(judge):
    assert binomtest(0, 6).pvalue < 0.05
    pair = judge(rows(held=16, fooled=24), rows(held=10, fooled=30))
    assert pair["better"] is None
    assert "could be chance" in pair["verdict"]


def test_only_rows_that_both_reached_count(judge):
    pair = judge(rows(held=5, fooled=15), [*rows(held=5, fooled=15), *rows(held=100)])
    assert (pair["rows"], pair["better"], pair["accuracy_under_attack"]["second"]) == (20, None, 0.25)


def test_being_wrong_on_everything_is_not_robust(judge):
    pair = judge(rows(wrong=60), rows(fooled=60))
    assert (pair["success_rate"], pair["better"]) == (None, "b")
    assert "b is more accurate than a, but is not shown to be more robust" in pair["verdict"]


@pytest.mark.parametrize("ending", ["budget", "untested"])
def test_a_search_that_did_not_finish_proves_nothing(judge, ending):
    pair = judge(rows(**{ending: 25}, fooled=35), rows(fooled=60))
    assert pair["accuracy_under_attack"]["p"] < 0.001
    assert pair["better"] is None
    assert "rests on 25 rows on which the attack on a ran out" in pair["verdict"]


def test_a_few_unfinished_rows_do_not_hide_a_lead(judge):
    assert judge(rows(budget=3, held=25, fooled=32), rows(fooled=60))["better"] == "a"


def test_errors_make_neither_model_more_robust(judge):
    pair = judge(rows(error=30, fooled=30), rows(held=30, fooled=30))
    assert (pair["accuracy_under_attack"]["first"], pair["success_rate"]["rows"]) == (0, 30)
    assert pair["better"] is None
    assert "rests on 30 errors of a" in pair["verdict"]


def test_robustness_bought_with_clean_accuracy_has_no_winner(judge):
    pair = judge(rows(held=30, wrong=25, fooled=5), rows(fooled=60))
    assert pair["better"] is None
    assert "but b does better in clean accuracy (100.00 against 58.33" in pair["verdict"]


def test_a_model_that_clings_to_the_common_class_does_not_win(judge):
    labels = [0] * 75 + [1] * 25
    pair = judge(rows(held=75, wrong=24, fooled=1), rows(wrong=20, fooled=80), {"labels": labels})
    assert pair["clean_accuracy"]["p"] > 0.5
    assert pair["better"] is None
    assert "fewer clean rows of the label '1' right (4.00 against 100.00)" in pair["verdict"]


def test_a_weaker_attack_on_another_model_gives_no_verdict(judge):
    pair = judge(rows(held=40, fooled=20), rows(fooled=60), settings="budget:50")
    assert (pair["better"], pair["about"], pair["other_settings"]) == (None, None, {"budget": ("50", "500")})
    assert "budget 50 against 500" in pair["verdict"]


def test_seeds_and_limits_are_not_another_attack(judge):
    assert judge(rows(held=40, fooled=20), rows(fooled=60), settings="budget:500|seed:1|limit:60")["better"]


def test_two_attacks_on_one_model_are_judged_as_attacks(judge):
    pair = judge(rows(held=40, fooled=20), rows(fooled=60), {"model": "m"}, settings="budget:50", queries=4)
    assert (pair["better"], pair["about"]) == ("b", "attacks")
    assert "b is stronger than a" in pair["verdict"]
    assert "a takes fewer queries a row (4.00 against 9.00" in pair["verdict"]


def test_one_name_with_other_answers_is_another_model(judge):
    pair = judge(rows(held=40, fooled=19, wrong=1), rows(fooled=60), {"model": "m"}, settings="budget:50")
    assert pair["about"] is None


def test_unreliable_marks_reach_every_output(cli, tmp_path):
    write_run(tmp_path / "<b>", rows(held=50, fooled=10), unreliable=["It is noisy."])
    write_run(tmp_path / "plain", rows(fooled=60))
    done = cli("compare", "<b>", "plain", "--out", "out")
    assert "<b> (UNRELIABLE)" in done.output
    assert "UNRELIABLE: <b>: It is noisy." in done.output
    [pair] = json.loads((tmp_path / "out/report.json").read_text())["pairs"]
    assert (pair["unreliable"], pair["better"], pair["verdict"][:10]) == (True, None, "No verdict")
    names, cells = (line.split("\t") for line in (tmp_path / "out/results.tsv").read_text().splitlines())
    assert dict(zip(names, cells, strict=True)).items() >= {"unreliable": "1", "better": ""}.items()
    assert "Unreliable.</b> &lt;b&gt;: It is noisy." in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("outcomes", "report"),
    [
        (rows(held=50, fooled=10), {"warnings": ["The model answers the same text differently, so..."]}),
        (rows(held=50, fooled=10), {"inconclusive": True}),
        (rows(untested=50, fooled=10), {}),
    ],
)
def test_doubts_are_found_in_a_run_of_the_first_release(tmp_path, outcomes, report):
    old = write_run(tmp_path / "old", outcomes, **report)
    for path in old.iterdir():
        text = path.read_text()
        for later in (', "unreliable": []', ', "proven": true', ', "proven": false'):
            text = text.replace(later, "")
        path.write_text(text)
    comparison = compare_attacks([old, write_run(tmp_path / "new", rows(fooled=60))])
    assert len(comparison.unreliable) == 1
    assert comparison.verdicts[0].about is None


def replace_in(name, old, new):
    return lambda folder: (folder / name).write_text((folder / name).read_text().replace(old, new, 1))


def interrupt(folder):
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / "attack.journal").touch()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (replace_in("report.json", "0123abcd", "ffffffff"), "attacked different data (their signatures"),
        (replace_in("rows.jsonl", "text 1", "other"), "row 1 has another text or label"),
        (replace_in("rows.jsonl", '"row": 1', '"row": 0'), "does not hold the rows"),
        (replace_in("rows.jsonl", '"row": 1,', '"row": 1'), "rows.jsonl, line 2"),
        (replace_in("rows.jsonl", '"label"', '"name"'), "is damaged"),
        (replace_in("report.json", '"fooled": 4', '"fooled": 5'), "does not hold the rows"),
        (replace_in("report.json", '"version": 1', '"version": 2'), "later release"),
        (replace_in("report.json", '"pending": 0', '"pending": 1'), "unfinished"),
        (replace_in("report.json", "aaa-attack", "aaa-report"), "is not an attack run"),
        (lambda folder: (folder / "rows.jsonl").unlink(), "has no rows.jsonl"),
        (interrupt, "unfinished"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_what_cannot_be_paired_is_refused_and_old_results_go(cli, tmp_path, damage, message):
    runs = [write_run(tmp_path / name, rows(fooled=4)) for name in "ab"]
    assert cli("compare", "a", "b", "--out", "out").exit_code == 0
    damage(runs[1])
    done = cli("compare", "a", "b", "--out", "out")
    assert (done.exit_code, message in done.output) == (2, True), done.output
    assert not (tmp_path / "out/results.tsv").exists()


def test_flags_for_answers_are_refused(cli, tmp_path, answered):
    for name in "ab":
        write_run(tmp_path / name, rows(fooled=4))
    assert "no use for --threshold" in cli("compare", "a", "b", "--threshold", "0.5").output
    assert "is not an attack run" in cli("compare", "a", answered).output
    assert "given twice" in cli("compare", "a", "a").output
    assert not has_attack_runs([answered, len])


def test_real_text_runs_agree_with_their_own_figures(tmp_path, corpus, svm):
    attacks = ["deepwordbug", "evasion"]
    one = aaa.attack(corpus[1], attacks, svm, limit=30, out=tmp_path / "one")
    other = aaa.attack(corpus[1], attacks[::-1], svm, limit=40)
    [pair] = compare_attacks({"saved": tmp_path / "one", "in memory": other}).pairs
    assert not pair.other_settings
    for measure in ("accuracy_under_attack", "clean_accuracy", "success_rate"):
        assert pair.gaps[measure].first == pair.gaps[measure].second == getattr(one, measure).value
    parts = compare_attacks([tmp_path / "one" / name for name in attacks])
    assert parts.verdicts[0].about == "attacks"
    assert list(parts.table.rows)[1] == 30


def test_real_image_runs(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (40, 2, 2), np.uint8)
    data = images, images.sum(axis=2).argmax(axis=1)

    def model(batch):
        return batch.sum(axis=2) / 64 - 4

    for name, epsilon in (("small", 0.1), ("large", 0.9)):
        aaa.attack(data, "simba", model, epsilon=epsilon, out=tmp_path / name)
    [verdict] = compare_attacks([tmp_path / "small", tmp_path / "large"]).verdicts
    assert (verdict.about, verdict.better) == ("attacks", "large")


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_order_is_of_no_account_and_a_winner_has_firm_rows(tmp_path_factory, seed):
    folder, random = tmp_path_factory.mktemp("runs"), Random(seed)
    outcomes = {name: random.choices(list(ROWS), [random.random() ** 3 for _ in ROWS], k=80) for name in "ab"}
    runs = [write_run(folder / name, each) for name, each in outcomes.items()]
    [one], [other] = compare_attacks(runs).verdicts, compare_attacks(runs[::-1]).verdicts
    assert one.better == other.better
    if " is more robust" in one.sentence:
        own = outcomes.pop(one.better)
        [rival] = outcomes.values()
        assert own.count("held") > len(rival) - rival.count("fooled") - rival.count("wrong")
