import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from fastgen.hypercube import (
    antipodal_pair_probability,
    bounds,
    expected_risks,
    glivenko_cantelli,
    smallest_k,
    vc_dimension,
)


def test_reference_values():
    assert bounds.generalization(32, 1000, 20) == pytest.approx(0.0105335336326392, rel=1e-13)
    assert bounds.generalization(32, 1000, 20, sharp=True) == pytest.approx(9.5e-7, rel=0.01)
    assert expected_risks(32, 1000, 20).population == pytest.approx(5.42e-17, rel=1e-3, abs=0)
    sharp = bounds.deviation_upper([10, 10, 5], [100, 100, 200], [8, 4, 5], sharp=True)
    np.testing.assert_allclose(sharp, [0.0077, 0.0632, 0.135], rtol=0.01)


def test_broadcasting_agrees_with_scalars():
    d, n, k = np.array([[4], [60]], dtype=np.uint8), [1e6, 2**100 + 1, 3], pd.Series([0, 8, 5])
    grid, means = bounds.generalization(d, n, k), expected_risks(d, n, k)
    for i, j in np.ndindex(2, 3):
        assert grid[i, j] == bounds.generalization(d[i, 0], n[j], k[j])
        assert means.antipodal[i, j] == expected_risks(d[i, 0], n[j], k[j]).antipodal
    assert type(bounds.generalization(np.array(4), np.float32(8), np.int8(2))) is float
    assert expected_risks(4, [], 1).train.shape == (0,)
    assert expected_risks(1, [1, 2], 1, exact=True).train.tolist() == [0, Fraction(1, 8)]


def test_long_fractions_print():
    assert "about 1.35525e-17" in str(expected_risks(32, 250, 3, exact=True))


def test_counts_are_integers_of_any_size():
    assert vc_dimension(2, [7, 8, 9]).dtype == np.int64
    assert vc_dimension(40, [1e6, 2**63 + 1]).tolist() == [10**6, 2**63 + 1]
    assert vc_dimension([40, 10**12], 2**100).tolist() == [2**79, 2**100]


def test_bounds_neither_underflow_nor_get_clipped():
    assert bounds.interpolator_risk(10**6, 1) == math.ulp(0)
    assert bounds.interpolator_risk(1, 2**2000) == math.inf
    assert bounds.deviation_lower(1, 10) == -12.75
    assert bounds.deviation_lower(1, 10, log=True) == -math.inf
    assert bounds.deviation_lower(10**6, 5) < 1


@pytest.mark.parametrize("sharp", [False, True])
@pytest.mark.parametrize(("d", "n"), [(1, 1), (3, 5), (4, 300), (10, 100), (32, 10**6)])
def test_smallest_k_is_the_first_that_reaches_the_target(d, n, sharp):
    values = bounds.generalization(d, n, np.arange(2 * d + 1), sharp=sharp)
    targets = np.r_[values, 1.3 * values]
    first = (values <= targets[:, None]).argmax(axis=1)
    np.testing.assert_equal(smallest_k(d, n, targets, sharp=sharp), first)
    with pytest.raises(ValueError, match="no k reaches"):
        smallest_k(d, n, 0.99 * values.min(), sharp=sharp)


def test_smallest_k_does_not_scan_a_huge_cube():
    assert smallest_k(10**9, 1000, 1e-300, sharp=True) == 997


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: expected_risks(0, 1, 0), ValueError, "d must be"),
        (lambda: expected_risks(2, 0, 0), ValueError, "n must be"),
        (lambda: expected_risks(2, [1, 2.5], 0), ValueError, "n must be a whole number, got 2.5"),
        (lambda: expected_risks([2, 3], 1, 5), ValueError, r"k must be in 0\.\.4, got 5"),
        (lambda: expected_risks(2, np.nan, 1), ValueError, "n must be"),
        (lambda: expected_risks(2, "5", 1), TypeError, "n must be"),
        (lambda: expected_risks(2, 5, None), TypeError, "k must be"),
        (lambda: expected_risks(32, 1e6, 1, exact=True), ValueError, "max_bits"),
        (lambda: expected_risks(2, 2, 1, exact=True, log=True), ValueError, "exclude"),
        (lambda: antipodal_pair_probability(32, 1e6, exact=True), ValueError, "max_bits"),
        (lambda: bounds.deviation_lower(4, 5, 1), ValueError, "sharp=True"),
        (lambda: bounds.risks(np.zeros((2, 2)), 1), TypeError, "Sample"),
        (lambda: bounds.risks_from_counts(2, 4, 2, 6, 10), ValueError, "antipodal"),
        (lambda: smallest_k(4, 5, np.nan), ValueError, "target"),
        (lambda: expected_risks(2, np.array([1, 2.5]), 0), ValueError, "whole number, got 2.5"),
        (lambda: expected_risks(2, np.array([1, np.inf]), 0), ValueError, "n must be"),
        (lambda: expected_risks(2, [1, -3], 0), ValueError, "n must be at least 1, got -3"),
        (lambda: expected_risks([2, 2**62], 1, 0), ValueError, "d must be"),
        (lambda: expected_risks(2, 1, [0, -1]), ValueError, r"k must be in 0\.\.4, got -1"),
        (lambda: expected_risks(2, np.array([True]), 0), TypeError, "n must be"),
        (lambda: expected_risks(2, np.ma.array([1.0], mask=True), 0), ValueError, "n has"),
        (lambda: expected_risks([2, 3], [1, 2, 3], 0), ValueError, r"n has shape \(3,\).*np.ix_"),
        (
            lambda: expected_risks(pd.Series([2, 3]), pd.Series([5, 9], [1, 0]), 0),
            ValueError,
            "index",
        ),
        (lambda: vc_dimension([2, 0], 1), ValueError, "d must be"),
        (lambda: bounds.deviation_upper([2, 3], 1, 5, sharp=True), ValueError, "k must be"),
        (lambda: expected_risks(2, 2, 1, log="False"), TypeError, "log must be True or False"),
        (lambda: expected_risks(2, 2, 1, exact="no"), TypeError, "exact must be"),
        (lambda: antipodal_pair_probability(2, 2, log="False"), TypeError, "log must be"),
        (lambda: bounds.generalization(2, 2, 1, sharp="False"), TypeError, "sharp must be"),
        (lambda: bounds.generalization(2, 2, 1, sharp=True, log="0"), TypeError, "log must be"),
        (lambda: bounds.risks_from_counts(2, 1, 1, 1, 0, log="False"), TypeError, "log must be"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("trials", [0, 5])
def test_a_convergence_table_names_what_it_assumes(trials):
    printed = " ".join(str(glivenko_cantelli([2, 3], 5, 1, trials, rng=0)).split())
    assert "not the paper's, and assume independent points, uniform on the cube" in printed
    assert ("Rigorous at 95% confidence" in printed) == bool(trials)
