"""Simulated regression against a NumPy loop over Gram matrices, and suprema against LAPACK.

The loop draws from NumPy's quickest generator into one buffer, and factors each XXᵀ once for both
fits. Contenders draw different samples, so their answers are the mean terms, which must agree
within sampling error.

Times are compared for one trial. fastgen runs more of them, as equal numbers would take the loop
minutes, or time only fastgen's start.
"""

import numpy as np
import pytest
from harness import THREADS, sized
from scipy.linalg import cho_factor, cho_solve, eigh
from scipy.optimize import brentq

from fastgen import regression

N, P = sized(100, 40), sized(10_000, 400)
SIGNAL = 5**-0.5 * (np.arange(P) < 5)
MODELS = {
    "spikes and a flat tail": (regression.Model([1, 10 / P], [1, 0], 1, [5, P - 5]), 5000),
    "blocks": (
        regression.Model([1, 20 / P, 10 / P, 5 / P], [1, 0, 0, 0], 1, [5, P / 4, P / 4, P / 2 - 5]),
        20,
    ),
    "power law": (regression.Model(1 / np.arange(1, P + 1), SIGNAL), 1),
}


def gram_loop(model, trials):
    rng = np.random.Generator(np.random.SFC64(0))
    scales = np.sqrt(np.repeat(model.variances, model.multiplicities.astype(int)))
    X, values = np.empty((N, P)), np.empty((3, trials))
    for trial in range(trials):
        rng.standard_normal(out=X)
        X *= scales
        z = rng.standard_normal(N)
        factor = cho_factor(X @ X.T, overwrite_a=True, check_finite=False)
        labels = np.c_[X[:, :5] @ SIGNAL[:5], z]
        missed, e = cho_solve(factor, labels, check_finite=False).T @ X
        missed, e = scales * (missed - SIGNAL), scales * e
        bias, cross, spread, train = missed @ missed, 2 * missed @ e, e @ e, z @ z / N
        risk = 1 + bias + cross + spread
        values[:, trial] = risk, train, risk - 2 * cross - 4 * train
    return values


@pytest.mark.parametrize("name", ["fastgen", "NumPy Gram loop"])
@pytest.mark.parametrize("case", MODELS)
def test_simulation(race, case, name):
    model, target = MODELS[case]
    trials = sized(30, 100) * (target if name == "fastgen" else 1)
    if name == "fastgen":

        def run():
            result = regression.simulate(model, N, trials, rng=0, workers=THREADS)
            return [result.risk, result.train_gap, result.flipped_gap]
    else:

        def run():
            return gram_loop(model, trials)

    label = f"{case}, n={N}, p={P:,}"
    answer = lambda values: np.mean(values, axis=1)  # noqa: E731
    race("Regression", label, name, run, target=target, answer=answer, rtol=0.15, work=trials)


def by_eigendecomposition(S):
    """The usual method: diagonalise the p × p matrix, and solve the secular equation."""
    A = np.diag(S.variances) - S.X.T @ S.X / S.n
    d, vectors = eigh(A, driver="evd", check_finite=False)
    centre, radius = -S.beta / 2, np.linalg.norm(S.beta) / 2
    g = (A @ centre + S.X.T @ S.z / S.n) @ vectors
    gaps = []
    for sign in (-1, 1):
        below = np.max(sign * d) - sign * d
        excess = lambda t: 1 / np.linalg.norm(g / (t + below)) - 1 / radius  # noqa: B023, E731
        shift = brentq(excess, 1e-14, np.linalg.norm(g) / radius)
        weights = S.beta / 2 + vectors @ (sign * g / (shift + below))
        gaps.append(S.risk(weights) - S.empirical_risk(weights))
    return gaps


@pytest.mark.parametrize("name", ["fastgen", "LAPACK eigh"])
def test_supremum(race, name):
    n, p = sized(50, 10), sized(2000, 300)
    S = regression.Model(1 / np.arange(1, p + 1), SIGNAL[:p]).draw(n, rng=0)

    def ours():
        found = regression.deviation(S)
        return found.low, found.high

    run = ours if name == "fastgen" else lambda: by_eigendecomposition(S)
    race("Regression supremum", f"power law, n={n}, p={p:,}", name, run, target=2, rtol=1e-8)
