"""The worked examples against what is known about them."""

import itertools

import numpy as np
import pytest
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
    problem, learner = script["cube"](2)
    result = surrogates.exact(learner, problem, script["redraw_first"](2, k), 2)
    truth = hypercube.expected_risks(2, 2, k, exact=True)
    assert (result.train_gap, result.surrogate_risk) == (truth.train, truth.population)
    samples = itertools.product(np.arange(16, dtype=np.uint64), repeat=2)
    suprema = [
        hypercube.sup_deviation(hypercube.Sample.from_words(np.array(S), 2), k) for S in samples
    ]
    assert result.supremum == pytest.approx(np.mean(suprema), abs=1e-13)
