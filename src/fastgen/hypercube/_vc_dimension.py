"""The VC dimension of the interpolators."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastgen._util.broadcasting import scalar_or_array
from fastgen.hypercube._sizes import at_each, checked_arrays


def vc_dimension(d: ArrayLike, n: ArrayLike) -> Any:
    """The VC dimension of the interpolators of n points.

    Parameters
    ----------
    d, n : array_like
        Whole numbers, which broadcast.

    Returns
    -------
    int or ndarray
        Exactly min(n, 4^d/2). An array holds Python's ints where int64 is too small.

    References
    ----------
    Proposition 5.1 of Negrea, Dziugaite and Roy, arXiv 1912.04265v1, gives this as a lower bound.

    Examples
    --------
    >>> vc_dimension(2, [3, 100]).tolist()
    [3, 8]
    """
    d, n, _ = checked_arrays(d, n, 0)
    if n.dtype == object:
        return at_each(lambda d, n, _: n if n.bit_length() < 2 * d else 1 << 2 * d - 1, d, n, 0)
    half_cube = np.append(4 ** np.arange(32) // 2, np.iinfo(np.int64).max)
    return scalar_or_array(np.minimum(n, half_cube.take(d, mode="clip")))
