"""The ziggurat against the normal distribution, in its body, its layers' edges and its tail."""

import numpy as np
from scipy import special, stats

from fastgen._native import backend as backends
from fastgen.regression._numerics import normals


def test_ten_million_draws_are_normal_and_uncorrelated():
    draws = normals(np.random.default_rng(0), 10**7)
    edges = np.linspace(-4.5, 4.5, 901)
    inner = np.histogram(draws, 900, (-4.5, 4.5))[0]
    counts = np.r_[np.sum(draws < -4.5), inner, np.sum(draws > 4.5)]
    expected = len(draws) * np.diff(special.ndtr(np.r_[-np.inf, edges, np.inf]))
    assert stats.chisquare(counts, expected).pvalue > 1e-3

    tail = np.abs(draws[np.abs(draws) > 3.6])
    assert stats.kstest(special.ndtr(-tail) / special.ndtr(-3.6), "uniform").pvalue > 1e-3
    assert abs(draws @ draws / len(draws) - 1) < 4 * (2 / len(draws)) ** 0.5
    for lag in (1, 512):
        assert abs(draws[lag:] @ draws[:-lag]) < 4 * len(draws) ** 0.5


def test_every_backend_draws_the_same(backend):
    draws = normals(np.random.default_rng(0), 3, 2000)
    backends.use("portable")
    np.testing.assert_array_equal(draws, normals(np.random.default_rng(0), 3, 2000))
