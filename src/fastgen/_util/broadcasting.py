"""Arguments that broadcast, and results that are scalars when the arguments are."""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastgen._util.arguments import failure_probability, flag, real, shown, unmasked, whole

# A float, or an array of floats.
Reals: TypeAlias = Any


def scalar_or_array(value: Any) -> Any:
    """A Python scalar in place of a NumPy one."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def reals(name: str, value: ArrayLike, low: float = -math.inf, high: float = math.inf) -> Reals:
    """`value` as finite floats in [low, high]. An array is copied."""
    if isinstance(value, float | int):
        return real(name, value, low, high)
    array = unmasked(name, value)
    if array.dtype.kind == "O":
        array = np.reshape([real(name, item) for item in array.flat], array.shape)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold numbers, got {shown(value)}")
    array = array.astype(np.float64)
    if array.size:
        real(name, array.min(), low, high)
        real(name, array.max(), low, high)
    return scalar_or_array(array)


def counts(name: str, value: ArrayLike, low: int = 0) -> Reals:
    """Whole numbers of at least `low`, as floats."""
    if isinstance(value, float | int):
        return real(name, whole(name, value, low))
    array = np.asarray(reals(name, value, low))
    for fractional in array[array != np.floor(array)][:1]:
        whole(name, fractional)
    return scalar_or_array(array)


def positive(name: str, value: ArrayLike) -> Reals:
    """`value` as finite floats above 0."""
    numbers = reals(name, value, 0)
    if not np.all(numbers):
        raise ValueError(f"{name} must be above 0, got 0")
    return numbers


def deltas(delta: ArrayLike) -> Reals:
    """Failure probabilities, each strictly between 0 and 1."""
    numbers = reals("delta", delta)
    if type(numbers) is float:
        return failure_probability(numbers)
    for extreme in (numbers.min(initial=0.5), numbers.max(initial=0.5)):
        failure_probability(extreme)
    return numbers


def ranges(low: ArrayLike, high: ArrayLike) -> tuple[Reals, Reals]:
    """The ends of ranges, each with low <= high."""
    lows, highs = reals("low", low), reals("high", high)
    if np.count_nonzero(lows > highs):
        raise ValueError(f"low must not exceed high, got low={shown(low)}, high={shown(high)}")
    return lows, highs


def probability(log_bound: Reals, log: bool) -> Reals:
    """A bound on a probability, at most 1, from its logarithm."""
    log_bound = np.minimum(log_bound, 0.0)
    return scalar_or_array(log_bound if flag("log", log) else np.exp(log_bound))


def sizes(needed: Reals, least: int = 1) -> Any:
    """`needed` rounded up to integers, which are Python's where int64 is too small."""
    rounded = np.maximum(np.ceil(needed), least)
    if not np.isfinite(rounded).all():
        raise ValueError("no sample size reaches this eps; choose a larger one")
    if rounded.ndim and np.all(rounded < 2.0**63):
        return rounded.astype(np.int64)
    return np.frompyfunc(int, 1, 1)(rounded)
