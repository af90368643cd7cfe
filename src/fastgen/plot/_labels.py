"""Labels that the hypercube's pictures share."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from fastgen._util.arguments import whole
from fastgen.plot._axes import Axes

K_LABEL = "$k$, the number of bits of each training point that the surrogate redraws"


def values_of_k(d: Any, most: int = 257) -> NDArray[np.int64]:
    """0..2d, in even steps if there are more than `most`."""
    last = 2 * whole("d", d, 1)
    return np.append(np.arange(0, last, -(-last // (most - 1))), last)


def whole_ticks(ax: Axes, label: str) -> None:
    ax.set_xlabel(label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))


def count(n: Any) -> str:
    """A whole number of any size, in few characters."""
    n = whole("n", n)
    for base in (10, 2):
        if n > 9999 and base ** (power := round(math.log(n, base))) == n:
            return f"${base}^{{{power}}}$"
    return f"{n:,}" if n < 10**12 else f"about $10^{{{round(math.log10(n))}}}$"


def _simple_functions(ds: Sequence[int]) -> Iterator[tuple[str, list[int]]]:
    """Formulas in TeX, each with its values at `ds`."""
    yield "d", list(ds)
    for power in 2, 3, 4:
        yield f"d^{power}", [d**power for d in ds]
    for base in 2, 3, 4, 10:
        yield f"{base}^d", [base**d for d in ds]
    for part in 2, 3, 4:
        yield rf"\lfloor d/{part} \rfloor", [d // part for d in ds]


def as_function_of_d(name: str, ds: Sequence[int], values: Sequence[int]) -> str:
    """Such as "n = 4d²", if a simple formula gives every value, or else their range."""
    if min(values) == max(values):
        return f"${name}$ = {count(values[0])}"
    for formula, found in _simple_functions(ds) if len(set(ds)) > 2 else ():
        factor = max(values) // max(*found, 1)
        if [factor * each for each in found] == list(values):
            times = "" if factor == 1 else str(factor) + r" \cdot " * formula[0].isdigit()
            return f"${name} = {times}{formula}$"
    return f"${name}$ from {count(min(values))} to {count(max(values))}"
