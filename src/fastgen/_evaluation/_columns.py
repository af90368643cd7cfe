"""Reads a table of losses once, and keeps two sums for each model."""

import re
from contextlib import closing
from typing import NamedTuple

import numpy as np

from fastgen._bitmatrix import BitMatrix
from fastgen._native.tables import count_true, settle, tally
from fastgen._util.arrays import Floats, Words
from fastgen._util.packing import try_pack
from fastgen._util.parallel import map_kernel
from fastgen._util.tables import Block, InputTable

_SECONDS_PER_CELL, _SECONDS_PER_FLAG = 4e-10, 3e-11
_FLAG_CELLS, _RUN_CELLS = 1 << 22, 1 << 20
# Taking a column from a frame costs as much as copying this many cells.
_LONG_COLUMN = 1 << 16
_KERNEL_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
_WORDS_PER_STEP = 1 << 20
_ID_NAME = re.compile(
    r"(.*[\W_])?(?i:id|idx|index|uid)|.*[a-z]I[dD]|(?i:row[_ ]?(nr|no|num|number)?|unnamed: \d+)|"
)
# From these many rows on, losses fall into a run of whole numbers (in order, or in any order) with
# a chance below 1e-7.
_ROWS_IN_ORDER, _ROWS_SHUFFLED = 8, 20
_ID_ADVICE = "drop it, or make it the frame's index"


class Columns(NamedTuple):
    """Σu and Σu(1 − u) over n examples, for each model's losses u rescaled to [0, 1].

    The second sum is 0 exactly where every loss is an end of the range. The rest are `fractional`.
    """

    n: int
    sums: Floats
    fractional: int


def _packed_sums(words: Words, n: int, clear: float, set_: float) -> Floats:
    """The sums of a two-valued table, whose bits stand for these rescaled losses."""
    step = max(1, _WORDS_PER_STEP // words.shape[1])
    ones = np.empty(len(words))
    for start in range(0, len(words), step):
        ones[start : start + step] = np.bitwise_count(words[start : start + step]).sum(axis=1)
    totals = n * clear + ones * (set_ - clear)
    return np.array([totals, (n - ones) * (clear * (1 - clear)) + ones * (set_ * (1 - set_))])


def read_bits(bits: BitMatrix, low: float, high: float) -> Columns:
    """Like `read_columns`, for a packed table."""
    if not low <= bits.values[0] <= bits.values[1] <= high:
        raise ValueError(
            f"losses takes the values {bits.values}, outside loss_range [{low}, {high}]"
        )
    sums = _packed_sums(
        bits.words, bits.n, *((value - low) / (high - low) for value in bits.values)
    )
    return Columns(bits.n, sums, settle(sums, bits.n))


def _block_sums(block: Block, low: float, high: float) -> Floats:
    if block.dtype.kind in "iu" and (low, high) == (0, 1):
        # Packing checks and counts integers faster than converting them does.
        words = try_pack(InputTable("losses", block), 1, by_column=True)
        if words is not None:
            return _packed_sums(words, len(block), 0, 1)
    sums = np.zeros((2, block.shape[1]))
    usable = block.flags.aligned and block.itemsize in block.strides
    if usable and block.dtype.kind == "b" and (low, high) == (0, 1):
        count_true(block.view(np.uint8), sums[0])
    else:
        usable = usable and block.dtype in _KERNEL_FLOATS
        tally(block if usable else block.astype(np.float64), low, high, sums)
    return sums


def _sums(table: InputTable, low: float, high: float, workers: int | None) -> Floats:
    array = table.array
    flags = array is not None and array.dtype.kind == "b" and (low, high) == (0, 1)
    tiles = table.tiles(_FLAG_CELLS) if flags else table.tiles()
    if array is None and table.n >= _LONG_COLUMN:
        # A frame lends one column without a copy, and must copy several.
        runs = [slice(i, i + _RUN_CELLS) for i in range(0, table.n, _RUN_CELLS)]
        tiles = [(rows, slice(j, j + 1)) for j in range(table.m) for rows in runs]
    if len(tiles) == 1:
        return _block_sums(table.block(*tiles[0]), low, high)
    seconds = table.n * table.m * (_SECONDS_PER_FLAG if flags else _SECONDS_PER_CELL)
    parts = map_kernel(lambda t: _block_sums(table.block(*t), low, high), tiles, seconds, workers)
    sums = np.zeros((2, table.m))
    # Parts are added in a fixed order, so that the sums do not depend on the threads.
    with closing(parts):
        for (_, columns), part in zip(tiles, parts, strict=True):
            sums[:, columns] += part
    return sums


def _refuse_ids(
    table: InputTable, names: tuple[str, ...] | None, sums: Floats, width: float
) -> None:
    """Catch a column of ids that fits inside the range."""
    n = table.n
    # n consecutive numbers have this variance. The slack is the rounding error of the sums.
    variances = (sums[0] * (n - sums[0]) / n - sums[1]) / n
    counting = np.isclose(variances, (n * n - 1) / 12 / width / width, 1e-6, 1e-13 * sums[0] / n)
    counting &= n >= _ROWS_IN_ORDER
    named = {j for j, name in enumerate(names or ()) if _ID_NAME.fullmatch(name)}
    for j in sorted({*np.flatnonzero(counting).tolist(), *named}):
        values = table.block(slice(0, n), slice(j, j + 1))[:, 0].astype(np.float64)
        steps = np.diff(np.sort(values))
        in_order = abs(np.diff(values).sum()) == np.abs(np.diff(values)).sum()
        is_run = counting[j] and (steps == 1).all() and (in_order or n >= _ROWS_SHUFFLED)
        if (values % 1 == 0).all() and (is_run or (j in named and steps.all())):
            label = j if names is None else repr(names[j])
            raise ValueError(f"column {label} of losses holds ids, not losses; {_ID_ADVICE}")


def read_columns(
    table: InputTable, names: tuple[str, ...] | None, low: float, high: float, workers: int | None
) -> Columns:
    """Check every loss against the range, and sum each column."""
    n = table.n
    sums = _sums(table, low, high, workers)
    columns = Columns(n, sums, settle(sums, n))
    if columns.fractional < 0:
        try:
            table.require_range((low, high), "loss_range")
        except ValueError as error:
            raise ValueError(f"{error}. If that column holds ids, {_ID_ADVICE}") from None
        raise ValueError("losses changed while they were being read")
    # In a narrower range than this, n different whole numbers have already failed the check.
    if high - low >= n - 1:
        _refuse_ids(table, names, columns.sums, high - low)
    return columns
