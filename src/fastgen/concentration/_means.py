"""Ends of an interval for the mean of each column. `level` is ln(1/alpha) for one end.

Most columns need only their `Summary`. One whose spread comes from a few values is read again, to
list those values. docs/proofs-intervals.md has the bounds and their proofs.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastgen._native.special import mean_ends, merge_moments
from fastgen._util.arrays import Floats
from fastgen._util.parallel import run_kernel
from fastgen._util.tables import InputTable
from fastgen.concentration._counts import count_ends
from fastgen.concentration._summary import Summary, block_moments, no_moments

SECONDS_PER_END = 2e-6
SECONDS_PER_LISTED_VALUE = 1e-8
_BLOCK_CELLS = 1 << 18
# Columns that are read again are taken this many at a time, to use the whole of each cache line.
_NEIGHBOURS = 16


class Sampling(NamedTuple):
    """How the rows were drawn. Each row is one independent unit, such as a group's average.

    `shares` holds each group's size over the greatest size allowed, and asks for the mean over
    examples. `stratified` says that the rows' means may differ, and `weights`, which average 1, may
    then weigh them. `shares` and `weights` exclude each other.
    """

    shares: Floats | None = None
    weights: Floats | None = None
    stratified: bool = False


PLAIN = Sampling()


class ColumnEnds(NamedTuple):
    """Each column's mean, weighted as the sampling says, and the ends of its interval."""

    mean: Floats
    low: Floats
    high: Floats


