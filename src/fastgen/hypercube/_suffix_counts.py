"""Feeds the core's suffix counts in chunks, and writes points from suffixes."""

import numpy as np

from fastgen import _core
from fastgen._core import SuffixCounts, empty_counts, occupancy_rows
from fastgen._util.arrays import Words
from fastgen.hypercube._words import prefix_mask

# Tens of milliseconds of updates.
CHUNK_WORDS = 1 << 20


def update_in_chunks(counts: SuffixCounts, removed: Words | None, added: Words | None) -> None:
    """Ctrl-C or an error leaves `counts` partly updated."""
    for words, adding in (removed, False), (added, True):
        if words is not None:
            step = max(1, CHUNK_WORDS // words.shape[1])
            for start in range(0, len(words), step):
                chunk = words[start : start + step]
                counts.update(*((None, chunk) if adding else (chunk, None)))


def count_suffixes(words: Words, d: int, k: int) -> SuffixCounts:
    counts = empty_counts(d, k)
    if len(words) > 1000:  # A count costs far less than growing the index step by step.
        counts.reserve(int(occupancy_rows(words, d, k, 1)[:, 2].sum()))
    update_in_chunks(counts, None, words)
    return counts


def opposite_suffixes(words: Words, d: int, k: int) -> Words:
    """The same prefixes with complemented suffixes."""
    flipped = _core.antipodes(words, d, None)
    return np.bitwise_xor(flipped, prefix_mask(d, k), out=flipped)
