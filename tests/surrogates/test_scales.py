"""Every rigorous result covers its truth, and follows the loss, at any scale and shift."""

from fractions import Fraction

import numpy as np
import pytest
from surrogate_cases import TINY, TINY_X, TINY_Y, nearest, reverse

from fastgen.surrogates import (
    Distribution,
    KeepRows,
    Population,
    decompose,
    deviation,
    exact,
    exact_supremum,
    expected_supremum,
    information_bound,
    supremum_bound,
)

TERMS = ["risk_gap", "train_gap", "surrogate_gap", "generalization"]
RISKS = ["risk", "train_risk", "surrogate_risk", "surrogate_train_risk"]
KEPT = KeepRows(1)

# The loss is `shift` where a prediction is right, and `shift + scale` where it is wrong.
changes = pytest.mark.parametrize(
    ("scale", "shift"),
    [
        (1e-300, 0),
        (1e-160, 0),
        (1e160, 0),
        (1e300, 0),
        (1, 2**52),
        (1, -(2**52)),
        (2.0**-1000, 2.0**-950),
    ],
)


def changed(scale, shift):
    def loss(y, predicted):
        return shift + scale * (y != predicted)

    return Population(TINY_X, TINY_Y, loss, (shift, shift + scale))


def near(value, scale):
    return pytest.approx(value * scale, rel=0, abs=1e-3 * scale)


@changes
def test_decompose_and_exact(scale, shift):
    problem = changed(scale, shift)
    result, plain = (decompose(nearest, each, KEPT, 3, 60, 3, rng=0) for each in (problem, TINY))
    truth, plain_truth = (exact(nearest, each, KEPT, 3) for each in (problem, TINY))
    for name in TERMS + RISKS:
        ours, theirs, mean = getattr(result, name), getattr(plain, name), getattr(truth, name)
        assert mean == getattr(plain_truth, name) * Fraction(scale) + Fraction(shift) * (
            name in RISKS
        )
        assert ours.low <= mean <= ours.high
        assert ours.standard_error == near(theirs.standard_error, scale)
        if name in TERMS or not shift:
            for field in ("value", "low", "high"):
                assert getattr(ours, field) == near(getattr(theirs, field), scale)
    assert result.unseen_risk.standard_error == near(plain.unseen_risk.standard_error, scale)
    assert result.information_bound == near(plain.information_bound, scale)
    assert truth.supremum == near(plain_truth.supremum, scale)
    assert truth.absolute_gap <= supremum_bound(truth.supremum, 0, (shift, shift + scale))


@changes
def test_deviation(scale, shift):
    result, plain = (
        deviation(nearest, each, reverse, 2, 200, rng=0) for each in (changed(scale, shift), TINY)
    )
    assert plain.low > 0
    assert (result.low, result.value) == (near(plain.low, scale), near(plain.value, scale))


@changes
@pytest.mark.parametrize("n", [2, 2**53])
def test_suprema(scale, shift, n):
    table = shift + scale * np.eye(2)
    truth = 0.25 if n == 2 else (2 * np.pi * n) ** -0.5
    result = expected_supremum(table, n, 400, rng=0)
    assert result.low / scale <= truth <= result.high / scale < 1.5 * truth
    if n == 2:
        assert Fraction(scale) / 4 <= exact_supremum(table, n) == near(0.25, scale)


@pytest.mark.parametrize("rows", [3, 7, 100, 1000])
@pytest.mark.parametrize("loss_range", [(0, 0.1), (0.1, 0.3), (-0.7, 0.1), (-0.1, 0)])
def test_a_loss_at_the_end_of_its_range_is_covered_though_sums_round(rows, loss_range):
    for end in loss_range:
        problem = Population(np.zeros(rows), np.full(rows, end), lambda y, _: y, loss_range)
        result = decompose(nearest, problem, KEPT, rows, 200 // rows + 2, rng=0)
        assert result.risk.low <= end <= result.risk.high


def test_an_exact_risk_is_shifted_like_the_losses():
    def draw(n, rng):
        return rng.random(n), np.full(n, 2.0**52)

    problem = Distribution(draw, lambda h: 2.0**52 + 1, lambda y, _: y, (2**52, 2**52 + 2))
    result = decompose(nearest, problem, KEPT, 3, 5, rng=0)
    assert (result.generalization.value, result.risk.value) == (1, 2**52 + 1)


@pytest.mark.parametrize("sigma", [5e-324, 1e-300, 0.3, 1e300])
@pytest.mark.parametrize("information", [5e-324, 1e-300, 0.7, 1e10])
@pytest.mark.parametrize("n", [1, 3, 2**1000])
def test_the_information_bound_is_rounded_up(sigma, information, n):
    square = 2 * Fraction(sigma) ** 2 * Fraction(information) / n
    bound = Fraction(information_bound(information, n, sigma=sigma))
    assert square <= bound**2 <= square * Fraction(101, 100) + Fraction(1e-321) ** 2


def test_the_ends_of_the_floats():
    assert supremum_bound(0, 1, (-1e308, 1e308)) == np.inf
    assert information_bound(2, 4, (-1e308, 1e308)) == 1e308
    with pytest.raises(ValueError, match="scale them down"):
        expected_supremum([-1e308, 1e308], 2)
    with pytest.raises(ValueError, match="float holds exactly"):
        exact_supremum(2**60 + np.eye(2, dtype=np.int64), 2)
