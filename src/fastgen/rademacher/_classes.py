"""Infinite classes with a known supremum, and the step from any class to its search."""

from typing import Any

import numpy as np

from fastgen._bitmatrix import BitMatrix, pack_two_valued
from fastgen._util.arguments import choice, real
from fastgen._util.arrays import Floats
from fastgen._util.parallel import Workers, is_executor
from fastgen._util.tables import InputTable, read_table
from fastgen.rademacher._bit_search import BitSearch
from fastgen.rademacher._custom import CustomSearch
from fastgen.rademacher._real_search import GRAM_ROUNDING, KernelSearch, NormSearch, RealSearch
from fastgen.rademacher._search import Search, cuts
from fastgen.rademacher._stump_search import StumpSearch, sorted_orders

# Factoring all of a larger Gram matrix would cost more than an estimate does.
_FACTORED_EXAMPLES = 512


def _require_cells(name: str, n: int, m: int) -> None:
    if not (n and m):
        raise ValueError(f"{name} needs at least one row and one column, got shape {(n, m)}")


def nonempty_table(name: str, data: Any) -> InputTable:
    """`data` as a table with some cells. A vector is one column."""
    table = read_table(name, data, vector_is_column=True)
    _require_cells(name, table.n, table.m)
    return table


class LinearBall:
    """The functions x ↦ ⟨w, x⟩ with ‖w‖ ≤ `radius`, on the rows of `X`.

    The supremum is radius · ‖Σ ε_i x_i‖ in the dual norm.

    Parameters
    ----------
    X : array, list of rows or DataFrame, shape (n, features)
        It is borrowed, not copied. For an intercept, add a constant column.
    radius : float
    norm : {2, 1}
        The norm of w.

    Examples
    --------
    >>> from fastgen import rademacher
    >>> rademacher.exact(rademacher.LinearBall([[3, 0], [0, 4]], radius=2), normalized=False)
    10.0
    """

    def __init__(self, X: Any, radius: float = 1.0, norm: int = 2) -> None:
        self._table = nonempty_table("X", X)
        self._table.require_range()
        self.n = self._table.n
        self.radius = real("radius", radius, 0)
        self.norm = choice("norm", norm, (1, 2))

    def __repr__(self) -> str:
        return f"LinearBall(n={self.n}, radius={self.radius:g}, norm={self.norm})"

    def _search(self, threads: int | None) -> Search:
        if self.norm == 2:
            return NormSearch(self._table, self.radius, threads)
        return RealSearch(self._table, absolute=True, factor=self.radius, threads=threads)


class KernelBall:
    """The functions of norm at most `radius` in a reproducing kernel Hilbert space.

    The supremum is radius · √(εᵀKε).

    Parameters
    ----------
    gram : array, list of rows or DataFrame, shape (n, n)
        The kernel's values K_ij = k(x_i, x_j), symmetric and positive semidefinite. It is borrowed,
        not copied. Beyond 512 examples, definiteness is tested on diagonal blocks and on the signs
        drawn, not on the whole.
    radius : float

    Examples
    --------
    >>> from fastgen import rademacher
    >>> rademacher.exact(rademacher.KernelBall([[9, 0], [0, 16]]), normalized=False)
    5.0
    """

    def __init__(self, gram: Any, radius: float = 1.0) -> None:
        self._table = table = nonempty_table("gram", gram)
        if table.n != table.m:
            raise ValueError(f"gram must be square, got shape {(table.n, table.m)}")
        table.require_range()
        self.n = table.n
        self.radius = real("radius", radius, 0)
        self._require_gram_matrix()

    def __repr__(self) -> str:
        return f"KernelBall(n={self.n}, radius={self.radius:g})"

    def _diagonal(self) -> Floats:
        parts = [self._table.block(run, run).diagonal() for run in cuts(self.n, _FACTORED_EXAMPLES)]
        return np.concatenate(parts, dtype=np.float64)

    def _require_gram_matrix(self) -> None:
        greatest = np.float64(abs(self._diagonal()).max() or 1)
        runs = cuts(self.n, _FACTORED_EXAMPLES)
        for k, rows in enumerate(runs):
            for columns in runs[k:]:
                block = self._table.block(rows, columns) / greatest
                mirror = self._table.block(columns, rows).T / greatest
                if abs(block - mirror).max() > 10 * GRAM_ROUNDING:
                    raise ValueError("gram must be symmetric; for raw features use LinearBall")
                if columns == rows and not _is_nearly_definite(block):
                    raise ValueError("gram must be positive semidefinite, and it is not")

    def _search(self, threads: int | None) -> Search:
        return KernelSearch(self._table, self._diagonal(), self.radius)


def _is_nearly_definite(block: Floats) -> bool:
    try:
        np.linalg.cholesky(block + GRAM_ROUNDING * len(block) * np.eye(len(block)))
    except np.linalg.LinAlgError:
        return False
    return bool(block.diagonal().min() >= 0)


class Stumps:
    """The functions x ↦ ±sign(x_j - t), for every feature j and threshold t, on the rows of `X`.

    The two constant functions are included. Equal values always fall on the same side.

    Parameters
    ----------
    X : array, list of rows or DataFrame, shape (n, features)
        Only the order of each column is kept.

    Examples
    --------
    >>> from fastgen import rademacher
    >>> rademacher.exact(rademacher.Stumps([[0.1], [0.5], [0.7]]), normalized=False)
    2.5
    """

    def __init__(self, X: Any) -> None:
        self._orders = sorted_orders(nonempty_table("X", X))
        self.n: int = self._orders.shape[1]

    def __repr__(self) -> str:
        return f"Stumps(n={self.n}, features={len(self._orders)})"

    def _search(self, threads: int | None) -> Search:
        return StumpSearch(self._orders)


def as_search(F: Any, absolute: bool, workers: Workers) -> Search:
    """The search over any class that this package takes, and over its negatives if `absolute`."""
    threads: Any = None if is_executor(workers) else workers
    if isinstance(F, LinearBall | KernelBall | Stumps):
        return F._search(threads)  # These hold their negatives already.
    if isinstance(F, BitMatrix):
        _require_cells("F", F.n, F.m)
        return BitSearch(F.words, F.n, F.values[0], absolute, F, threads)
    if callable(getattr(F, "supremum", None)):
        return CustomSearch(F, absolute)
    table = nonempty_table("F", F)
    packed = pack_two_valued(table, threads)
    if packed is None:
        return RealSearch(table, absolute, threads=threads)
    return BitSearch(packed[0], table.n, packed[1], absolute, table, threads)
