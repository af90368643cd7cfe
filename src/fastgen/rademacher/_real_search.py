"""Real tables, and the norms of signed sums that linear and kernel classes come down to."""

import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastgen._native import tables as _sums
from fastgen._util import costs
from fastgen._util.arrays import Floats
from fastgen._util.parallel import Workers, run_kernel
from fastgen._util.tables import Block, InputTable
from fastgen.rademacher._search import ROUNDING, Job, Search, TableSearch, unit_for
from fastgen.rademacher._signs import SPAN, Batch, OrderedBatch, as_floats, by_draw, span_by_draw

_JOB_CELLS = 1 << 19
_CACHED_CELLS = 1 << 19
# The columns of a frame up to this size are stacked once, and not again for each batch of signs.
_STACKED_CELLS = 1 << 22
# Each job draws its signs anew, at the cost of about three columns.
_LEAST_RUN = 64
# Within one span, a job sums in full only the few columns of its run that could be best.
_LEAST_SCREENED_RUN = 256
_ORDERED_BATCH = 1 << 17
_LEAST_ORDERED_BATCH = 256


def _fold_rows(
    table: InputTable, fold: Callable[[slice, Block], None], threads: int | None
) -> None:
    """Call `fold(rows, block)` on cache-sized blocks. Each row's come in order, from one thread."""
    bands: dict[int, list[tuple[slice, slice]]] = {}
    for tile in table.tiles(_CACHED_CELLS):
        bands.setdefault(tile[0].start, []).append(tile)
    ordered = list(bands.values())

    def fold_band(band: int, _stop: int) -> None:
        for rows, columns in ordered[band]:
            fold(rows, table.block(rows, columns))

    run_kernel(fold_band, len(ordered), table.n * table.m * 1e-9, threads, chunk=1)


def row_extremes(table: InputTable, threads: int | None) -> tuple[Floats, Floats]:
    """The least and greatest value of each row, which must be finite."""
    lows, highs = np.full(table.n, np.inf), np.full(table.n, -np.inf)
    _fold_rows(
        table, lambda rows, block: _sums.widen_ranges(block, lows[rows], highs[rows]), threads
    )
    if not (math.isfinite(lows.min()) and math.isfinite(highs.max())):
        table.require_range()
    return lows, highs


def _times_radius(radius: float, unit: float) -> float:
    if radius and radius != 1 and not sys.float_info.min <= radius * unit < math.inf:
        raise ValueError(
            f"radius={radius:g} times values near {unit:g} is beyond the range of floats; "
            "rescale the radius or the data"
        )
    return radius * unit


def _signed_sums(
    block: Block, centres: Floats, scale: float, batch: Batch, start: int, keep: int
) -> Floats:
    is_maximum = keep != _sums.SUM_OF_SQUARES
    if isinstance(batch, OrderedBatch) and is_maximum and batch.draws >= _LEAST_ORDERED_BATCH:
        return _sums.best_sums_in_order(block, centres, scale, batch.first, batch.draws, keep)
    return _sums.signed_sums(block, centres, scale, span_by_draw(batch, start), keep)


class RealSearch(TableSearch):
    """`factor` times the columns of `table`, and their negatives too if `absolute`."""

    def __init__(
        self,
        table: InputTable,
        absolute: bool = False,
        factor: float = 1.0,
        threads: int | None = None,
    ) -> None:
        self._table, self.index = table, table.index
        self._plan(table.n, table.m, threads)
        self.is_symmetric = absolute
        self._keep = _sums.BEST_ABSOLUTE if absolute else _sums.BEST
        self._lows, self._highs = lows, highs = row_extremes(table, threads)
        if table.array is None and table.n * table.m <= _STACKED_CELLS:
            whole = table.block(slice(0, table.n), slice(0, table.m))
            self._table = InputTable(table.name, whole, table.names)
        # Each example's midrange is the centre that leaves one sign the least influence.
        self._centres = np.zeros(table.n) if absolute else lows / 2 + highs / 2
        reaches = np.maximum(highs - self._centres, self._centres - lows)
        reach = float(reaches.max())
        self._scale = 1 / unit_for(reach)
        self.unit, self.magnitude = _times_radius(factor, 1 / self._scale), factor * reach
        reaches *= self._scale
        self.spread = math.sqrt(np.add.reduce(reaches * reaches))

    def _plan(self, n: int, m: int, threads: int | None) -> None:
        seconds = costs.SIGNED_CELL if n > SPAN else costs.SCREENED_CELL
        self.seconds_per_draw = (n + 16) * (m + 32) * seconds
        self.cut(n, m, _LEAST_RUN if n > SPAN else self.run_for(m, _LEAST_SCREENED_RUN, threads))

    def job(self, batch: Batch, rows: slice, columns: slice) -> Job:
        block, centres = self._table.block(rows, columns), self._centres[rows]
        keep = self._keep if self.n <= SPAN else _sums.EVERY
        return partial(_signed_sums, block, centres, self._scale, batch, rows.start, keep)

    def reduce(self, scores: NDArray[Any]) -> Floats:
        if self.n > SPAN:
            scores = (abs(scores) if self.is_symmetric else scores).max(axis=0, keepdims=True)
        suprema: Floats = scores[0]
        return suprema

    def as_losses(self, low: float, high: float) -> Search:
        if self.is_symmetric:
            return super().as_losses(low, high)
        if not (low <= self._lows.min() and self._highs.max() <= high):
            self._table.require_range((low, high), "loss_range")
        return self

    def exact_seconds(self) -> float:
        return 2.0**self.n * (self._table.m + 16) * costs.ENUMERATED_COLUMN

    def exact_mean(self, workers: Workers, progress: bool | None) -> float:
        self.cut(self.n, self._table.m, 2048)
        self.ordered_batch = _ORDERED_BATCH
        self.seconds_per_draw = self.exact_seconds() / 2.0 ** (self.n - self.is_symmetric)
        return super().exact_mean(workers, progress)


