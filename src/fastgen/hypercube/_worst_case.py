"""A training set on which uniform convergence is at its worst."""

import numpy as np

from fastgen import _core
from fastgen._util.arguments import instance
from fastgen.hypercube._redrawn import K, Redrawn
from fastgen.hypercube._sample import Sample
from fastgen.hypercube._suffix_counts import count_suffixes


def worst_case_sample(S: Sample, k: K) -> Sample:
    """A training set S' of n points for which |L_D(Q(S')) - L_S(Q(S'))| is `sup_deviation(S, k)`.

    Parameters
    ----------
    S : Sample
        The sample on which L_S is measured. D is uniform on the cube.
    k : int or set of int
        How many leading coordinates Q redraws, or which coordinates.

    Returns
    -------
    Sample
        Its redrawn coordinates do not matter to Q(S'), and are zero.

    Examples
    --------
    >>> S = Sample.from_bits([[0, 0, 0, 1], [0, 0, 0, 1]])
    >>> worst_case_sample(S, 0).to_bits().tolist()
    [[1, 1, 1, 0], [1, 1, 1, 0]]
    """
    d = instance("S", S, Sample).d
    redrawn = Redrawn(k, d)
    counts = count_suffixes(redrawn.swap(S.words), d, redrawn.count, keep_words=True)
    rows = counts.occupancy_rows()
    placings = {side: _core.placing(rows, d, redrawn.count, S.n, side) for side in (True, False)}
    on_fuller = max(placings, key=lambda side: placings[side][0])
    words = np.zeros(S.words.shape, np.uint64)  # With no gap to gain, any training set will do.
    _core.write_worst_case(counts, placings[on_fuller][1], on_fuller, words)
    return Sample._of(redrawn.swap(words), d)
