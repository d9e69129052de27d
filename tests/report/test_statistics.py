import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aaa.report.resampling import Rate, bootstrap, estimate
from aaa.report.significance import holm, mcnemar, wilson_low
from aaa.report.terminal import table
from aaa.report.visible import visible


def interval(hits, clusters):
    rate = Rate(np.asarray(hits, dtype=bool), np.asarray(clusters))
    found = estimate(rate.value, bootstrap([rate])[0])
    return found.low, found.high


@pytest.mark.parametrize(("hits", "rows"), [(3, 100), (200, 417), (29, 30)])
def test_independent_rows_get_the_jeffreys_interval(hits, rows):
    expected = stats.beta.interval(0.95, hits + 0.5, rows - hits + 0.5)
    assert interval(np.arange(rows) < hits, range(rows)) == pytest.approx(expected, abs=0.008)


def test_a_perfect_score_is_still_uncertain():
    assert interval([True] * 30, range(30)) == pytest.approx((0.92, 1), abs=0.01)


@pytest.mark.parametrize(("count", "rows"), [(40, 100), (10, 10), (0, 5)])
def test_copies_of_a_row_add_no_certainty(count, rows):
    hits = np.arange(rows) < count
    copied = interval(hits.repeat(75), np.arange(rows).repeat(75))
    assert copied == pytest.approx(interval(hits, range(rows)), abs=0.01)


@pytest.mark.parametrize("images", [5, 10, 30])
def test_a_few_large_clusters_cover_the_true_rate(images):
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        # Most images are right in nearly every version, and a few in nearly none. The mean is 0.9.
        hits = random.random((images, 75)) < random.beta(0.9, 0.1, (images, 1))
        low, high = interval(hits.ravel(), np.arange(images).repeat(75))
        covered += low <= 0.9 <= high
    assert covered >= 186


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_closed_forms_agree_with_scipy(lost, gained):
    test = stats.binomtest(lost, lost + gained)
    assert mcnemar(lost, gained) == pytest.approx(test.pvalue, rel=1e-6)
    assert wilson_low(lost, lost + gained) == pytest.approx(test.proportion_ci(method="wilson").low, abs=1e-6)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_a_table_wraps_its_last_column():
    rows = [["a", "n", "note"], ["long", "12", "one two three four five six"]]
    assert table(rows, "<><", 34).split("\n")[2:] == ["long  12  one two three four five", "          six"]


def test_control_characters_are_spelt_out():
    assert visible("a\x1b[2J\x9b\r\u202eé\n") == "a\\x1b[2J\\x9b\\r\\u202eé\n"
