"""Linear algebra on a stack of matrices whose last axis runs over the trials.

LAPACK takes a microsecond to start on each matrix, which is longer than a small one's arithmetic.
So small matrices are handled a row at a time, each step covering all trials.
"""

import numpy as np

from fastgen._util.arrays import Floats

_SMALL = 20


def _trials_first(stack: Floats) -> Floats:
    return np.ascontiguousarray(stack.transpose(2, 0, 1))


def product(left: Floats, right: Floats) -> Floats:
    """The product of each pair."""
    if len(left) > _SMALL:
        return (_trials_first(left) @ _trials_first(right)).transpose(1, 2, 0)
    result: Floats = np.einsum("ijt,jkt->ikt", left, right)
    return result


def solve_upper(upper: Floats, right: Floats) -> Floats:
    """upper⁻¹·right for upper triangular matrices. `right` may be overwritten."""
    if len(upper) > _SMALL:
        solved = np.linalg.solve(_trials_first(upper), _trials_first(right))
        return np.asarray(solved, np.float64).transpose(1, 2, 0)
    for i in reversed(range(len(upper))):
        right[i] -= np.einsum("jt,jkt->kt", upper[i, i + 1 :], right[i + 1 :])
        right[i] /= upper[i, i]
    return right


def solve_positive(matrix: Floats, right: Floats) -> Floats:
    """matrix⁻¹·right for positive definite matrices. Both may be overwritten."""
    if len(matrix) <= _SMALL:
        for i in range(len(matrix) - 1):
            factors = (matrix[i, i + 1 :] / matrix[i, i])[:, None]
            matrix[i + 1 :, i + 1 :] -= factors * matrix[i, i + 1 :]
            right[i + 1 :] -= factors * right[i]
    # Large matrices need no elimination here, as LAPACK's solver does its own.
    return solve_upper(matrix, right)
