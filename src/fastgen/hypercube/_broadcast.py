"""Lets a function of whole numbers d, n and k broadcast like a ufunc."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastgen._util.arguments import require_memory, shown, unmasked, whole

# Directions of rounding: an upper bound goes UP and a lower bound DOWN.
UP, NEAREST, DOWN = 1, 0, -1
# Exponents such as 2d are held in floats, and must stay exact when several are added.
_MAX_D = 10**12
# Integers this short cost less than a series, and make small cases exact.
CHEAP_BITS = 256
# Reducing a fraction takes time quadratic in its length: about 0.1 s at this one.
MAX_BITS = 1 << 18
_SCALARS = (int, float, np.generic)


def checked(d: Any, n: Any, k: Any) -> tuple[int, int, int]:
    """One (d, n, k) as ints."""
    d = whole("d", d, 1, _MAX_D)
    return d, whole("n", n, 1), whole("k", k, 0, 2 * d)


def _objects(name: str, value: Any) -> NDArray[Any]:
    # A list goes straight to objects: as floats, [2**60 + 1, 1e6] would lose the 1.
    plain = value if isinstance(value, list | tuple) else unmasked(name, value)
    return np.asarray(plain, dtype=object)


def _array(results: list[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    array = np.array(results)
    if results and type(results[0]) is int and array.dtype != np.int64:
        array = np.array(results, dtype=object)
    return array.reshape(shape)


def broadcast(
    function: Callable[..., Any], d: ArrayLike, n: ArrayLike, k: Any, *more: Any, outputs: int = 1
) -> Any:
    """`function(d, n, k, *more)` at each element; it returns a tuple if `outputs` exceeds 1."""
    if isinstance(d, _SCALARS) and isinstance(n, _SCALARS) and isinstance(k, _SCALARS) and not more:
        return function(*checked(d, n, k))
    others = (_objects("the argument", value) for value in more)
    cases = np.broadcast(_objects("d", d), _objects("n", n), _objects("k", k), *others)
    require_memory(64 * outputs * cases.size, f"a result of shape {cases.shape}")
    results = [function(*checked(*case[:3]), *case[3:]) for case in cases]
    if not cases.shape:
        return results[0]
    if outputs == 1:
        return _array(results, cases.shape)
    return tuple(_array([row[i] for row in results], cases.shape) for i in range(outputs))


def require_rational(bits: int, max_bits: int, log: bool) -> None:
    """Refuse exact work on numbers of more than `max_bits` bits."""
    if log:
        raise ValueError("exact=True and log=True exclude each other: a logarithm is not rational")
    if bits > whole("max_bits", max_bits):
        raise ValueError(
            f"the exact value takes about {shown(bits)} bits, more than max_bits={shown(max_bits)};"
            " raise it, or use floats, with log=True if they underflow"
        )
