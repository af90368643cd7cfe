"""Sub-Gaussian variables, and the inequalities of Hoeffding and McDiarmid."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastgen._util.arguments import instance, shown
from fastgen._util.broadcasting import (
    Reals,
    counts,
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


def subgaussian_radius(sigma: Reals, level: Reals) -> Reals:
    """σ·√(2·level), which a σ-sub-Gaussian deviation passes with probability exp(−level).

    It also bounds the mean of the largest of exp(level) such deviations.
    """
    return scalar_or_array(sigma * np.sqrt(2 * level))


@dataclass(frozen=True, repr=False, init=False)
class SubGaussian(Result):
    """A variable X with ln E exp(t(X − E X)) <= t²σ²/2 for every t.

    `c * X` and `X / c` scale it. `X + Y` and `X - Y` assume nothing about how the two depend on
    each other, so their σ add; `SubGaussian.sum` does better for independent terms.

    Parameters
    ----------
    sigma : array_like
        σ, the square root of the variance proxy.
    n : array_like
        How many observations X averages. Only `sample_size` reads it.

    Examples
    --------
    >>> X = SubGaussian(3)
    >>> (X + SubGaussian(4)).sigma, SubGaussian.sum([X, SubGaussian(4)], independent=True).sigma
    (7.0, 5.0)
    """

    sigma: Reals
    n: Reals

    # Makes `array * X` call __rmul__, and not build an array of objects.
    __array_ufunc__ = None

    def __init__(self, sigma: ArrayLike, *, n: ArrayLike = 1) -> None:
        self.__dict__.update(sigma=reals("sigma", sigma, 0), n=counts("n", n, 1))
        self.__post_init__()

    @property
    def variance_proxy(self) -> Reals:
        """σ²."""
        return self.sigma**2

    def tail(self, eps: ArrayLike, *, log: bool = False) -> Reals:
        """P(X − E X >= eps) is at most exp(−eps²/(2σ²)), and so is P(X − E X <= −eps)."""
        deviation = reals("eps", eps, 0)
        with np.errstate(all="ignore"):
            return probability(np.fmin(-0.5 * np.divide(deviation, self.sigma) ** 2, 0.0), log)

    def radius(self, delta: ArrayLike = 0.05) -> Reals:
        """σ·√(2 ln(1/delta)), which X − E X exceeds with probability at most `delta`."""
        return subgaussian_radius(self.sigma, -np.log(deltas(delta)))

    def interval(self, mean: ArrayLike, delta: ArrayLike = 0.05) -> Interval:
        """The two-sided interval for E X around its observed value, `mean`."""
        centre, delta = reals("mean", mean), deltas(delta)
        radius = subgaussian_radius(self.sigma, np.log(2) - np.log(delta))
        return Interval(centre - radius, centre + radius, delta)

    def sample_size(self, eps: ArrayLike, delta: ArrayLike = 0.05) -> Any:
        """How many independent observations like these bring `radius(delta)` down to `eps`.

        This is one-sided. Halve `delta` for an interval.
        """
        with np.errstate(over="ignore"):
            return sizes(self.n * np.square(self.radius(delta) / positive("eps", eps)))

    def mean(self, n: ArrayLike) -> "SubGaussian":
        """The mean of `n` independent copies."""
        copies = counts("n", n, 1)
        return SubGaussian(self.sigma / copies**0.5, n=self.n * copies)

    @staticmethod
    def sum(terms: Iterable["SubGaussian"], *, independent: bool = False) -> "SubGaussian":
        """The sum of `terms`, as one observation. σ² adds if they are independent, else σ does."""
        sigmas = (instance("each term", term, SubGaussian).sigma for term in terms)
        return SubGaussian(reduce(np.hypot if independent else np.add, sigmas, 0.0))

    def __add__(self, other: "SubGaussian | ArrayLike") -> "SubGaussian":
        if not isinstance(other, SubGaussian):
            # A constant moves the mean and leaves the deviations alone.
            return SubGaussian(self.sigma + 0 * reals("a constant term", other), n=self.n)
        # Terms that average equally many observations still shrink at that common rate.
        n = self.n if np.array_equal(self.n, other.n) else 1
        return SubGaussian(self.sigma + other.sigma, n=n)

    def __mul__(self, factor: ArrayLike) -> "SubGaussian":
        return SubGaussian(self.sigma * abs(reals("the factor", factor)), n=self.n)

    def __truediv__(self, divisor: ArrayLike) -> "SubGaussian":
        size = positive("the divisor's size", abs(reals("the divisor", divisor)))
        return SubGaussian(self.sigma / size, n=self.n)

    def __neg__(self) -> "SubGaussian":
        return self

    __radd__ = __sub__ = __rsub__ = __add__
    __rmul__ = __mul__

    def _tables(self) -> list[Table]:
        rows = [("sigma", self.sigma), ("radius at delta = 0.05", self.radius())]
        return [Table("Sub-Gaussian bound", (), rows)]


def _norm(values: Reals) -> Reals:
    """The Euclidean norm along the last axis, scaled so that no square overflows or vanishes."""
    scale = values.max(axis=-1, keepdims=True, initial=np.finfo(float).tiny)
    return scale[..., 0] * np.linalg.norm(values / scale, axis=-1)


def hoeffding(n: ArrayLike, low: ArrayLike = 0, high: ArrayLike = 1) -> SubGaussian:
    """Hoeffding's inequality for the mean of `n` independent variables in [aᵢ, bᵢ].

    The tail is exp(−2n²ε²/Σ(bᵢ − aᵢ)²) (Hoeffding, 1963, Theorem 2).

    Parameters
    ----------
    n : array_like
    low, high : float or array_like
        The common range, or one range for each variable along a last axis of length `n`. Earlier
        axes broadcast with `n`, so a last axis of length 1 holds several common ranges.

    Examples
    --------
    >>> round(hoeffding(1000).radius(0.05), 4), hoeffding(1000).sample_size(0.01, 0.05)
    (0.0387, 14979)
    >>> hoeffding(2, low=0, high=[3, 4]).sigma
    1.25
    """
    size = counts("n", n, 1)
    lows, highs = ranges(low, high)
    widths = highs - lows
    if type(widths) is float:
        return SubGaussian(widths / (2 * size**0.5), n=size)
    given = widths.shape[-1]
    if given != 1 and np.any(size != given):
        raise ValueError(f"low and high give ranges for {given} variables, but n is {shown(n)}")
    return SubGaussian(_norm(widths) / (2 * (size * given) ** 0.5), n=size)


def mcdiarmid(differences: ArrayLike) -> SubGaussian:
    """McDiarmid's inequality for a function F of independent variables.

    If changing variable i alone moves F by at most cᵢ, then F has variance proxy Σcᵢ²/4.

    Parameters
    ----------
    differences : array_like
        The cᵢ, along the last axis. `sample_size` takes them to shrink like 1/n, as a mean's do.

    Examples
    --------
    >>> round(mcdiarmid([1] * 100).radius(0.05), 2)  # the number of heads in 100 tosses
    12.24
    """
    bounds = reals("differences", differences, 0)
    if type(bounds) is float or bounds.shape[-1] == 0:
        raise ValueError(f"differences must list one for each variable, got {shown(differences)}")
    return SubGaussian(_norm(bounds) / 2, n=bounds.shape[-1])
