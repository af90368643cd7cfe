"""Two-valued tables. With σ the set of + signs, ⟨ε, h - ½⟩ = n/2 - Hamming(σ, h)."""

import math
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastgen._native.tables import distance_total, distances
from fastgen._util import costs
from fastgen._util.arrays import Floats, Words
from fastgen._util.packing import unpack_rows
from fastgen._util.parallel import Workers, map_kernel
from fastgen._util.progress import progress_bar
from fastgen._util.tables import InputTable, read_table
from fastgen.rademacher._real_search import RealSearch
from fastgen.rademacher._search import Job, Search, TableSearch
from fastgen.rademacher._signs import SPAN, Batch

# Each job draws its signs anew, at the cost of about 30 columns.
_LEAST_RUN = 240
# With several spans, a job returns 8 KiB for each column.
_TALL_RUN = 479
_LEAST_SUBCUBE = 9
_JOB_DIMENSION = 25


def _complement(words: Words, n: int) -> Words:
    flipped = ~words
    flipped[:, -1] &= np.uint64(2**64 - 1 >> -n % 64)
    return flipped


def _distances(words: Words, batch: Batch, rows: slice, absolute: bool) -> NDArray[np.int64]:
    """For absolute values, the distances to the row of zeros, the functions, their complements."""
    n = rows.stop - rows.start
    words = words if words.strides[1] == 8 else np.ascontiguousarray(words)
    signs = (batch.span(rows.start), batch.draws, batch.is_by_example)
    if not absolute:
        return distances(words, n, *signs, batch.n > SPAN)
    parts = (np.zeros_like(words[:1]), words, _complement(words, n))
    return np.vstack([distances(part, n, *signs, batch.n > SPAN) for part in parts])


class BitSearch(TableSearch):
    """The packed columns `words` of `source`, in which a clear bit stands for `zero`."""

    def __init__(
        self, words: Words, n: int, zero: int, absolute: bool, source: Any, threads: int | None
    ) -> None:
        self._words, self._zero, self._source = words, zero, source
        self.is_symmetric, self.index = absolute, source.index
        m = len(words)
        self.unit = 1.0 - zero
        self.spread = math.sqrt(n) * (1.0 if absolute and not zero else 0.5)
        self.seconds_per_draw = (m + 30) * (n + 64) * (1 + absolute) * costs.SIGNED_BIT
        self.cut(n, m, _TALL_RUN if n > SPAN else self.run_for(m, _LEAST_RUN, threads))

    def job(self, batch: Batch, rows: slice, columns: slice) -> Job:
        words = self._words[columns, rows.start // 64 : -(-rows.stop // 64)]
        return partial(_distances, words, batch, rows, self.is_symmetric)

    def reduce(self, scores: NDArray[Any]) -> Floats:
        if not self.is_symmetric:
            suprema = self.n / 2 - (scores[0] if len(scores) == 1 else scores.min(axis=0))
        elif self._zero:
            suprema = self.n / 2 - scores[1:].min(axis=0)
        else:
            # Uncentred, ⟨ε, h⟩ = |σ| - Hamming(σ, h).
            nearest, nearest_complement = (half.min(axis=0) for half in np.split(scores[1:], 2))
            suprema = np.maximum(scores[0] - nearest, self.n - nearest_complement - scores[0])
        return np.asarray(suprema, np.float64)

    def as_losses(self, low: float, high: float) -> Search:
        if low <= self._zero and high >= 1:
            return self
        # Only a constant table is left, and it needs another centre.
        return RealSearch(read_table("F", self._source)).as_losses(low, high)

    def exact_seconds(self) -> float:
        if self._is_hamming_problem():
            sorting = len(self._words) * costs.SORTED_FUNCTION / (1 << self._subcube())
            return 2.0**self.n * (costs.ENUMERATED_SIGNS + sorting)
        return self._unpacked().exact_seconds()

    def exact_mean(self, workers: Workers, progress: bool | None) -> float:
        n, dimension = self.n, self._subcube()
        if n < _LEAST_SUBCUBE:
            return super().exact_mean(workers, progress)
        if not self._is_hamming_problem():
            search = self._unpacked()
            return search.exact_mean(workers, progress) * search.unit / self.unit
        words = self._words
        if self.is_symmetric:
            words = np.vstack([words, _complement(words, n)])
        step = 1 << min(n, _JOB_DIMENSION)
        job = partial(distance_total, words, count=step, dimension=dimension)
        parts = map_kernel(job, range(0, 1 << n, step), self.exact_seconds(), workers)
        total = 0
        with closing(parts), progress_bar(progress, 1 << n, "sign") as advance:
            for part in parts:
                total += part
                advance(step)
        return float(((n << (n - 1)) - total) / (1 << n))

    def _is_hamming_problem(self) -> bool:
        """The negative of a 0/1 function is not 0/1."""
        return bool(self._zero) or not self.is_symmetric

    def _subcube(self) -> int:
        """Large enough that sorting the functions for each subcube costs little."""
        return min(self.n, _JOB_DIMENSION, max(21, len(self._words).bit_length() + 7))

    def _unpacked(self) -> RealSearch:
        return RealSearch(InputTable("F", unpack_rows(self._words, self.n).T), absolute=True)
