"""A training set on which uniform convergence is at its worst."""

import numpy as np

from fastgen._util.arguments import instance
from fastgen._util.arrays import Words
from fastgen.hypercube._occupancy import Occupancy
from fastgen.hypercube._sample import Sample
from fastgen.hypercube._suffix_counts import count_suffixes, opposite_suffixes
from fastgen.hypercube._words import check_k, row_width


def _empty_pairs(occupied: Words, d: int, k: int, count: int) -> Words:
    """A point in each of `count` pairs that hold none of the side-0 points `occupied`."""
    # Pair number c has the suffix 2c on side 0. The first len(occupied) + count numbers suffice.
    word, shift = divmod(k + 1, 64)
    points = np.zeros((count, row_width(d)), np.uint64)
    if k + 1 == 2 * d:
        return points
    numbers = occupied[:, word] >> shift
    spans_two = shift > 0 and word + 1 < row_width(d)
    if spans_two:
        numbers |= occupied[:, word + 1] << (64 - shift)
    free = np.ones(len(occupied) + count, bool)
    free[numbers[numbers < len(free)]] = False
    chosen = np.flatnonzero(free)[:count].astype(np.uint64)
    points[:, word] = chosen << shift
    if spans_two:
        points[:, word + 1] = chosen >> (64 - shift)
    return points


def worst_case_sample(S: Sample, k: int) -> Sample:
    """A training set S' of n points for which |L_D(Q(S')) - L_S(Q(S'))| is `sup_deviation(S, k)`.

    Only the suffixes of S' matter to Q(S'), and its prefixes are zero.

    Examples
    --------
    >>> S = Sample.from_bits([[0, 0, 0, 1], [0, 0, 0, 1]])
    >>> worst_case_sample(S, 0).to_bits().tolist()
    [[1, 1, 1, 0], [1, 1, 1, 0]]
    """
    d, k = instance("S", S, Sample).d, check_k(k, S.d)
    counts = count_suffixes(S.words, d, k)
    table = Occupancy(counts.occupancy_rows(), d, k, S.n)
    placings = {side: table._placing(side) for side in (True, False)}
    on_fuller = max(placings, key=lambda side: placings[side][0])
    gap, groups = placings[on_fuller]
    if gap == 0:  # Every training set attains it.
        return Sample._of(np.zeros_like(S.words), d)

    side_0, held = counts.export()
    del counts
    # The surrogate errs on the side opposite to its training points.
    first, second = held.T
    errors_on_0 = first >= second if on_fuller else first <= second
    targets = np.where(errors_on_0[:, None], opposite_suffixes(side_0, d, k), side_0)
    at_errors = np.where(errors_on_0, first, second)
    order = np.argsort(at_errors, kind="stable")
    at_errors = at_errors[order]

    parts = []
    for holding, pairs, points, extra in groups:
        used = pairs if points else extra
        start, stop = np.searchsorted(at_errors, np.array([holding, holding + 1], np.uint64))
        chosen = targets[order[start:stop][:used]]
        if len(chosen) < used:
            chosen = np.concatenate([chosen, _empty_pairs(side_0, d, k, used - len(chosen))])
        parts += [np.repeat(chosen, points, axis=0), chosen[:extra]]
    return Sample._of(np.concatenate(parts), d)
