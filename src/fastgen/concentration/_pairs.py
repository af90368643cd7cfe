"""Differences between columns of bounded scores. `level` is ln(1/alpha) for one end."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fastgen._native.special import decide_pairs
from fastgen._util import costs
from fastgen._util.arrays import Floats
from fastgen._util.parallel import run_kernel
from fastgen._util.tables import read_table
from fastgen.concentration._means import PLAIN, Sampling, column_ends
from fastgen.concentration._summary import summarize

# A tile of pairs covers this many differences, so that it is quick even if every pair is close.
_TILE_CELLS = 1 << 25


def difference_factors(sampling: Sampling) -> tuple[Floats | float, Floats | float, float]:
    """(a, b, c): a difference d in [-1, 1] is tested as a·d + b >= -1, whose mean is E d / c.

    Dividing the weights by the largest adds no variance. If a stratum of a few rows has a weight
    far above the rest, it is better to keep them, and shift each row by its own weight.
    """
    weights = sampling.weights
    if weights is None:
        return 1.0, 0.0, 1.0
    largest, shifts = float(weights.max()), weights - 1
    if 5 * (largest - 1) ** 2 <= shifts @ shifts:
        return weights / largest, 0.0, largest
    return weights, shifts, 1.0


def _unit_rows(scores: Floats, low: float, high: float, factors: Floats | float) -> Floats:
    """A row for each column, scaled to [0, 1] and multiplied by `factors`."""
    if (low, high) == (0, 1) and isinstance(factors, float) and scores.flags.f_contiguous:
        return np.require(scores.T, np.float64, "A")
    rows = np.empty(scores.shape[::-1])
    step = max((1 << 17) // scores.shape[1], 64)
    for start in range(0, len(scores), step):
        part = rows[:, start : start + step]
        part[:] = scores[start : start + step].T
        if low:
            part -= low
        if high - low != 1:
            part /= high - low
        if not isinstance(factors, float):
            part *= factors[start : start + step]
    return rows


def _sums(rows: Floats) -> Floats:
    return np.stack([rows.sum(axis=1), np.einsum("ij,ij->i", rows, rows)], axis=1)


def pair_wins(
    scores: Floats,
    low: float,
    high: float,
    levels: Sequence[float],
    sampling: Sampling = PLAIN,
    *,
    upper: Floats | None = None,
    workers: int | None = None,
    progress: bool | None = False,
) -> NDArray[np.bool_]:
    """wins[k, i, j]: whether column i's mean is proved above column j's at levels[k].

    Where scores are unknown, `scores` holds the least that they could be and `upper` the most.
    """
    n, m = scores.shape
    factors, shifts, _ = difference_factors(sampling)
    # At a difference of 0, the test of the mean over examples is the plain test of the totals.
    factors = factors if sampling.shares is None else sampling.shares
    left = _unit_rows(scores, low, high, factors)
    right = left if upper is None else _unit_rows(upper, low, high, factors)
    if not isinstance(shifts, float):
        left = left + shifts
    left_sums = _sums(left)
    right_sums = left_sums if right is left else _sums(right)
    top = float(np.max(factors + shifts)) * (1 + 1e-15)
    tests = top, np.array(levels, np.float64), sampling.stratified
    wins = np.zeros((len(levels), m, m), np.uint8)

    def decide(a: slice, b: slice, gram: Floats) -> None:
        decide_pairs(left[a], right[b], left_sums[a], right_sums[b], gram, *tests, wins[:, a, b])

    def decide_tile(start: int, _: int) -> None:
        a, b = (parts[i] for i in divmod(start, len(parts)))
        if right is left and a.start > b.start:
            return
        gram = left[a] @ right[b].T
        decide(a, b, gram)
        if right is left and a != b:
            decide(b, a, gram.T)

    side = max(1, min(512, math.isqrt(_TILE_CELLS // n)))
    parts = [slice(start, start + side) for start in range(0, m, side)]
    seconds = n * m * m * costs.REAL_PAIR_PER_ROW
    run_kernel(decide_tile, len(parts) ** 2, seconds, workers, chunk=1, progress=progress)
    wins[:, np.arange(m), np.arange(m)] = 0
    return wins.view(np.bool_)


def _lower_end(
    first: Floats, second: Floats, width: float, level: float, sampling: Sampling
) -> float:
    factors, shifts, scale = difference_factors(sampling)
    differences = np.subtract(first, second, dtype=np.float64) / width
    values = np.maximum(differences * factors + shifts, -1.0)
    table = read_table("differences", values[:, None])
    summary = summarize(table)
    top = max(1.0, float(summary.greatest[0]))
    unweighted = sampling._replace(weights=None)
    end = column_ends(table, summary, -1.0, top, level, unweighted, side="lower").low[0]
    # The 2e-15 covers the rounding of the differences.
    return max(math.nextafter((float(end) - 2e-15) * scale * width, -math.inf), -width)


def difference_ends(
    first: Floats,
    second: Floats,
    low: float,
    high: float,
    level: float,
    sampling: Sampling = PLAIN,
    *,
    upper: tuple[Floats, Floats] | None = None,
    wins: tuple[bool, bool] | None = None,
) -> tuple[float, float]:
    """The ends for the mean of `first` less that of `second`, both of scores in [low, high].

    `upper` is as in `pair_wins`. `wins` holds that function's verdicts for the two orders at this
    level, and the ends then agree with them. Both bound the same p-value, so either may be used.
    """
    first_most, second_most = upper or (first, second)
    ends = [
        _lower_end(first, second_most, high - low, level, sampling),
        _lower_end(second, first_most, high - low, level, sampling),
    ]
    for i, is_win in enumerate(wins or ()):
        ends[i] = max(ends[i], math.ulp(0.0)) if is_win else min(ends[i], 0.0)
    return ends[0], 0.0 - ends[1]
