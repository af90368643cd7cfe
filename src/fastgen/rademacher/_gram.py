"""Checks that a matrix is a Gram matrix, by a Cholesky factorisation in small tiles."""

import math

import numpy as np

from fastgen._util.arguments import require_memory
from fastgen._util.arrays import Floats
from fastgen._util.progress import progress_bar
from fastgen._util.tables import InputTable
from fastgen.rademacher._search import ROUNDING, cuts

# Small enough that Ctrl-C is seen between two products.
_TILE = 256


def diagonal_of(gram: InputTable) -> Floats:
    """The diagonal of a square table."""
    parts = [gram.block(run, run).diagonal() for run in cuts(gram.n, _TILE)]
    return np.concatenate(parts, dtype=np.float64)


def _lower_tile(gram: InputTable, rows: slice, columns: slice, greatest: np.float64) -> Floats:
    """One tile over the greatest diagonal entry, checked against its mirror image."""
    with np.errstate(over="ignore", invalid="ignore"):
        tile: Floats = gram.block(rows, columns) / greatest
        if abs(tile - gram.block(columns, rows).T / greatest).max() > 10 * ROUNDING:
            raise ValueError("gram must be symmetric; for raw features use LinearBall")
    if abs(tile).max() > 2:  # No entry of a Gram matrix passes its diagonal, and this may overflow.
        raise np.linalg.LinAlgError
    return tile


def _factor(gram: InputTable, diagonal: Floats) -> None:
    """Raise LinAlgError unless `gram`, plus a margin for rounding, is positive definite."""
    n, runs, greatest = gram.n, cuts(gram.n, _TILE), np.float64(diagonal.max() or 1)
    # Errors in the entries move an eigenvalue by n times their size at most, and by about √n times
    # if they are independent.
    margin = ROUNDING * min(n, math.sqrt(512 * n)) * ((diagonal / greatest).mean() or 1e-300)
    # For each run of rows: the factor left of the diagonal tile, and that tile's inverse.
    done: list[tuple[slice, Floats, Floats]] = []
    with progress_bar(None, len(runs) * (len(runs) + 1) // 2, "tile") as advance:
        for rows in runs:
            factor = np.empty((rows.stop - rows.start, rows.start))
            for columns, earlier, inverse in done:
                tile = _lower_tile(gram, rows, columns, greatest)
                factor[:, columns] = (tile - factor[:, : columns.start] @ earlier.T) @ inverse.T
            tile = _lower_tile(gram, rows, rows, greatest) + margin * np.eye(len(factor))
            if abs(factor).max(initial=0) > 2:
                raise np.linalg.LinAlgError
            root = np.linalg.cholesky(tile - factor @ factor.T)
            done.append((rows, factor, np.linalg.inv(root)))
            advance(len(done))


def require_gram_matrix(gram: InputTable) -> None:
    """Refuse a square table of finite numbers that is not symmetric and positive semidefinite."""
    require_memory(4 * gram.n**2, "checking gram", "; use a subsample")
    diagonal = diagonal_of(gram)
    try:
        if diagonal.min() < 0:
            raise np.linalg.LinAlgError
        _factor(gram, diagonal)
    except np.linalg.LinAlgError:
        raise ValueError(
            "gram must be positive semidefinite, and it has a negative eigenvalue. Similarities "
            "such as the sigmoid kernel, and distances, are not Gram matrices"
        ) from None
