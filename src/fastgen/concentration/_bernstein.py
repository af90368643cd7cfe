"""The empirical Bernstein bound."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastgen._native.special import bernstein_radius
from fastgen._util.broadcasting import (
    Reals,
    deltas,
    positive,
    probability,
    ranges,
    reals,
    scalar_or_array,
    sizes,
)
from fastgen._util.display import Result, Table
from fastgen.concentration._interval import Interval


@dataclass(frozen=True, repr=False)
class EmpiricalBernstein(Result):
    """A bound on the mean of `n` values in [low, high]. Made by `empirical_bernstein`."""

    mean: Reals
    variance: Reals
    n: int
    low: Reals
    high: Reals

    def radius(self, delta: ArrayLike = 0.05) -> Reals:
        """√(2V·L/n) + 7(high − low)·L/(3(n − 1)), with L = ln(2/delta). One-sided."""
        return self._radius(np.log(2) - np.log(deltas(delta)))

    def tail(self, eps: ArrayLike, *, log: bool = False) -> Reals:
        """The delta whose radius is `eps`.

        The radius depends on the sample, so this is a p-value for a true mean `eps` away.
        """
        if self.n == 1:
            return probability(0 * (reals("eps", eps, 0) + self.mean), log)
        share = reals("eps", eps, 0) / self._width
        linear, quadratic = (2 * self._unit_variance / self.n) ** 0.5, 7 / (3 * (self.n - 1))
        with np.errstate(invalid="ignore", over="ignore"):
            root = 2 * share / (linear + np.sqrt(linear**2 + 4 * quadratic * share))
        return probability(np.log(2) - np.fmax(root, 0) ** 2, log)

    def interval(self, delta: ArrayLike = 0.05) -> Interval:
        """The two-sided interval, within the range. Its sides share one bound on the variance."""
        delta = deltas(delta)
        radius = self._radius(np.log(3) - np.log(delta))
        low = scalar_or_array(np.maximum(self.mean - radius, self.low))
        return Interval(low, scalar_or_array(np.minimum(self.mean + radius, self.high)), delta)

    def sample_size(self, eps: ArrayLike, delta: ArrayLike = 0.05) -> Any:
        """The n that brings `radius(delta)` down to `eps`, if the variance stays as it is."""
        share, level = positive("eps", eps) / self._width, np.log(2) - np.log(deltas(delta))
        linear = np.sqrt(2 * self._unit_variance * level)
        # With n − 1 for n the radius is a quadratic in √(n − 1), whose root is at most 1 too large.
        with np.errstate(over="ignore"):
            root = (linear + np.sqrt(linear**2 + 28 * level * share / 3)) / (2 * share)
            n = np.maximum(np.ceil(root**2), 2)
        return sizes(n + (bernstein_radius(self._unit_variance, n, level) > share))

    @property
    def _width(self) -> Reals:
        return self.high - self.low

    @property
    def _unit_variance(self) -> Reals:
        return self.variance / self._width / self._width

    def _radius(self, level: Reals) -> Reals:
        return scalar_or_array(self._width * bernstein_radius(self._unit_variance, self.n, level))

    def _tables(self) -> list[Table]:
        return [Table("Empirical Bernstein bound", (), list(vars(self).items()))]


def empirical_bernstein(
    values: ArrayLike, low: ArrayLike = 0, high: ArrayLike = 1
) -> EmpiricalBernstein:
    """Bound the mean of i.i.d. `values` in [low, high] by their own variance.

    This is Theorem 4 of Maurer and Pontil (2009). It beats Hoeffding's bound when the values spread
    over a small part of their range.

    Parameters
    ----------
    values : array_like
        Observations along the first axis; each column gets its own bound.
    low, high : array_like
        A range known before seeing the values.

    Examples
    --------
    >>> low, high = empirical_bernstein([0.4, 0.5] * 500).interval(0.05)
    >>> round(low, 3), round(high, 3)
    (0.436, 0.464)
    """
    lows, highs = ranges(low, high)
    positive("high - low", highs - lows)
    sample = reals("values", values)
    if type(sample) is float or len(sample) == 0:
        raise ValueError("values must hold at least one observation along their first axis")
    least, greatest = sample.min(axis=0), sample.max(axis=0)
    if np.any((least < lows) | (greatest > highs)):
        span = f"[{least.min()}, {greatest.max()}]"
        raise ValueError(f"values must lie in [low, high] = [{lows}, {highs}], but span {span}")
    n = len(sample)
    mean, variance = sample.mean(axis=0), sample.var(axis=0, ddof=min(n - 1, 1))
    return EmpiricalBernstein(scalar_or_array(mean), scalar_or_array(variance), n, lows, highs)
