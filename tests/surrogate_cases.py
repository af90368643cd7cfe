"""Learners and problems that the surrogate tests share, importable by worker processes."""

import runpy
from pathlib import Path

import numpy as np

from fastgen import surrogates

TINY_X = np.array([0.0, 1.0, 3.0, 7.0])
TINY_Y = np.array([0, 1, 1, 0])
TINY = surrogates.Population(TINY_X, TINY_Y)


def example(name):
    """The names that a script of examples/ defines."""
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"surrogates_{name}.py"))


def nearest(X, y, rng):
    return lambda queries: y[np.abs(queries[:, None] - X).argmin(axis=1)]


def reverse(X, y, rng):
    """A mirror of TINY, whose labels read the same backwards."""
    return TINY_X[::-1][np.searchsorted(TINY_X, X)], y


def least_squares(X, y, rng):
    weights = np.linalg.lstsq(X, y)[0] + 1e-3 * rng.normal()
    return lambda queries: queries @ weights


def blobs(rows=120, columns=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, (X[:, 0] + rng.normal(size=rows) > 0).astype(int)


def draw_linear(n, rng):
    X = rng.normal(size=(n, 120))
    return X, X[:, 0] + rng.normal(size=n)


def covers(estimate, truth, errors=4):
    """Whether the interval holds the truth, and the mean is near it."""
    near = abs(estimate.value - truth) <= errors * estimate.standard_error + 1e-12
    return near and estimate.low <= truth <= estimate.high


class AwkwardError(Exception):
    """Pickles, but cannot be unpickled."""

    def __init__(self, what, why):
        super().__init__(f"{what} {why}")


def fails_sometimes(X, y, rng):
    if rng.random() < 0.1:
        raise ZeroDivisionError("the learner broke")
    return nearest(X, y, rng)


def fails_awkwardly(X, y, rng):
    raise AwkwardError("quite", "broken")


def wrong_unless_one_thread(X, y, rng):
    from threadpoolctl import threadpool_info

    most = max(library["num_threads"] for library in threadpool_info())
    return lambda queries: np.full(len(queries), most)
