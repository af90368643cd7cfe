"""Finds which rows of a population a mirror returned."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from fastgen import hypercube
from fastgen._util.containers import is_plain
from fastgen._util.tables import is_missing
from fastgen.surrogates._data import Data, Rows, as_cells, is_sparse
from fastgen.surrogates._problems import Population, pick


def _hashable(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return tuple(map(_hashable, value))
    if isinstance(value, dict):
        return frozenset(map(_hashable, value.items()))
    return None if is_missing(value) else value


def _keys(X: Any, y: Any) -> Iterator[Hashable]:
    """For each example, a key that is equal for equal values, whatever their types."""
    if is_sparse(X):
        lists = X.tolil()
        pairs = map(zip, lists.rows, lists.data)
        rows = [[(column, value) for column, value in row if value] for row in pairs]
    else:
        cells = X.to_bits() if isinstance(X, hypercube.Sample) else as_cells("X", X)
        rows = cells.tolist()
        is_matrix = cells.ndim == 2 and type(cells) is np.ndarray and is_plain(cells.dtype)
        if is_matrix and not np.isnan(cells).any():  # Then no cell needs converting.
            return zip(map(tuple, rows), map(_hashable, y.tolist()), strict=True)
    return zip(map(_hashable, rows), map(_hashable, y.tolist()), strict=True)


class RowFinder:
    """Maps examples to their positions in a population. Of equal rows it picks one at random."""

    def __init__(self, problem: Population) -> None:
        self._positions: dict[Hashable, list[int]] = {}
        for position, key in enumerate(_keys(problem._X, problem._y)):
            self._positions.setdefault(key, []).append(position)

    def __call__(self, data: Data, rng: np.random.Generator) -> Rows:
        found = [self._positions.get(key, []) for key in _keys(*data)]
        if not all(found):
            raise ValueError(
                f"row {found.index([])} of the mirror's (X, y) is not in the population, so it has "
                "no cell or other label; mirror rows onto rows of the population, or use "
                "Conditional(sampler) or Refit(transform) as the surrogate"
            )
        chosen = pick(np.array([len(each) for each in found]), len(found), rng)
        return np.array([each[i] for each, i in zip(found, chosen, strict=True)], np.intp)
