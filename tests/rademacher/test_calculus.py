"""The calculus of Rademacher complexity as properties of `exact`, and the closed forms."""

import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from signs import all_signs

from fastgen import rademacher
from fastgen.rademacher import exact

# Few values, so that tables of 0/1 and of ±1 turn up among the real ones.
VALUES = st.sampled_from([[0, 1], [-1, 1], [-2.5, -1, 0, 0.125, 1, 7]])
tables = st.tuples(st.integers(1, 11), st.integers(1, 6), VALUES).flatmap(
    lambda spec: arrays(float, spec[:2], elements=st.sampled_from(spec[2]), fill=st.nothing())
)
seeds = st.integers(0, 99).map(np.random.default_rng)


def close(value):
    return pytest.approx(value, rel=1e-12, abs=1e-12)


@given(tables, st.sampled_from([-3, -1, 0, 0.1, 2]), seeds)
def test_scaling_and_translation(F, factor, rng):
    assert exact(factor * F + rng.normal(size=(len(F), 1))) == close(abs(factor) * exact(F))


@given(tables, seeds)
def test_convex_hull(F, rng):
    mixtures = F @ rng.dirichlet(np.ones(F.shape[1]), 5).T
    assert exact(np.hstack([F, mixtures])) == close(exact(F))


@given(tables)
def test_monotone_from_zero(F):
    growing = [exact(F[:, :m]) for m in range(1, F.shape[1] + 1)]
    assert growing[0] == 0
    assert np.diff(growing).min(initial=0) >= -1e-12


@given(tables)
def test_absolute_is_the_union_with_the_negatives(F):
    assert exact(F, absolute=True) == close(exact(np.hstack([F, -F])))


@given(tables)
def test_contraction(F):
    assert exact(np.tanh(3 * F)) <= 3 * exact(F) + 1e-12


@given(tables)
def test_massart_and_the_union_rule_are_bounds(F):
    n, m = F.shape
    assert exact(F) <= rademacher.massart(n, m, np.linalg.norm(F, axis=0).max()) + 1e-12
    parts = [exact(np.column_stack([column, np.zeros(n)])) for column in F.T]
    assert exact(F) <= rademacher.union_rule(parts, nonnegative=True) + 1e-12


@given(tables)
def test_linear_balls(X):
    sums = all_signs(len(X)) @ X
    euclidean = exact(rademacher.LinearBall(X, 3), normalized=False)
    assert euclidean == close(3 * np.linalg.norm(sums, axis=1).mean())
    assert exact(rademacher.LinearBall(X, 3, 1), normalized=False) == close(
        3 * abs(sums).max(1).mean()
    )
    assert exact(rademacher.KernelBall(X @ X.T, 3), normalized=False) == close(euclidean)
    frobenius = rademacher.frobenius(X, 3, normalized=False)
    assert frobenius == close(3 * np.linalg.norm(X))
    assert frobenius / math.sqrt(2) - 1e-12 <= euclidean <= frobenius + 1e-12


def test_massart_holds_on_the_whole_cube():
    assert exact(all_signs(3).T) == 1
    assert rademacher.massart(3, 8, 3**0.5) == close(math.sqrt(2 * math.log(2)))
    assert rademacher.massart(1, 2**5000, 1) == close(100 * math.sqrt(math.log(2)))


@pytest.mark.parametrize("n", [1, 2, 3, 10, 399, 400, 401, 2001])
def test_khintchine_is_the_mean_absolute_sum(n):
    truth = Fraction(sum(math.comb(n, k) * abs(2 * k - n) for k in range(n + 1)), 2**n)
    assert rademacher.khintchine(n, normalized=False) == pytest.approx(float(truth), rel=1e-15)


def test_khintchine_at_huge_n():
    with mpmath.workdps(80):
        truth = mpmath.binomial(2**100, 2**99) / mpmath.mpf(2) ** 2**100
    assert rademacher.khintchine(2**100) == pytest.approx(float(truth), rel=1e-15, abs=0)


def test_the_union_rule_keeps_its_condition_and_takes_high_ends():
    with pytest.raises(ValueError, match="at least 0"):
        rademacher.union_rule([0, 0], nonnegative=False)
    part = rademacher.estimate(np.eye(5), rng=0, absolute=True)
    assert rademacher.union_rule([part, 0.5], nonnegative=True) == part.high + 0.5
    with pytest.raises(ValueError, match="only approximate"):
        rademacher.union_rule([replace(part, rigorous=False)], nonnegative=True)
