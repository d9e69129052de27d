import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from aaa.image.coverage import Coverage, CoverageOptions, find_bounds


@pytest.mark.parametrize("case", ["lenet", "edge"])
def test_golden_values(case, shared):
    golden = json.loads((shared / "image/coverage_golden.json").read_text())[case]
    values, expected = np.load(shared / "image/coverage_golden.npz"), golden["paper_definitions"]
    for scaled in (False, True):
        options = CoverageOptions(
            threshold=golden["threshold"],
            top_k=golden["top_k"],
            sections=golden["segmented_num"],
            scaled=scaled,
        )
        coverage = Coverage(golden["layer_sizes"], find_bounds([values[f"{case}_train"]]), options)
        coverage.add(values[f"{case}_test"])
        wanted = {name: expected[name.upper()] for name in ("nc", "tknc", "kmnc", "nbc", "snac")}
        assert coverage.values == wanted | ({"nc": expected["NC_deepxplore_scaled"]} if scaled else {})


def cells(row, low, high):
    """The definitions, one neuron at a time, for layers of 1 and 4 neurons, top 2 and 4 sections."""
    return {
        "nc": {n for n, v in enumerate(row) if v > 1},
        "tknc": {0, *sorted(range(1, 5), key=lambda n: -row[n])[:2]},
        "kmnc": {
            (n, min(3, 4 * (v - low[n]) // (high[n] - low[n])))
            for n, v in enumerate(row)
            if low[n] <= v <= high[n] > low[n]
        },
        "nbc": {(n, v > high[n]) for n, v in enumerate(row) if not low[n] <= v <= high[n]},
        "snac": {n for n, v in enumerate(row) if v > high[n]},
    }


ROWS = arrays(np.float32, (6, 5), elements=st.integers(-4, 4))


@given(ROWS, ROWS, st.integers(1, 5))
def test_gains_follow_the_definitions_in_any_batches(train, test, cut):
    bounds = find_bounds([train[:cut], train[cut:]])
    coverage = Coverage([1, 4], bounds, CoverageOptions(threshold=1, top_k=2, sections=4))
    first, second = coverage.add(test[:cut]), coverage.add(test[cut:])
    for name, total in {"nc": 5, "tknc": 5, "kmnc": 20, "nbc": 10, "snac": 5}.items():
        seen, gains = set(), []
        for row in test:
            new = cells(row, train.min(axis=0), train.max(axis=0))[name] - seen
            gains.append(len(new))
            seen |= new
        assert ([*first[name], *second[name]], coverage.values[name]) == (gains, len(seen) / total)