def rescaled_ends(lows: Floats, highs: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """Ends in [0, 1] as ends in [low, high], rounded outward."""
    if (low, high) == (0, 1):
        return lows, highs
    width = high - low
    with np.errstate(over="ignore"):
        below = np.nextafter(low + width * (lows * (1 - 1e-15)), -np.inf)
        above = np.nextafter(low + width * (highs * (1 + 1e-15)), np.inf)
    return np.maximum(below, low), np.minimum(above, high)


class _End(NamedTuple):
    """One end of the intervals. `origin` is the range's end on that side."""

    origin: float
    is_upper: bool
    level: float
    sampling: Sampling

    def of_parts(self, bulks: Floats, listed: Floats) -> Floats:
        ends = np.empty(len(bulks))
        shares, _, is_bet = self.sampling
        mean_ends(bulks, listed, shares, self.origin, self.is_upper, self.level, is_bet, ends)
        return ends

    def of_moments(self, moments: Floats, workers: int | None) -> Floats:
        """The ends that the moments give closely enough, and NaN for the rest."""

        def part(start: int, stop: int) -> Floats:
            return self.of_parts(moments[start:stop], np.empty((0, stop - start)))

        m = len(moments)
        return np.concatenate(run_kernel(part, m, m * SECONDS_PER_END, workers))


def _kept(level: float) -> int:
    """How many of the least values, and of the greatest, leave a bulk whose series converges."""
    return int(32 * (level + 10))


def _row_slices(n: int, m: int) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // m)
    return (slice(start, min(start + step, n)) for start in range(0, n, step))


def _split(read: Callable[[slice], Floats], n: int, m: int, kept: int) -> tuple[Floats, Floats]:
    """The moments of each column's middle values, and its `kept` least and greatest values."""
    bulks, listed = no_moments(m), np.empty((m, 0))
    for rows in _row_slices(n, m):
        values = np.empty((m, listed.shape[1] + rows.stop - rows.start))
        listed = np.concatenate([listed, read(rows).T], axis=1, out=values)
        if listed.shape[1] > 2 * kept:
            # NumPy has vector code for one position at a time.
            listed.partition(kept)
            listed[:, kept:].partition(-kept)
            merge_moments(bulks, block_moments(listed[:, kept:-kept].T))
            listed = np.concatenate([listed[:, :kept], listed[:, -kept:]], axis=1)
    return bulks, listed.T


def _read_ends(
    table: InputTable, columns: NDArray[Any], ends: list[_End], workers: int | None
) -> Floats:
    """The `ends`, a row for each, of the rising `columns`, from their values."""
    n, (shares, weights, _), kept = table.n, ends[0].sampling, _kept(ends[0].level)
    is_whole = shares is not None or n <= 8 * kept
    width = max(1, _BLOCK_CELLS // 8 // n) if is_whole else _NEIGHBOURS
    batches = np.split(columns, np.flatnonzero(np.diff(columns // width)) + 1)

    def of_batch(batch: NDArray[Any], chosen: list[_End]) -> list[Floats]:
        def read(rows: slice) -> Floats:
            block = table.block(rows, slice(batch[0], batch[-1] + 1))
            block = block if block.shape[1] == len(batch) else block[:, batch - batch[0]]
            values = np.require(block, np.float64, "A")
            if weights is None:
                return values
            return np.abs(values - chosen[0].origin) * weights[rows, None]

        if is_whole:
            parts = no_moments(len(batch)), read(slice(0, n))
        else:
            parts = _split(read, n, len(batch), kept)
        if weights is None:
            return [end.of_parts(*parts) for end in chosen]
        return [_weighted_end(chosen[0], *parts)]

    def part(start: int, stop: int) -> Floats:
        # Weights give each end values of its own.
        groups = [ends] if weights is None else [[end] for end in ends]
        return np.hstack([
            [row for chosen in groups for row in of_batch(batch, chosen)]
            for batch in batches[start:stop]
        ])  # fmt: skip

    seconds = n * len(columns) * len(ends) * SECONDS_PER_LISTED_VALUE
    return np.hstack(run_kernel(part, len(batches), seconds, workers))


def _weighted_end(end: _End, bulks: Floats, listed: Floats) -> Floats:
    """The end, from the weighted distances of the values to the range's end."""
    distance = end._replace(origin=0.0, is_upper=False).of_parts(bulks, listed) * (1 - 1e-15)
    return np.nextafter(end.origin + (-distance if end.is_upper else distance), end.origin)


def _weighted_mean(table: InputTable, summary: Summary, weights: Floats) -> Floats:
    totals, weights = np.zeros(table.m), weights / weights.sum()
    for rows, columns, block in table.blocks(_BLOCK_CELLS):
        totals[columns] += weights[rows] @ (block - summary.least[columns])
    return np.minimum(summary.least + totals, summary.greatest)


def column_ends(
    table: InputTable,
    summary: Summary,
    low: float,
    high: float,
    level: float,
    sampling: Sampling = PLAIN,
    *,
    side: str = "both",
    workers: int | None = None,
) -> ColumnEnds:
    """The ends for a table whose values are in [low, high], a range of finite length.

    A `side` of "lower" or "upper" leaves the other end at the range's end.
    """
    shares, weights, stratified = sampling
    n, mean = table.n, summary.mean
    found = np.full((2, table.m), np.nan)
    wanted = {"both": slice(0, 2), "lower": slice(0, 1), "upper": slice(1, 2)}[side]
    ends = [_End(low, False, level, sampling), _End(high, True, level, sampling)][wanted]
    if shares is not None or weights is not None:
        mean = _weighted_mean(table, summary, shares if weights is None else weights)  # type: ignore[arg-type]
    elif (two_valued := summary.two_valued).any():
        for extreme in (summary.least, summary.greatest):
            two_valued &= (extreme == low) | (extreme == high)
        ones = np.rint((mean[two_valued] - low) / (high - low) * n)
        lows, highs = count_ends(ones, n, level, workers, stratified=stratified)
        found[:, two_valued] = rescaled_ends(lows, highs, low, high)

    results = found[wanted]
    columns = np.flatnonzero(np.isnan(results[0]))
    if columns.size and shares is None and weights is None and n > 2 * _kept(level):
        results[:, columns] = [end.of_moments(summary.moments[columns], workers) for end in ends]
        columns = np.flatnonzero(np.isnan(results).any(axis=0))
    if columns.size:
        known, read = results[:, columns], _read_ends(table, columns, ends, workers)
        results[:, columns] = np.where(np.isnan(known), read, known)
    if side != "both":
        found[int(side == "lower")] = high if side == "lower" else low
    return ColumnEnds(mean, found[0], found[1])
