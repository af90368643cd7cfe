"""Decision stumps, by a walk along each feature's sorted order."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastgen._native.tables import CUT, stump_walks
from fastgen._util import costs
from fastgen._util.arguments import require_memory
from fastgen._util.arrays import Floats, Words
from fastgen._util.tables import Block, InputTable
from fastgen.rademacher._search import Job, Search, cuts
from fastgen.rademacher._signs import Batch, by_example

_JOB_STEPS = 1 << 26
# Longer columns are sorted and walked in pieces, so that Ctrl-C is seen between two.
_PIECE = 1 << 20
_LEAST_WINDOW = 1 << 13


def _rising_pieces(values: Block) -> Iterator[tuple[Block, Block]]:
    """Yield the positions of a long vector's values in rising order, with those values."""
    runs = []
    for run in cuts(len(values), _PIECE):
        order = np.argsort(values[run])
        runs.append(((order + run.start).astype(np.uint32), values[run][order]))
    while runs:
        # No value beyond the front window of its run is below the least of the windows' ends.
        window = max(_PIECE // len(runs), _LEAST_WINDOW)
        limit = min(rising[:window][-1] for _, rising in runs)
        taken = [(*run, run[1][:window].searchsorted(limit, "right")) for run in runs]
        positions = np.concatenate([order[:count] for order, _, count in taken])
        merged = np.concatenate([rising[:count] for _, rising, count in taken])
        order = np.argsort(merged)
        yield positions[order], merged[order]
        runs = [(order[k:], rising[k:]) for order, rising, k in taken if k < len(order)]


def _mark_cuts(orders: NDArray[np.uint32], rising: Block) -> None:
    orders[..., :-1] |= (rising[..., :-1] < rising[..., 1:]) * np.uint32(CUT)


def _sort_long(values: Block, out: NDArray[np.uint32]) -> None:
    start, last = 0, None
    for positions, rising in _rising_pieces(values):
        _mark_cuts(positions, rising)
        out[start : start + len(positions)] = positions
        if last is not None and last < rising[0]:
            out[start - 1] |= np.uint32(CUT)
        start, last = start + len(positions), rising[-1]


def _runs_of_one_dtype(table: InputTable, most: int) -> Iterator[slice]:
    """Runs of columns to read together. A dtype common to two kinds could merge large integers."""

    def dtype(column: int) -> Any:
        return table.block(slice(0), slice(column, column + 1), large_integers=True).dtype

    for run in cuts(table.m, most):
        if table.array is not None:
            yield run
            continue
        for _, alike in groupby(range(run.start, run.stop), dtype):
            columns = list(alike)
            yield slice(columns[0], columns[-1] + 1)


def sorted_orders(table: InputTable) -> NDArray[np.uint32]:
    """For each feature, the examples in rising order, marked where a threshold can follow."""
    if table.n >= CUT:
        raise ValueError(f"Stumps takes fewer than 2**31 examples, got {table.n}; use a subsample")
    table.require_range()
    require_memory(4 * table.n * (table.m + 3), "sorting X")
    orders = np.empty((table.m, table.n), np.uint32)
    for columns in _runs_of_one_dtype(table, max(1, _PIECE // 4 // table.n)):
        features = table.block(slice(0, table.n), columns, large_integers=True).T
        if table.n > _PIECE:
            _sort_long(features[0], orders[columns.start])
        else:
            features = np.ascontiguousarray(features)
            orders[columns] = order = np.argsort(features, axis=1)
            _mark_cuts(orders[columns], np.take_along_axis(features, order, axis=1))
    return orders


def _walks(orders: NDArray[np.uint32], signs: Batch | Words, draws: int) -> NDArray[np.int64]:
    words = signs if isinstance(signs, np.ndarray) else by_example(signs)
    return stump_walks(np.ascontiguousarray(orders), words, draws)


class StumpSearch(Search):
    """The stumps on features whose `sorted_orders` are given.

    Summing the signs in the order of a feature is a walk. A stump that cuts where the walk is at w
    scores 2w - total, or its negative, so only the walk's extremes at the cuts matter.
    """

    is_symmetric = True
    magnitude = 1.0

    def __init__(self, orders: NDArray[np.uint32], index: Any, on_executor: bool) -> None:
        features, self.n = orders.shape
        self._orders, self.index = orders, index
        self.spread = math.sqrt(self.n)
        # The walks read the signs in no order, so keep them within the cache.
        self.random_batch = 64 * min(16, max(1, (1 << 16) // self.n))
        self._runs = cuts(features, max(1, _JOB_STEPS // (self.random_batch * self.n)))
        # Ctrl-C does not wait for an executor, and each piece would have to be sent all the signs.
        self._pieces = cuts(self.n, self.n if on_executor else _PIECE)
        self.jobs_per_batch = len(self._runs) * len(self._pieces)
        self.seconds_per_draw = (features + 1) * (self.n + 16) * costs.STUMP_STEP

    def jobs(self, batch: Batch) -> Iterator[Job]:
        signs = by_example(batch) if len(self._pieces) > 1 else batch
        for run, piece in product(self._runs, self._pieces):
            yield partial(_walks, self._orders[run, piece], signs, batch.draws)

    def combine(self, results: Iterator[Any]) -> Floats:
        # The cut before the first example gives one constant stump for each polarity.
        lowest = highest = total = np.zeros(1, np.int64)
        for _ in self._runs:
            total = np.zeros(1, np.int64)
            for end, low, high in islice(results, len(self._pieces)):
                lowest, highest = np.minimum(lowest, total + low), np.maximum(highest, total + high)
                total = total + end
        return np.asarray(np.maximum(total - 2 * lowest, 2 * highest - total), np.float64)
