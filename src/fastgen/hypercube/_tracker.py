"""Exact values of a sample that keeps changing."""

import threading
from typing import Any, Self

import numpy as np

from fastgen._core import SuffixCounts, empty_counts
from fastgen._util.arguments import instance
from fastgen._util.arrays import Words
from fastgen.hypercube._fractions import MAX_BITS
from fastgen.hypercube._occupancy import Occupancy
from fastgen.hypercube._results import PairCounts, Risks
from fastgen.hypercube._sample import Sample, words_at
from fastgen.hypercube._suffix_counts import (
    CHUNK_WORDS,
    count_suffixes,
    opposite_suffixes,
    update_in_chunks,
)
from fastgen.hypercube._words import check_d, check_k, read_words

_PICKLE_FORMAT = 1


class Tracker:
    """Keeps pair counts and exact risks current as points are added, removed or replaced.

    It holds one integer count for each distinct suffix, so nothing drifts, an update takes constant
    expected time, and memory does not grow with repeats. Points with the same last 2d - k
    coordinates are the same point to it. An update that fails changes nothing.

    Examples
    --------
    >>> S = Sample.from_bits([[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0]])
    >>> tracker = Tracker(S[:3], k=2)
    >>> tracker.add(S[3])
    >>> tuple(tracker.pair_counts())
    (10, 6)
    """

    def __init__(self, S: Sample, k: int) -> None:
        d, k = instance("S", S, Sample).d, check_k(k, S.d)
        self._start(count_suffixes(S.words, d, k), d, k)

    def _start(self, counts: SuffixCounts, d: int, k: int) -> Self:
        self._counts, self._d, self._k = counts, d, k
        self._lock = threading.Lock()
        return self

    @classmethod
    def empty(cls, d: int, k: int) -> Self:
        """A tracker with no points yet."""
        d = check_d(d)
        k = check_k(k, d)
        return cls.__new__(cls)._start(empty_counts(d, k), d, k)

    @property
    def d(self) -> int:
        return self._d

    @property
    def k(self) -> int:
        return self._k

    @property
    def n(self) -> int:
        """The number of points that it holds."""
        with self._lock:
            return self._counts.n

    def add(self, T: Sample) -> None:
        """Add the points of `T`."""
        self._update(None, words_at(self._d, "T", T), T.n)

    def remove(self, T: Sample) -> None:
        """Remove the points of `T`. One that is absent raises ValueError."""
        self._update(words_at(self._d, "T", T), None, T.n)

    def replace(self, T: Sample, U: Sample) -> None:
        """Remove the points of `T`, then add those of `U`."""
        self._update(words_at(self._d, "T", T), words_at(self._d, "U", U), T.n + U.n)

    def _update(self, removed: Words | None, added: Words | None, points: int) -> None:
        with self._lock:
            if points * self._d <= 32 * CHUNK_WORDS or points <= self._counts.pairs // 8:
                self._counts.update(removed, added)
            else:
                # A long update must stop on Ctrl-C, and undoing it would take as long again.
                counts = self._counts.copy()
                update_in_chunks(counts, removed, added)
                self._counts = counts

    def pair_counts(self) -> PairCounts:
        """See `Sample.pair_counts`."""
        with self._lock:
            return PairCounts(*self._counts.pair_counts())

    def occupancy(self) -> Occupancy:
        """See `Sample.occupancy`."""
        with self._lock:
            if not self._counts.n:
                raise ValueError("the tracker is empty; add at least one point first")
            return Occupancy(self._counts.occupancy_rows(), self._d, self._k, self._counts.n)

    def risks(
        self, exact: bool = False, *, log: bool = False, max_bits: int = MAX_BITS
    ) -> Risks[Any]:
        """See `hypercube.risks`."""
        return self.occupancy().risks(exact, log=log, max_bits=max_bits)

    def sup_deviation(
        self, exact: bool = False, *, log: bool = False, max_bits: int = MAX_BITS
    ) -> Any:
        """See `hypercube.sup_deviation`."""
        return self.occupancy().sup_deviation(exact, log=log, max_bits=max_bits)

    def copy(self) -> Self:
        """An independent tracker with the same points."""
        with self._lock:
            return type(self).__new__(type(self))._start(self._counts.copy(), self._d, self._k)

    def __copy__(self) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        # Suffixes and their counts, which do not depend on how the core hashes them.
        with self._lock:
            points, counts = self._counts.export()
        return {
            "format": _PICKLE_FORMAT,
            "d": self._d,
            "k": self._k,
            "points": points,
            "counts": counts,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != _PICKLE_FORMAT:
            raise ValueError(
                f"this Tracker has format {state['format']}; upgrade fastgen to open it"
            )
        d, k = state["d"], state["k"]
        counts = empty_counts(d, k)
        if len(state["points"]):
            points = read_words(state["points"], d)
            for side, words in enumerate([points, opposite_suffixes(points, d, k)]):
                counts.add_repeated(words, np.array(state["counts"][:, side, None], np.uint64))
        self._start(counts, d, k)

    def __repr__(self) -> str:
        return f"Tracker(d={self._d}, n={self.n}, k={self._k})"
