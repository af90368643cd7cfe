"""Decision stumps, by a walk along each feature's sorted order."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastgen._native.tables import CUT, best_stumps
from fastgen._util.arguments import require_memory
from fastgen._util.arrays import Floats
from fastgen._util.tables import InputTable
from fastgen.rademacher._search import Job, Search, cuts
from fastgen.rademacher._signs import Batch, by_example

_SECONDS_PER_STEP = 1e-10
_JOB_STEPS = 1 << 26


def sorted_orders(table: InputTable) -> NDArray[np.uint32]:
    """For each feature, the examples in rising order, marked where a threshold can follow."""
    if table.n >= CUT:
        raise ValueError(f"Stumps takes fewer than 2**31 examples, got {table.n}; use a subsample")
    table.require_range()
    require_memory(4 * table.n * table.m, "sorting X")
    orders = np.empty((table.m, table.n), np.uint32)
    # Columns of a frame are read singly, since a common dtype could merge large integers.
    run = 1 if table.array is None else max(1, (1 << 18) // table.n)
    for columns in cuts(table.m, run):
        features = np.ascontiguousarray(table.block(slice(0, table.n), columns).T)
        order = np.argsort(features, axis=1)
        rising = np.take_along_axis(features, order, axis=1)
        orders[columns] = order
        orders[columns, :-1] |= (rising[:, :-1] < rising[:, 1:]) * np.uint32(CUT)
    return orders


def _best(orders: NDArray[np.uint32], batch: Batch) -> Floats:
    suprema: Floats = best_stumps(np.ascontiguousarray(orders), by_example(batch), batch.draws)[0]
    return suprema


class StumpSearch(Search):
    """The stumps on features whose `sorted_orders` are given."""

    is_symmetric = True
    magnitude = 1.0

    def __init__(self, orders: NDArray[np.uint32]) -> None:
        features, self.n = orders.shape
        self._orders = orders
        self.spread = math.sqrt(self.n)
        # The walks read the signs in no order, so keep them within the cache.
        self.random_batch = 64 * min(16, max(1, (1 << 16) // self.n))
        self._runs = cuts(features, max(1, _JOB_STEPS // (self.random_batch * self.n)))
        self.jobs_per_batch = len(self._runs)
        self.seconds_per_draw = (features + 1) * (self.n + 16) * _SECONDS_PER_STEP

    def jobs(self, batch: Batch) -> Iterator[Job]:
        return (partial(_best, self._orders[run], batch) for run in self._runs)

    def combine(self, results: Iterator[Any]) -> Floats:
        suprema: Floats = reduce(np.maximum, results)
        return suprema
