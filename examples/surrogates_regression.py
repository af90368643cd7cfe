"""Minimum-norm linear regression, its noise-free surrogate, and double descent.

The label is a linear function of 100 standard Gaussian features, each weaker than the last, plus
noise. The learner sees the first p, so to it the others are more noise. `decompose` treats it as
any learner and fits it again and again. `regression.simulate` draws the same three terms without
fitting, and the two agree.
"""

import numpy as np

from fastgen import decompose, plot, regression, surrogates

N = 20
WEIGHTS = 1 / np.arange(1, 101) ** 0.6


class MinimumNorm:
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X, y)[0]
        return self

    def predict(self, X):
        return X @ self.coef_


def first_features(p):
    """The problem as a learner of p features meets it."""
    noise = np.sqrt(0.25 + np.sum(WEIGHTS[p:] ** 2))
    return regression.Model(np.ones(p), WEIGHTS[:p], noise)


def by_fitting(model, trials):
    def draw(n, rng):
        S = model.draw(n, rng)
        return S.X, S.y

    def risk(fitted):
        return model.noise**2 + model.variances @ (fitted.coef_ - model.beta) ** 2

    problem = surrogates.Distribution(draw, risk, loss="squared")
    noise_free = surrogates.Refit(lambda X, y, rng: (X, X @ model.beta), name="noise removed")
    return decompose(MinimumNorm(), problem, noise_free, N, trials, rng=0)


if __name__ == "__main__":
    model = first_features(60)
    print(by_fitting(model, trials=300), end="\n\n")
    print(regression.simulate(model, N, trials=100_000, rng=0))

    ax = plot.double_descent(N, range(1, 101), first_features, rng=0)
    ax.figure.savefig("double_descent.png", dpi=150)