class NormSearch(RealSearch):
    """`factor` times ‖Σ ε_i x_i‖₂, for the rows x_i of `table`."""

    merge = np.add

    def __init__(self, table: InputTable, factor: float, threads: int | None = None) -> None:
        super().__init__(table, absolute=True, factor=factor, threads=threads)
        self._keep = _sums.SUM_OF_SQUARES
        squares = np.zeros(table.n)

        def add_squares(rows: slice, block: Block) -> None:
            scaled = np.multiply(block, self._scale, dtype=np.float64)
            squares[rows] += np.einsum("ij,ij->i", scaled, scaled)

        _fold_rows(table, add_squares, threads)
        self.spread = self.frobenius_norm = math.sqrt(squares.sum())
        self.magnitude = math.sqrt(squares.max()) * self.unit

    def _plan(self, n: int, m: int, threads: int | None) -> None:
        """The cut sets the order of a sum, so it may not depend on the threads."""
        self.seconds_per_draw = (n + 16) * (m + 8) * costs.SIGNED_CELL
        self.cut(n, m, max(_LEAST_RUN, _JOB_CELLS // max(n, 64)))

    def reduce(self, scores: NDArray[Any]) -> Floats:
        squares: Floats = scores[0] if self.n <= SPAN else (scores * scores).sum(axis=0)
        return squares

    def combine(self, results: Iterator[Any]) -> Floats:
        return np.sqrt(super().combine(results))

    # Sums of squares have no kernel for signs in order.
    exact_seconds = Search.exact_seconds
    exact_mean = Search.exact_mean


def _quadratic_part(block: Block, scale: float, batch: Batch, columns: slice) -> Floats:
    """The terms ε_i K_ij ε_j whose greater index is in `columns`. `block` holds those columns, down
    to the diagonal."""
    words = by_draw(batch)
    own_words = np.ascontiguousarray(words[:, columns.start // 64 : -(-columns.stop // 64)])
    centres = np.zeros(len(block))
    sums = _sums.signed_sums(block[columns], centres, scale, own_words, _sums.EVERY)
    if columns.start:
        above = np.ascontiguousarray(words[:, : columns.start // 64])
        sums += _sums.signed_sums(block[: columns.start], centres, 2 * scale, above, _sums.EVERY)
    terms: Floats = (sums * as_floats(own_words, len(sums)).T).sum(axis=0)
    return terms


class KernelSearch(Search):
    """`factor` times √(εᵀKε), from the upper triangle of the Gram matrix K."""

    is_symmetric = True
    _RUN = 256

    def __init__(self, gram: InputTable, diagonal: Floats, factor: float) -> None:
        self._gram, self.n, self.index = gram, gram.n, gram.index
        self._runs = [slice(j, min(self.n, j + self._RUN)) for j in range(0, self.n, self._RUN)]
        self.jobs_per_batch = len(self._runs)
        self.seconds_per_draw = self.n * (self.n / 2 * costs.SIGNED_CELL + 4e-9)
        root = unit_for(math.sqrt(max(diagonal.max(), 1e-307)))
        self._scale = root**-2
        self._trace = float((diagonal * self._scale).sum())
        self.unit, self.spread = _times_radius(factor, root), math.sqrt(self._trace)
        self.magnitude = factor * math.sqrt(diagonal.max())

    def jobs(self, batch: Batch) -> Iterator[Job]:
        for columns in self._runs:
            block = self._gram.block(slice(0, columns.stop), columns)
            yield partial(_quadratic_part, block, self._scale, batch, columns)

    def combine(self, results: Iterator[Any]) -> Floats:
        squares = sum(results, np.zeros(1))
        if not squares.min() >= -ROUNDING * self.n * self._trace:
            raise ValueError("gram must be positive semidefinite, but some εᵀKε is negative")
        suprema: Floats = np.sqrt(np.maximum(squares, 0))
        return suprema
