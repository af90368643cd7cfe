"""Bounds and intervals: their formulas, and how often they hold against known truth."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from signs import all_signs

from fastgen import BitMatrix, rademacher


class Table:
    """A table behind the protocol for a class of one's own."""

    def __init__(self, table, value_range=None):
        self.n, self.table, self.value_range = len(table), table, value_range

    def supremum(self, signs):
        return (signs @ self.table).max(axis=1)


def assert_rare(misses, delta):
    assert sum(misses) <= binom.ppf(0.999, len(misses), delta)


RNG = np.random.default_rng(0)
X = RNG.normal(size=(12, 3))
BITS = RNG.random((12, 6)) < 0.3
CLASSES = {
    "bits": BITS,
    "signs": 2 * BITS - 1,
    "real": X + 50,
    "l1": rademacher.LinearBall(X, 2, 1),
    "l2": rademacher.LinearBall(X, 2),
    "kernel": rademacher.KernelBall(X @ X.T, 2),
    "stumps": rademacher.Stumps(X),
    "own": Table(X + 50, (46, 54)),
}


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("name", CLASSES)
def test_estimates_are_unbiased_and_cover(name, absolute):
    F = CLASSES[name]
    truth = rademacher.exact(F, absolute=absolute)
    results = [rademacher.estimate(F, 2, seed, delta=0.3, absolute=absolute) for seed in range(200)]
    assert all(result.rigorous for result in results)
    assert_rare([not result.low <= truth <= result.high for result in results], 0.3)
    many = rademacher.estimate(F, 20_000, 0, absolute=absolute, normalized=False)
    assert abs(many.value - 12 * truth) < 4 * many.standard_error < many.high - many.low


@pytest.mark.parametrize(
    ("F", "reaches"),
    [
        (BITS, np.full(12, 0.5)),
        (2 * BITS - 1, np.ones(12)),
        (X, np.ptp(X, axis=1) / 2),
        (CLASSES["l1"], 2 * abs(X).max(axis=1)),
        (CLASSES["l2"], 2 * np.linalg.norm(X, axis=1)),
        (CLASSES["kernel"], 2 * np.linalg.norm(X, axis=1)),
        (CLASSES["stumps"], np.ones(12)),
        (CLASSES["own"], np.full(12, 4)),
    ],
)
def test_the_radius_is_mcdiarmids(F, reaches):
    result = rademacher.estimate(F, 500, 0, delta=0.01)
    differences = np.tile(2 * reaches / (12 * 500), 500)
    radius = math.sqrt((differences**2).sum() * math.log(2 / 0.01) / 2)
    assert result.high - result.value == pytest.approx(radius)


def test_formulas():
    losses = 3 + 2 * np.random.default_rng(1).random((400, 7))
    rad = rademacher.estimate(losses, 10, 0).value

    def value(**options):
        return float(rademacher.bound(losses, (3, 5), 0.01, draws=10, rng=0, **options))

    assert value() == pytest.approx(2 * rad + 2 * math.sqrt(2.2 * math.log(100) / 400))
    assert value(two_sided=True) == pytest.approx(
        2 * rad + 2 * math.sqrt(2.2 * math.log(200) / 400)
    )
    gamma = math.log(400) / 400
    s = rad / 2 + math.sqrt(gamma / 20)
    rho = s + gamma / 2 + math.sqrt(gamma**2 / 4 + gamma * s)
    assert value(method="self-bounding") == pytest.approx(2 * (2 * rho + math.sqrt(gamma / 2)))
    noise = (2 * 3) ** 2 * (np.ptp(losses, axis=1) ** 2 / 4).mean() / 2**2 / 10
    slack = 2 * (1 + noise / 2) * math.sqrt(2 * math.log(100) / 400)
    assert value(lipschitz=3) == pytest.approx(6 * rad + slack)
    whole = rademacher.bound(BITS, (0, 1), draws="all").value
    assert whole == pytest.approx(2 * rademacher.exact(BITS) + math.sqrt(2 * math.log(20) / 12))


@pytest.mark.parametrize("method", ["core", "self-bounding"])
@pytest.mark.parametrize("draws", [1, 100])
@pytest.mark.parametrize("form", [np.asarray, lambda losses: losses + 1000.0, Table])
def test_bounds_cover_the_greatest_gap(method, draws, form):
    """Every 0/1 function on ten points, far from the origin too, where centring matters."""
    population = (all_signs(10).T + 1) / 2
    rng, misses = np.random.default_rng(0), []
    for _ in range(60):
        sample = population[rng.integers(0, 10, 100)]
        gap = abs(population.mean(axis=0) - sample.mean(axis=0)).max()
        F = form(sample)
        low = 0 if form is Table else F.min()
        options = {"method": method, "two_sided": True, "draws": draws, "rng": rng}
        found = rademacher.bound(F, (low, low + 1), 0.2, **options).value
        assert found < 1.3
        misses.append(gap > found)
    assert_rare(misses, 0.2)


def test_the_lipschitz_bound_covers_stumps_on_noise():
    rng = np.random.default_rng(0)
    for _ in range(30):
        features, labels = rng.random((300, 20)), rng.choice([-1, 1], 300)
        walks = labels[features.argsort(axis=0)].cumsum(axis=0)
        gap = abs(2 * walks - labels.sum()).max() / 600  # Every true risk is one half.
        found = rademacher.bound(
            rademacher.Stumps(features), (0, 1), lipschitz=0.5, draws=5, rng=rng
        )
        assert gap < found.value < 0.5


