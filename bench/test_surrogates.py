"""`decompose` against the same fits and predictions with nothing around them.

The bare loop is handed every training set ready made and every seed, builds its estimators by
their constructors, and computes no loss: its answer is worked out afterwards, off the clock.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import harness
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import ThreadpoolController

from fastgen import decompose, surrogates

N, PROTOTYPES = 200, 128
X, Y = load_digits(return_X_y=True)
X = np.ascontiguousarray(X)
FRAME = pd.DataFrame(X).add_prefix("pixel ")


def nearest_prototype(X, y, rng):
    prototypes = X[:PROTOTYPES]
    halves = (prototypes**2).sum(axis=1) / 2
    return lambda queries: y[(queries @ prototypes.T - halves).argmax(axis=1)]


def kernel_ridge(X, y, rng):
    def kernel(rows):
        return (rows @ X[:PROTOTYPES].T / 1024) ** 2

    K = kernel(X)
    weights = np.linalg.solve(K.T @ K + np.eye(PROTOTYPES), K.T @ np.eye(10)[y])
    return lambda queries: (kernel(queries) @ weights).argmax(axis=1)


# A function, or an estimator's class and parameters; then the number of trials. The target is for
# fits that take a millisecond or more with their predictions, as these do.
LEARNERS = {
    "nearest prototype in NumPy": (nearest_prototype, None, 100),
    "kernel ridge in NumPy": (kernel_ridge, None, 100),
    "ridge": (RidgeClassifier, {}, 50),
    "ridge on a pandas frame": (RidgeClassifier, {}, 30),
    "decision tree": (DecisionTreeClassifier, {}, 50),
    "naive Bayes": (GaussianNB, {}, 30),
    "nearest neighbour": (KNeighborsClassifier, {"n_neighbors": 1}, 30),
    "random forest": (RandomForestClassifier, {"n_estimators": 20}, 6),
}


def features(case):
    return FRAME if "pandas" in case else X


def run(learner, case, workers):
    problem, cells = surrogates.Population(features(case), Y), surrogates.KeepCells(Y)
    trials = harness.sized(LEARNERS[case][2], 2)
    return decompose(learner, problem, cells, N, trials, rng=0, workers=workers)


@cache
def fits_of(case):
    """The (X, y, parameters) of every fit that `decompose` makes, in order."""
    kind, parameters, _ = LEARNERS[case]
    fits = []
    if parameters is None:
        run(lambda X, y, rng: fits.append((X, y, None)) or kind(X, y, rng), case, 1)
        return fits
    fit = kind.fit

    def recorded(self, X, y):
        seed = {"random_state": self.random_state} if hasattr(self, "random_state") else {}
        fits.append((X, y, parameters | seed))
        return fit(self, X, y)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kind, "fit", recorded)
        run(kind(**parameters), case, 1)
    return fits


@pytest.mark.parametrize("contender", ["fastgen", "bare fits and predictions"])
@pytest.mark.parametrize("case", LEARNERS)
def test_decompose(race, case, contender):
    kind, parameters, _ = LEARNERS[case]
    fits, queries = fits_of(case), features(case)
    libraries = ThreadpoolController()

    def ours():
        return run(kind if parameters is None else kind(**parameters), case, harness.THREADS)

    def our_risks(result):
        return np.stack([result.per_trial.risk, result.per_trial.surrogate_risk], axis=1).ravel()

    def fit_and_predict(batch):
        with libraries.limit(limits=1):
            if parameters is None:
                return [kind(X, y, None)(queries) for X, y, _ in batch]
            return [kind(**given).fit(X, y).predict(queries) for X, y, given in batch]

    def bare():
        if harness.THREADS == 1:
            return fit_and_predict(fits)
        size = -(-len(fits) // harness.THREADS)
        batches = [fits[start : start + size] for start in range(0, len(fits), size)]
        with libraries.limit(limits=1), ThreadPoolExecutor(harness.THREADS) as pool:
            return [each for part in pool.map(fit_and_predict, batches) for each in part]

    def bare_risks(predictions):
        return np.mean(np.array(predictions) != Y, axis=1)

    call, answer = (ours, our_risks) if contender == "fastgen" else (bare, bare_risks)
    race("decompose", case, contender, call, target=1 / 1.1, answer=answer)
