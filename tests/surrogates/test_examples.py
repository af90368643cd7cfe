"""The worked examples against what is known about them."""

import itertools

import numpy as np
import pytest
from scipy.stats import norm
from surrogate_cases import covers, example

from fastgen import hypercube, surrogates


def test_digits_run_from_one_tautology_to_the_other():
    results = example("digits")["run"](trials=100)
    coarsest, *between, finest = results
    assert finest.train_risk.value == 0
    assert covers(coarsest.surrogate_gap, 0)
    assert not finest.per_trial.train_gap.any()
    np.testing.assert_array_equal(finest.per_trial.surrogate_gap, finest.per_trial.generalization)
    assert all(covers(result.risk_gap, 0) for result in results)
    gaps = [result.surrogate_gap.value for result in (*between, finest)]
    assert gaps == sorted(gaps)
    assert min(between[-2].train_gap.value, between[-2].surrogate_gap.value) > 0.1


def test_the_linear_classifier_defeats_uniform_convergence():
    script = example("linear")
    bound, negate, aim = (script[name] for name in ("lower_bound", "negate_noise", "aim_at_two"))
    learner = bound(negate, trials=30)
    assert learner.value > 1 - 1e-9
    assert learner.low > 0.75
    # A margin of 4 - 32ρ, or of 4 - 32ρ·√5 at the two points aimed at, with noise of about 0.5.
    assert covers(bound(negate, 1 / 8, 30).gap, -0.5)
    assert bound(negate, 1 / 16, 30).value < 0.01
    assert covers(bound(aim, 1 / 16, 30).gap, -0.2 * norm.cdf((2 * 5**0.5 - 4) / 0.5))


def test_the_linear_examples_risk_and_mirror_are_what_they_claim():
    script, rng = example("linear"), np.random.default_rng(0)
    X, y = script["draw"](10, rng)
    before = y[:, None] * X[:, 1:]
    after = y[:, None] * script["aim_at_two"](X, y, rng)[0][:, 1:]
    np.testing.assert_allclose(
        after[:, :50].T @ after[:, :50], before[:, :50].T @ before[:, :50], atol=1e-15
    )
    np.testing.assert_allclose(after.sum(axis=0), -(5**0.5) * before[:2].sum(axis=0), atol=1e-12)
    h = script["SumOfExamples"]().fit(X, y)
    h.weights[0] /= 12  # A weak signal, so that a small test set sees errors.
    X, y = script["draw"](300, rng)
    assert script["risk"](h) == pytest.approx(np.mean(h.predict(X) != y), abs=0.08)


def test_the_hypercube_agrees_with_its_closed_form():
    ks = [1, 3, 6]
    for k, result in zip(ks, example("hypercube")["run"](3, 12, ks), strict=True):
        truth = hypercube.expected_risks(3, 12, k)
        assert covers(result.train_gap, truth.train)
        assert covers(result.surrogate_gap, truth.population - truth.train)
        assert covers(result.generalization, truth.population)


@pytest.mark.filterwarnings("ignore:Most cells")
@pytest.mark.parametrize("k", range(5))
def test_the_enumerated_hypercube_equals_its_closed_form(k):
    script = example("hypercube")
    problem, cells = script["whole_cube"](2), script["same_suffix"](2, k)
    result = surrogates.exact(hypercube.Interpolator, problem, cells, 2)
    truth = hypercube.expected_risks(2, 2, k, exact=True)
    assert (result.train_gap, result.surrogate_risk) == (truth.train, truth.population)
    samples = itertools.product(np.arange(16, dtype=np.uint64), repeat=2)
    suprema = [
        hypercube.sup_deviation(hypercube.Sample.from_words(np.array(S), 2), k) for S in samples
    ]
    assert result.supremum == pytest.approx(np.mean(suprema), abs=1e-13)