def test_a_class_of_ones_own_is_centred():
    own = rademacher.bound(Table(BITS + 1000.0), (1000, 1001), draws=3, rng=0)
    assert own.value == pytest.approx(rademacher.bound(BITS, (0, 1), draws=3, rng=0).value)


def test_a_constant_table_in_a_narrow_range():
    assert (
        rademacher.bound(BitMatrix(np.zeros((50, 2))), (0, 0.001), draws=1, rng=0).complexity == 0
    )


@pytest.mark.parametrize(
    ("F", "options", "message"),
    [
        (BITS, {"loss_range": (0, 0.5)}, r"loss_range \[0.0, 0.5\], got True in row"),
        (BitMatrix(2 * BITS - 1), {}, "got -1 in row 0"),
        (X, {}, "loss_range"),
        (CLASSES["stumps"], {}, "give lipschitz="),
        (CLASSES["l2"], {"loss_range": (-1, 1)}, "give lipschitz="),
        (CLASSES["own"], {}, "give lipschitz="),
        (Table(10 * X), {}, "no function within"),
        (Table(X), {"lipschitz": 1}, "needs a value_range"),
        (BITS, {"lipschitz": -1}, "lipschitz"),
        (BITS, {"method": "best"}, "method"),
        (BITS, {"delta": 1}, "delta"),
        (BITS, {"draws": 0}, "draws"),
        (np.eye(99), {"draws": "all"}, "finite number of draws"),
    ],
)
def test_what_would_make_a_bound_false_is_refused(F, options, message):
    with pytest.raises(ValueError, match=message):
        rademacher.bound(F, **{"loss_range": (0, 1), **options})


def test_without_a_range_the_interval_is_approximate():
    result = rademacher.estimate(Table(X), rng=0)
    assert not result.rigorous
    assert result.low < rademacher.exact(X) < result.high


def test_a_fitted_classifier_estimates_from_below():
    from sklearn.tree import DecisionTreeClassifier

    fitted = rademacher.FittedClassifier(DecisionTreeClassifier(max_depth=1, max_features=1), X)
    result = rademacher.estimate(fitted, 60, 0)
    assert 0 < result.low < result.value < rademacher.exact(CLASSES["stumps"])
    assert result.high == pytest.approx(1)
    for call in (rademacher.exact, lambda F: rademacher.bound(F, (0, 1), lipschitz=0.5)):
        with pytest.raises(TypeError, match="from below"):
            call(fitted)


def test_a_draw_of_one_class_scores_only_what_the_classifier_can_reach():
    """With no intercept, the two points never both get the label 1, so Rad is at most 3/4."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(fit_intercept=False)
    fitted = rademacher.FittedClassifier(model, [[1], [-1]])
    assert fitted.supremum(all_signs(2)) == [0, 2, 2, 0]
    assert 0 < rademacher.estimate(fitted, 60, 0).low <= 0.75
    assert rademacher.estimate(rademacher.FittedClassifier(model, [[1]]), 3, 0).low <= 0


def test_a_lower_estimate_without_a_range_has_no_high_end():
    own = Table(X)
    own.is_lower_estimate = True
    assert rademacher.estimate(own, rng=0).high == math.inf


def test_footers_name_what_is_assumed():
    def words(result):
        return " ".join(repr(result).split())

    ball = words(rademacher.bound(CLASSES["l2"], (0, 1), lipschitz=0.5, rng=0))
    for phrase in ("95%", "i.i.d. rows", "0.5-Lipschitz loss in [0, 1]", "0/1 loss of a real"):
        assert phrase in ball
    assert "losses in [0, 2]" in words(rademacher.bound(BITS, (0, 2), 0.01, rng=0))
    assert "true supremum, over values in [46" in words(rademacher.estimate(CLASSES["own"], rng=0))
    assert "these examples" in words(rademacher.estimate(BITS, rng=0))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_rows_of_norm_one_up_to_rounding_fit_the_range(dtype):
    rows = np.random.default_rng(0).normal(size=(500, 7)).astype(dtype)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert np.linalg.norm(rows.astype(float), axis=1).max() > 1
    found, wider = (
        rademacher.bound(rademacher.LinearBall(rows), (-end, end), rng=0).value
        for end in (1, 1.000001)
    )
    assert found == pytest.approx(wider, rel=2e-6)
    with pytest.raises(ValueError, match=r"from -1.00001\d* to"):
        rademacher.bound(rademacher.LinearBall(rows, 1.0000101), (-1, 1))


@pytest.mark.parametrize(
    "form", [lambda F: F, BitMatrix, rademacher.LinearBall, rademacher.Stumps, lambda F: F / 2]
)
def test_a_repeated_index_is_not_taken_for_independent_rows(form):
    frame = pd.DataFrame(BITS, index=np.arange(12) // 2)
    with pytest.raises(ValueError, match=r"index of F repeats.*reset_index"):
        rademacher.bound(form(frame), (0, 1), lipschitz=1)
    assert rademacher.exact(form(frame)) == rademacher.exact(form(pd.DataFrame(BITS)))
