"""Learning problems: where samples come from, and how a predictor's risks are found."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from fastgen._util.arguments import real, shown, whole
from fastgen._util.containers import index_of
from fastgen._util.estimators import predict
from fastgen.surrogates._data import Data, Labels, Rows, as_data, protected, take
from fastgen.surrogates._losses import Loss, LossLike


def function(name: str, value: Any, form: str) -> Any:
    """`value`, if it can be called."""
    if not callable(value):
        raise TypeError(f"{name} must be a function {form}, got {shown(value)}")
    return value


def pick(sizes: int | Rows, count: int, rng: np.random.Generator) -> Rows:
    """`count` uniform positions, each below its size."""
    # A double below 1 times a size below 2**53 never rounds up to the size.
    return (rng.random(count) * sizes).astype(np.intp)


def _position(rng: Any) -> tuple[Any, int]:
    """Changes with any use of `rng`."""
    return rng.bit_generator.state, rng.bit_generator.seed_seq.n_children_spawned


class Population:
    """A data set taken as the whole distribution D, so that L_D is an exact mean over its rows.

    A sample is n rows drawn independently, with replacement. It overlaps the rows on which L_D is
    measured, which flatters a learner that memorises: see `coverage`.

    Parameters
    ----------
    X : array, list, sparse matrix, or pandas or polars frame
        Copied. The learner gets rows in the same form, with column names, types and index.
    y : array_like
        Numbers or text, one label or one row of labels for each row of `X`.
    loss : {"zero_one", "squared"} or callable
        A callable takes the arrays (y, predictions) and returns each row's loss. With several
        outputs, zero-one counts a row with any mistake, and squared adds up the outputs.
    loss_range : (float, float), optional
        Where every loss lies; a loss outside is an error. Zero-one needs none. Without a range,
        intervals are approximate.

    Examples
    --------
    >>> from fastgen.surrogates import Population
    >>> Population([[0], [1], [2], [3]], ["no", "no", "yes", "yes"]).coverage(2)
    0.4375
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        loss: LossLike = "zero_one",
        loss_range: tuple[float, float] | None = None,
    ) -> None:
        self._loss = Loss(loss, loss_range)
        self._X, self._y = as_data("Population", (X, y))
        self._loss.check_labels("y", self._y)
        self._function = loss if callable(loss) else None
        self._index = index_of(y) if index_of(X) is None else index_of(X)

    def __len__(self) -> int:
        return len(self._y)

    def __repr__(self) -> str:
        return f"Population({len(self):,} rows, {self._loss.name} loss)"

    def coverage(self, n: int) -> float:
        """The expected share of the N rows that a sample of `n` holds: 1 − (1 − 1/N)ⁿ."""
        n = whole("n", n, 1)
        return -math.expm1(n * math.log1p(-1 / len(self))) if len(self) > 1 else 1.0

    def _take(self, rows: Rows) -> Data:
        return take(self._X, rows), self._y.take(rows, 0)

    def _sample(self, n: int, rng: np.random.Generator) -> "PopulationSample":
        return PopulationSample(self, pick(len(self._y), n, rng))

    def _predict(self, predictor: Any) -> Any:
        return predict(predictor, protected(self._X))

    def _row_bytes(self) -> int:
        """Roughly the size of a row."""
        stored = getattr(self._X, "nnz", None) or math.prod(getattr(self._X, "shape", [len(self)]))
        return 8 + 8 * int(stored) // len(self)


class Distribution:
    """A distribution D given by a sampler.

    Parameters
    ----------
    draw : callable
        ``draw(n, rng)`` returns (X, y): n independent examples, in any form that `Population`
        takes. All its randomness must come from `rng`.
    risk : callable, optional
        ``risk(predictor)`` returns the exact L_D of what the learner returned, or of the fitted
        estimator. Without it, each trial scores its predictors on a fresh test set. That leaves
        the terms unbiased and the trials independent, so the intervals stay rigorous.
    loss, loss_range
        As for `Population`.
    test_size : int
        The size of each fresh test set.

    Examples
    --------
    >>> from fastgen.surrogates import Distribution
    >>> def draw(n, rng):
    ...     X = rng.normal(size=(n, 2))
    ...     return X, X[:, 0] > 0
    >>> Distribution(draw, test_size=500)
    Distribution(fresh test sets of 500, zero_one loss)
    """

    def __init__(
        self,
        draw: Callable[[int, np.random.Generator], tuple[Any, Any]],
        risk: Callable[[Any], float] | None = None,
        loss: LossLike = "zero_one",
        loss_range: tuple[float, float] | None = None,
        *,
        test_size: int = 1000,
    ) -> None:
        self._function = function("draw", draw, "(n, rng) -> (X, y)")
        self._risk = None if risk is None else function("risk", risk, "(predictor) -> L_D")
        self._loss = Loss(loss, loss_range)
        self._test_size = whole("test_size", test_size, 1)

    def __repr__(self) -> str:
        risk = f"fresh test sets of {self._test_size:,}" if self._risk is None else "exact risk"
        return f"Distribution({risk}, {self._loss.name} loss)"

    def _draw(self, n: int, rng: np.random.Generator) -> Data:
        before = _position(rng)
        X, y = as_data("draw", self._function(n, rng), n)
        # A fixed seed, or a generator copied to each worker, would repeat samples across trials.
        if _position(rng) == before and (y != y[0]).any():
            raise ValueError(
                "draw must take its randomness from the rng it is given; where a seed is needed, "
                "pass rng.integers(2**32)"
            )
        self._loss.check_labels("draw's y", y)
        return X, y

    def _sample(self, n: int, rng: np.random.Generator) -> "DistributionSample":
        train = self._draw(n, rng)
        test = self._draw(self._test_size, rng) if self._risk is None else None
        return DistributionSample(self, train, test)


class PopulationSample:
    """A sample S, as positions in a population."""

    def __init__(self, problem: Population, rows: Rows) -> None:
        self.problem, self.rows, self.n = problem, rows, len(rows)

    def data(self) -> Data:
        """A copy of S, which the receiver may change."""
        return self.problem._take(self.rows)

    def risks(self, predictor: Any) -> tuple[float, float]:
        """L_D and L_S. The losses on S are among those on the population."""
        loss, y, predictions = self.problem._loss, self.problem._y, self.problem._predict(predictor)
        losses = loss(y, loss.read(y, predictions))
        return loss.mean(losses), loss.mean(losses.take(self.rows))


class DistributionSample:
    """A sample S, with the trial's test set if the risk is not known exactly."""

    def __init__(self, problem: Distribution, train: Data, test: Data | None) -> None:
        self.problem, self._train, self._test, self.n = problem, train, test, len(train[1])

    def data(self) -> Data:
        """A copy of S, which the receiver may change."""
        X, y = self._train
        return X.copy() if type(X) is np.ndarray else protected(X), y.copy()

    def risks(self, predictor: Any) -> tuple[float, float]:
        """L_D and L_S."""
        if self._test is not None:
            risk = self._mean_loss(predictor, *self._test)
        else:
            exact: Any = self.problem._risk
            risk = real("the result of `risk`", exact(predictor), *self.problem._loss.range or ())
        return risk, self._mean_loss(predictor, *self._train)

    def _mean_loss(self, predictor: Any, X: Any, y: Labels) -> float:
        loss = self.problem._loss
        return loss.mean(loss(y, loss.read(y, predict(predictor, protected(X)))))


Problem: TypeAlias = Population | Distribution
Sample: TypeAlias = PopulationSample | DistributionSample
