"""A linear classifier that generalizes while uniform convergence fails, and its surrogate.

The model follows Nagarajan and Kolter (arXiv 1902.04742). A label y is ±1. The first feature is the
signal 2y/√n, and the others are noise, N(0, 32/D) in each of D coordinates. The learner's weights
are Σ y_i·x_i. Any point gets a margin of 4 from the signal, and a training point gets about 32 more
from its own noise. Training on the negated noise makes that −32, so every point of S is wrong.

A surrogate that keeps a share ρ of the noise coordinates leaves a margin of 4 − 32ρ, and at
ρ = 1/16 that mirror finds nothing. A mirror that aims at a few points still finds a gap: a small
lower bound proves nothing.
"""

import numpy as np
from scipy.special import ndtr

from fastgen import decompose, surrogates

N, D = 10, 40_000
SIGNAL, NOISE = 2 / np.sqrt(N), np.sqrt(32 / D)


class SumOfExamples:
    def fit(self, X, y):
        self.weights = y @ X
        return self

    def predict(self, X):
        return np.where(X @ self.weights > 0, 1, -1)


def draw(n, rng):
    y = rng.choice([-1, 1], n)
    X = rng.normal(scale=NOISE, size=(n, 1 + D))
    X[:, 0] = SIGNAL * y
    return X, y


def risk(h):
    return ndtr(-SIGNAL * h.weights[0] / (NOISE * np.linalg.norm(h.weights[1:])))


def negate_noise(X, y, rng):
    X[:, 1:] *= -1
    return X, y


def aim_at_two(X, y, rng):
    """Reflect the vectors y_i·noise_i so that their sum opposes the first two. S keeps its law."""
    target = np.where(np.arange(N) < 2, -np.sqrt(N / 2), 0)
    normal = (1 - target) / np.linalg.norm(1 - target) * y
    X[:, 1:] -= 2 * np.outer(normal, normal @ X[:, 1:])
    return X, y


def keep_noise(share):
    def redraw(X, y, rng):
        redrawn = X[:, 1 + round(share * D) :]
        redrawn[:] = rng.normal(scale=NOISE, size=redrawn.shape)
        return X, y

    return surrogates.Conditional(redraw, name=f"keep {share:g} of the noise")


PROBLEM = surrogates.Distribution(draw, risk)


def lower_bound(mirror, share=None, trials=100):
    surrogate = None if share is None else keep_noise(share)
    return surrogates.deviation(SumOfExamples(), PROBLEM, mirror, N, trials, surrogate, rng=0)


if __name__ == "__main__":
    print(decompose(SumOfExamples(), PROBLEM, keep_noise(1 / 16), N, rng=0), end="\n\n")
    print(lower_bound(negate_noise), end="\n\n")
    for mirror, share in [(negate_noise, 1 / 8), (negate_noise, 1 / 16), (aim_at_two, 1 / 16)]:
        bound = lower_bound(mirror, share)
        print(f"keep {share:g} of the noise, {mirror.__name__}: at least {bound.low:.2f}")
