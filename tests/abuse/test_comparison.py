import pytest
from scipy.stats import binomtest

import aaa


@pytest.fixture
def two(tmp_path, corpus, svm, fill_in):
    aaa.generate(*corpus, out=tmp_path / "asked")
    fill_in(tmp_path / "asked", svm.predict, tmp_path / "svm")
    fill_in(tmp_path / "asked", lambda posts: [len(post) % 2 for post in posts], tmp_path / "=coin")
    return [tmp_path / "svm", tmp_path / "=coin"]


def test_models_are_ranked_with_or_without_a_manifest(two, tmp_path):
    verified, unverified = aaa.compare(two, tmp_path / "asked", out=tmp_path / "out"), aaa.compare(two)
    assert list(verified.table.index) == ["=coin", "svm"]
    # Only the manifest pairs the rows of evasions.tsv, controls.tsv and identities.tsv.
    scores = [each.differences.set_index("score")["value"] for each in (verified, unverified)]
    assert scores[0][scores[1].index].equals(scores[1])
    assert {"separation_attacked", "leetspeak_separation"} <= set(scores[0].index) - set(scores[1].index)
    assert {"aaa", "separation_clean", "viper_escape_rate"} <= set(scores[1].index)
    assert len(unverified.warnings) == len(verified.warnings) + 1
    gap = verified.differences.set_index("score").loc["aaa"]
    assert gap["value"] == pytest.approx(verified.results["=coin"].aaa - verified.results["svm"].aaa)
    assert gap["low"] < gap["value"] < gap["high"]
    assert [line.split("\t")[0] for line in (tmp_path / "out/results.tsv").read_text().splitlines()] == [
        "model",
        "'=coin",
        "svm",
    ]


def test_the_test_is_paired(challenges):
    def wrong_in(rows):
        answers = {name: list(each.labels) for name, each in challenges.sets.items()}
        answers["corr_a_to_a"] = [int(row not in rows) for row in range(len(answers["corr_a_to_a"]))]
        return answers

    comparison = aaa.compare({"a": wrong_in(range(20)), "b": wrong_in(range(1, 30))}, challenges)
    one, other = (results.scores["corr_a_to_a"] for results in comparison.results.values())
    assert one.low < other.high
    found = comparison.differences.set_index("score")
    assert found.loc["corr_a_to_a", "p"] == pytest.approx(binomtest(1, 11).pvalue, abs=0.004)
    assert found.loc["corr_a_to_a", "low"] > 0
    assert found.loc["flip_n_to_a", "p"] == 1


@pytest.mark.parametrize("manifests", [0, 1, 2])
def test_answers_to_other_challenges_are_refused(answered, corpus, svm, fill_in, tmp_path, manifests):
    aaa.generate(*corpus, seed=1, out=tmp_path / "other")
    folders = [answered, fill_in(tmp_path / "other", svm.predict)]
    for folder in folders[manifests:]:
        (folder / "manifest.json").unlink()
    with pytest.raises(aaa.InputError, match="other challenges"):
        aaa.compare(folders)


def test_results_can_be_compared(challenges, svm):
    results = aaa.evaluate(svm.predict, challenges)
    assert set(aaa.compare({"one": results, "same": svm.predict}).differences["p"]) == {1}


def test_one_model_is_no_comparison(answered):
    for models in ([answered], [answered, answered / "."]):
        with pytest.raises(aaa.InputError):
            aaa.compare(models)
