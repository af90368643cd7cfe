"""Checks on arguments. Each error names the argument, its value and what is allowed."""

import math
import numbers
import os
import reprlib
from collections.abc import Collection, Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")

_MEMORY_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def shown(value: object) -> str:
    """A short form of `value` for a message."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and value.bit_length() > 100:
        return f"about {'-' * (value < 0)}2**{round(math.log2(abs(value)))}"
    return reprlib.repr(value)


def _number(name: str, value: Any, kind: str) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be {kind}, got {shown(value)}")
    return value


def whole(name: str, value: Any, low: int = 0, high: int | None = None) -> int:
    """`value` as an int in `low..high`. 1e6 is whole; 2.5 and True are not."""
    if type(value) is not int:
        value = _number(name, value, "a whole number")
        if abs(value) == math.inf or value != value or value != int(value):
            raise ValueError(f"{name} must be a whole number, got {shown(value)}")
    number = int(value)
    if number < low or (high is not None and number > high):
        allowed = f"at least {low}" if high is None else f"in {low}..{shown(high)}"
        raise ValueError(f"{name} must be {allowed}, got {shown(number)}")
    return number


def listed(name: str, values: Any) -> list[Any]:
    """One whole number or several, still unchecked, as a list that is not empty."""
    items = list(values) if np.ndim(values) else [values]
    if not items:
        raise ValueError(f"{name} must be a whole number or a list of them, got an empty list")
    return items


def real(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float in [low, high]."""
    number = value if type(value) is float else float(_number(name, value, "a number"))
    if not (math.isfinite(number) and low <= number <= high):
        raise ValueError(f"{name} must be a finite number in [{low}, {high}], got {shown(value)}")
    return number


def failure_probability(delta: Any) -> float:
    """One `delta`, strictly between 0 and 1."""
    number = delta if type(delta) is float else float(_number("delta", delta, "a number"))
    if not 0 < number < 1:
        raise ValueError(f"delta must be strictly between 0 and 1, got {shown(delta)}")
    return number


def value_range(name: str, value: Any) -> tuple[float, float]:
    """A pair (low, high) of finite numbers with low < high."""
    try:
        low, high = value
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be a pair (low, high), got {shown(value)}") from None
    low, high = real(f"{name}'s low end", low), real(f"{name}'s high end", high)
    if not low < high:
        raise ValueError(f"{name} must have low < high, got {shown(value)}")
    return low, high


def choice(name: str, value: T, allowed: Collection[T]) -> T:
    """`value`, if it is one of `allowed`."""
    if not (isinstance(value, Hashable) and value in allowed):
        raise ValueError(f"{name} must be one of {list(allowed)}, got {shown(value)}")
    return value


def instance(name: str, value: object, kind: type[T]) -> T:
    """`value`, if it is a `kind`."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, got {type(value).__name__}")
    return value


def unmasked(name: str, value: ArrayLike) -> NDArray[Any]:
    """`value` as an array. `np.asarray` alone would turn masked entries into data."""
    if hasattr(value, "mask") and np.ma.is_masked(value):
        raise ValueError(f"{name} has masked entries; fill or drop them first")
    return np.asarray(value)


def require_memory(size: int, what: str, advice: str = "") -> None:
    """Refuse `size` bytes that cannot fit, which an overcommitting system would still grant."""
    if size > _MEMORY_BYTES:
        raise MemoryError(
            f"{what} needs {shown(-(-size // 2**30))} GiB, "
            f"and this machine has {_MEMORY_BYTES / 2**30:.1f} GiB of memory{advice}"
        )
