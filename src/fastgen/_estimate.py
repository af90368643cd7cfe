"""The mean of independent trials, with an interval."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastgen._native.special import mean_margins, moments
from fastgen._util.arguments import failure_probability
from fastgen._util.display import Result, Table, outward

# Trials are computed in floats, so one may pass an end that it attains by this share of its size.
_ROUNDING = 1e-9


@dataclass(frozen=True, repr=False)
class Estimate(Result):
    """A mean of `count` independent trials.

    Attributes
    ----------
    value, standard_error : float
        The mean and its estimated standard deviation, which is infinite after one trial.
    low, high : float
        An interval that misses the true mean with probability at most `delta`.
    rigorous : bool
        Whether that is a theorem. If not, the interval is Student's, and approximate.
    """

    value: float
    standard_error: float
    low: float
    high: float
    delta: float
    count: int
    rigorous: bool

    def __float__(self) -> float:
        return self.value

    def _tables(self) -> list[Table]:
        kind = "rigorous" if self.rigorous else "approximate"
        header = ("value", "standard error", "low", "high")
        row = (self.value, self.standard_error, *outward(self.low, self.high))
        note = f"The interval is {kind}, at delta = {self.delta:g}."
        return [Table(f"Estimate from {self.count:,} trials", header, [row], note)]


def estimate_mean(values: ArrayLike, bounds: tuple[float, float] | None, delta: float) -> Estimate:
    """Estimate the mean of i.i.d. `values`: rigorously if they are known to lie in `bounds`.

    The rigorous interval is the intersection of the relative-entropy interval and the empirical
    Bernstein interval. Both follow from the same three events (docs/proofs.md).
    """
    delta = failure_probability(delta)
    trials = np.ascontiguousarray(values, dtype=np.float64).ravel()
    n = trials.size
    if n == 0:
        raise ValueError("a mean needs at least one trial")
    mean, squares, least, greatest = moments(trials)
    if not math.isfinite(mean + squares):
        raise ValueError("the trials must be finite, and small enough to square")
    error = math.sqrt(squares / (n - 1) / n) if n > 1 else math.inf
    if bounds is None:
        from scipy.special import stdtrit

        radius = -float(stdtrit(n - 1, delta / 2)) * error if n > 1 else math.inf
        return Estimate(mean, error, mean - radius, mean + radius, delta, n, False)

    low, high = float(bounds[0]), float(bounds[1])
    slack = _ROUNDING * max(abs(low), abs(high))
    if not low - slack <= least <= greatest <= high + slack:
        raise ValueError(f"the trials span [{least}, {greatest}], outside [{low}, {high}]")
    mean, width = min(max(mean, low), high), high - low
    if width == 0:
        return Estimate(mean, error, low, high, delta, n, True)
    level = math.log(3) - math.log(delta)
    below, above = mean_margins((mean - low) / width, (error / width) ** 2 * n, n, level)
    low = max(low, math.nextafter(mean - width * below, -math.inf))
    high = min(high, math.nextafter(mean + width * above, math.inf))
    return Estimate(mean, error, low, high, delta, n, True)
