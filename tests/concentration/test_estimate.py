import math
import pickle

import mpmath
import numpy as np
import pytest
from scipy import stats

from fastgen._estimate import estimate_mean
from fastgen._native.special import mean_margins


@pytest.mark.parametrize("n", [2, 7, 8, 9, 1023, 1024, 1025, 5000])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_moments_match_numpy(n, offset):
    values = offset + np.random.default_rng(n).random(n)
    got = estimate_mean(values, (offset, offset + 1), 0.05)
    assert got.value == pytest.approx(values.mean(), rel=1e-14)
    assert got.standard_error == pytest.approx(stats.sem(values), rel=1e-9)
    assert offset <= got.low < got.value < got.high <= offset + 1
    assert (got.count, got.rigorous) == (n, True)


def test_unbounded_values_get_students_interval():
    values = np.random.default_rng(0).normal(size=12)
    got = estimate_mean(values, None, 0.1)
    assert (got.low, got.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval(0.9)
    )
    assert "approximate" in repr(got)
    assert estimate_mean([3.0], None, 0.1).high == math.inf


@pytest.mark.parametrize("n", [1, 2, 1000])
def test_trials_that_all_gave_zero_leave_room(n):
    got = estimate_mean(np.zeros(n), (0, 1), 0.05)
    assert (got.value, got.low) == (0, 0)
    assert got.high == pytest.approx(1 - (0.05 / 3) ** (1 / n))
    assert pickle.loads(pickle.dumps(got)) == got


@pytest.mark.parametrize("mean", [1e-200, 1e-9, 0.01, 0.3, 0.5, 0.99, 1 - 1e-9])
@pytest.mark.parametrize("rate", [1e-12, 1e-4, 0.0049, 0.149, 0.249, 0.3, 700])
def test_the_entropy_margin_solves_its_equation(mean, rate):
    with mpmath.workdps(50):
        m, inside, outside = mpmath.mpf(mean), mpmath.mpf(0), 1 - mpmath.mpf(mean)
        for _ in range(120):
            x = (inside + outside) / 2
            if -m * mpmath.log1p(x / m) - (1 - m) * mpmath.log1p(-x / (1 - m)) < rate:
                inside = x
            else:
                outside = x
    assert mean_margins(mean, 0, 1, rate)[1] == pytest.approx(float(x), rel=1e-9, abs=0)


@pytest.mark.parametrize("shape", [(0.02, 0.5), (1, 1), (200, 100)])
@pytest.mark.parametrize("n", [3, 300])
def test_coverage(shape, n):
    runs = np.random.default_rng(1).beta(*shape, size=(1000, n))
    truth = shape[0] / sum(shape)
    estimates = [estimate_mean(run, (0, 1), 0.2) for run in runs]
    assert np.mean([not e.low <= truth <= e.high for e in estimates]) <= 0.2


@pytest.mark.parametrize("values", [[], [0.5, np.nan], [np.inf], [0.5, 1.001], [-0.1]])
def test_bad_trials_are_refused(values):
    with pytest.raises(ValueError, match="trial"):
        estimate_mean(values, (0, 1), 0.05)
