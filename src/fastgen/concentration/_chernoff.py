"""Chernoff's bound, from a log moment generating function."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastgen._util.arguments import real, shown
from fastgen._util.broadcasting import (
    Reals,
    counts,
    deltas,
    probability,
    reals,
    scalar_or_array,
    sizes,
)
from fastgen._util.display import Result, Table

_GRID = [0.0] + [4.0**power for power in range(-64, 65)]
# Added to the caller's values, so that the search cannot profit from their rounding errors.
_NOISE = 1e-15
_GOLDEN = (math.sqrt(5) - 1) / 2


def _golden_minimum(function: Callable[[float], float], low: float, high: float) -> float:
    """The least value of a quasi-convex function, which may be infinite toward `high`."""
    left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
    at_left, at_right = function(left), function(right)
    for _ in range(60):
        if at_left <= at_right:
            high, right, at_right = right, left, at_left
            left = high - _GOLDEN * (high - low)
            at_left = function(left)
        else:
            low, left, at_left = left, right, at_right
            right = low + _GOLDEN * (high - low)
            at_right = function(right)
    return min(at_left, at_right)


@dataclass(frozen=True, repr=False)
class Chernoff(Result):
    """The upper tail of the mean of `n` independent copies of X. Made by `chernoff`."""

    log_mgf: Callable[[float], float]
    n: Reals
    t_max: float

    def tail(self, eps: ArrayLike, *, log: bool = False) -> Reals:
        """P(mean >= eps) is at most the least exp(n(ψ(t) − t·eps)) over t >= 0."""
        return probability(-self.n * self._rate(eps), log)

    def radius(self, delta: ArrayLike = 0.05) -> Reals:
        """The least (ψ(t) + ln(1/delta)/n)/t, which the mean exceeds with probability <= delta."""
        rates = -np.log(deltas(delta)) / self.n
        return self._minimum(lambda t, psi, rate: (psi + rate) / t, rates)

    def sample_size(self, eps: ArrayLike, delta: ArrayLike = 0.05) -> Any:
        """The least n at which `tail(eps)` is at most `delta`."""
        with np.errstate(divide="ignore"):
            return sizes(-np.log(deltas(delta)) / self._rate(eps))

    def _rate(self, eps: ArrayLike) -> Reals:
        exponent = self._minimum(lambda t, psi, eps: psi - t * eps, reals("eps", eps))
        return np.abs(np.minimum(exponent, 0.0))

    def _psi(self, t: float, earlier: tuple[float, float]) -> float:
        """ψ(t), or infinity outside its domain. `earlier` is a point (t, ψ) to the left."""
        if t >= self.t_max:
            return math.inf
        try:
            with np.errstate(all="ignore"):
                value = float(self.log_mgf(t))
        except (ArithmeticError, ValueError):
            return math.inf
        if not math.isfinite(value):
            return math.inf
        # ψ(t)/t never falls. A formula that does has been carried past a pole.
        if earlier[0] and value < t / earlier[0] * (earlier[1] - 1e-6 * (1 + abs(earlier[1]))):
            return math.inf
        return value + _NOISE * (1 + abs(value))

    @cached_property
    def _points(self) -> list[tuple[float, float]]:
        """(t, ψ(t)) on the grid, as far as the domain goes."""
        points = [(0.0, 0.0)]
        for t in _GRID[1:]:
            if (psi := self._psi(t, points[-1])) == math.inf:
                break
            points.append((t, psi))
        if len(points) == 1:
            raise ValueError("log_mgf must be finite at some t > 0")
        return points

    def _minimum(self, objective: Callable[[float, float, float], float], given: Reals) -> Reals:
        points = self._points

        def least(parameter: float) -> float:
            def at(t: float) -> float:
                earlier = points[bisect.bisect_left(points, (t,)) - 1]
                return objective(t, self._psi(t, earlier), parameter)

            value, t = min((objective(t, psi, parameter), t) for t, psi in points[1:])
            return min(value, _golden_minimum(at, t / 4, min(4 * t, self.t_max)))

        values = [least(parameter) for parameter in np.ravel(given).tolist()]
        return scalar_or_array(np.reshape(values, np.shape(given)))

    def _tables(self) -> list[Table]:
        rows = [("n", self.n), ("radius at delta = 0.05", self.radius())]
        return [Table("Chernoff bound", (), rows)]


def chernoff(
    log_mgf: Callable[[float], float], n: ArrayLike = 1, *, t_max: float = math.inf
) -> Chernoff:
    """Chernoff's bound on the mean of `n` independent copies of X.

    Every t gives a true bound, so an inexact search can only make the result cautious.

    Parameters
    ----------
    log_mgf : callable
        ψ(t) = ln E exp(tX), or a convex upper bound on it with ψ(0) = 0, for a float t > 0.
        Centre X to bound its deviation. Outside its domain it may return inf or NaN.
    n : array_like
    t_max : float
        Where the domain ends, if `log_mgf` does not show it.

    Examples
    --------
    >>> round(chernoff(lambda t: t * t / 2).tail(3), 6)  # a standard normal: exp(-9/2)
    0.011109
    """
    if not callable(log_mgf):
        raise TypeError(f"log_mgf must be a function of t, got {shown(log_mgf)}")
    with np.errstate(all="ignore"):
        try:
            at_zero = float(log_mgf(0.0))
        except ZeroDivisionError:
            at_zero = 0.0  # A formula such as ln(sinh(t)/t) has only a limit there.
    if abs(at_zero) > 1e-9:
        raise ValueError(f"log_mgf(0) must be 0, got {at_zero}; is the logarithm missing?")
    limit = t_max if t_max == math.inf else real("t_max", t_max, 0)
    return Chernoff(log_mgf, counts("n", n, 1), limit)
