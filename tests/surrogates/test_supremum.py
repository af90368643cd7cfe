import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from surrogate_cases import covers

from fastgen.surrogates import exact_supremum, expected_supremum, glivenko_cantelli


def coin(size, n):
    """A table with one function that is 1 on half its rows, and its expected deviation."""
    heads = np.arange(n + 1)
    return np.arange(size) % 2, binom.pmf(heads, n, 0.5) @ np.abs(heads / n - 0.5)


@pytest.mark.parametrize(("size", "n"), [(1, 3), (2, 7), (3, 4), (5, 1), (6, 3)])
def test_exact_against_every_ordered_sample(size, n):
    table = np.random.default_rng(size).normal(size=(size, 4))
    samples = np.array(list(itertools.product(range(size), repeat=n)))
    truth = np.abs(table[samples].mean(axis=1) - table.mean(axis=0)).max(axis=1).mean()
    assert exact_supremum(table, n) == pytest.approx(truth, abs=1e-13)
    assert covers(expected_supremum(table, n, 5000, rng=0), truth)


@pytest.mark.parametrize(("size", "n"), [(1000, 10), (100, 100), (4, 10_000)])
def test_every_way_of_drawing_against_the_binomial(size, n):
    table, truth = coin(size, n)
    result = expected_supremum(table, n, 20_000, rng=0)
    assert covers(result, truth)
    assert result.rigorous
    assert result.high - result.value == pytest.approx(math.sqrt(math.log(40) / (2 * n * 20_000)))


def test_exact_at_a_large_n_and_a_large_offset():
    table, truth = coin(2, 20_000)
    assert exact_supremum(table + 1e15, 20_000) == pytest.approx(truth, rel=1e-9)


def test_a_rare_row_that_no_trial_drew_is_still_covered():
    table = np.zeros(10_000)
    table[0] = 1
    result = expected_supremum(table, 1, 20, rng=0)
    assert result.standard_error < 1e-15
    assert result.low <= 2 * 1e-4 * (1 - 1e-4) <= result.high


def test_frames_and_a_pinned_seed():
    result = expected_supremum(np.eye(4), 2, 100, rng=0)
    assert expected_supremum(pd.DataFrame(np.eye(4, dtype=bool)), 2, 100, rng=0) == result
    assert result.value == 0.395


def test_a_sequence_tells_thresholds_from_all_subsets():
    sizes = [2, 4, 8]
    subsets = [np.array(list(itertools.product([0, 1], repeat=p))).T for p in sizes]
    result = glivenko_cantelli(zip(subsets, sizes, strict=True), rng=0)
    # The supremum is the total variation, which at n = p is the share of rows not drawn.
    assert all(covers(e, (1 - 1 / p) ** p) for e, p in zip(result.estimates, sizes, strict=True))
    assert result.n == (2, 4, 8)
    assert result.estimates[0].delta == 0.05 / 3
    thresholds = glivenko_cantelli([(np.tri(p), p) for p in (8, 512)], rng=0)
    assert thresholds.estimates[1].high < 0.05 < thresholds.estimates[0].low
    assert "hold together" in repr(thresholds)
    assert "covers only those fits" in repr(thresholds)
    assert "covers only those fits" in repr(thresholds.estimates[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact_supremum(np.eye(50), 50), "use expected_supremum, or raise limit"),
        (lambda: exact_supremum(np.eye(2), 2**50), "use expected_supremum"),
        (lambda: expected_supremum([[0, np.nan]], 2), "finite numbers, got nan in row 0, column 1"),
        (lambda: expected_supremum(np.empty((3, 0)), 2), "a row and a column"),
        (lambda: glivenko_cantelli([]), "one or more pairs"),
        (lambda: glivenko_cantelli([np.eye(2)]), "one or more pairs"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
