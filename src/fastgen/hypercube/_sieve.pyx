"""Finds the few points that share a suffix pair, among many that do not.

A part's entries pass a Bloom filter, and one that finds its bits set is a suspect. A second pass
sends the entries that resemble a suspect to the exact index. The rest are alone in their pair.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from fastgen._core cimport Points
from fastgen._native.kernels.cube.api cimport fg_entry
from fastgen._native.memory cimport allocate, prefetch
from fastgen._status cimport FASTGEN_NO_MEMORY, FASTGEN_OK
from fastgen.hypercube._index cimport COUNTS, STRIP, Index, index_claim, index_reset
from fastgen.hypercube._marks cimport (
    HASH_SHIFT,
    Marks,
    find_marked,
    mark_of,
    marks_in,
    power_of_two_from,
)
from fastgen.hypercube._partition cimport MOST_PART_BITS, Partition, Run, first_read_of, run_of


cdef enum:
    PLACE = (1 << HASH_SHIFT) - 1
    PATTERN_SHIFT = 40
    PATTERNS = 1024
    # Up to here one filter stays in the second-level cache, and sorting would not pay.
    ONE_PART = 1 << 18
    PART_SIZE = 1 << 13

# Three bits in one word: a single load, and under 0.5% false suspects at 16 bits an entry.
cdef uint64_t[PATTERNS] patterns


cdef void choose_patterns() noexcept:
    cdef uint64_t state = 0
    cdef size_t i, j
    for i in range(PATTERNS):
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        for j in range(3):
            patterns[i] |= 1ULL << (state >> (58 - 6 * j) & 63)


choose_patterns()


cdef unsigned sieve_part_bits(size_t n) noexcept nogil:
    cdef unsigned bits = 0
    while n > ONE_PART and n >> bits > PART_SIZE and bits < MOST_PART_BITS:
        bits += 1
    return bits


cdef int sieve_open(Sieve* sieve, size_t part_size) noexcept nogil:
    sieve.filter_words = power_of_two_from(max(part_size // 5, min(part_size, 256)))
    sieve.most_suspects = part_size // 4 + STRIP
    cdef size_t words = sieve.filter_words + sieve.most_suspects + STRIP
    sieve.filter = <uint64_t*>allocate(words * sizeof(uint64_t))
    if sieve.filter == NULL:
        return FASTGEN_NO_MEMORY
    sieve.suspects = sieve.filter + sieve.filter_words
    return FASTGEN_OK


cdef size_t find_suspects(Sieve* sieve, const Partition* partition, size_t part) noexcept nogil:
    """List the entries that may repeat an earlier one's pair. Stops past `most_suspects`."""
    cdef uint64_t* filter = sieve.filter
    cdef uint64_t* suspects = sieve.suspects
    cdef size_t tile, i, start, found = 0, mask = sieve.filter_words - 1
    cdef uint64_t entry, pattern, word
    cdef Run run
    memset(filter, 0, sieve.filter_words * sizeof(uint64_t))
    for tile in range(partition.tiles):
        run, start = first_read_of(partition, tile, part), 0
        while start < run.count:
            for i in range(start, min(start + STRIP, run.count)):
                entry = run.entries[i]
                pattern = patterns[entry >> PATTERN_SHIFT & (PATTERNS - 1)]
                word = filter[entry >> HASH_SHIFT & mask]
                filter[entry >> HASH_SHIFT & mask] = word | pattern
                if word | pattern == word:
                    suspects[found] = entry
                    found += 1
            if found > sieve.most_suspects:
                return found
            start += STRIP
    return found


cdef inline int keep(
    Index* kept, const uint64_t* entries, const uint32_t* places, size_t count,
    const uint64_t* tails,
) noexcept nogil:
    """Count some entries of one tile, whose first row has the tail `tails`, in the exact index."""
    cdef size_t i, width = kept.suffix.width
    cdef const uint64_t* tail
    cdef uint64_t* slot
    cdef uint64_t entry
    for i in range(count if kept.suffix.key_words else 0):
        prefetch(tails + (entries[places[i]] & PLACE) * width)
    for i in range(count):
        entry = entries[places[i]]
        if kept.suffix.key_words:
            tail = tails + (entry & PLACE) * width
            entry = fg_entry(&kept.suffix, tail)
            slot = index_claim(kept, entry, tail, False)
        else:
            slot = index_claim(kept, entry, NULL, True)
        if slot == NULL:
            return FASTGEN_NO_MEMORY
        slot[COUNTS + (entry & 1)] += 1
    return FASTGEN_OK


cdef int sieve_sift(
    Sieve* sieve, const Partition* partition, Points points, size_t part, Index* kept,
    uint64_t* alone,
) noexcept nogil:
    """Reset `kept` to the part's shared pairs, and a few more. `alone` counts the other points."""
    if sieve.filter == NULL and sieve_open(sieve, points.n // partition.parts):
        return FASTGEN_NO_MEMORY
    cdef size_t tile, i, start, passed, suspects = find_suspects(sieve, partition, part)
    cdef uint32_t[STRIP] places
    cdef const uint64_t* tails
    cdef Run run
    # The filter's space now marks the suspects. With too many, everything is marked.
    cdef bint crowded = suspects > sieve.most_suspects
    cdef size_t size = min(power_of_two_from(128 * suspects), sieve.filter_words * sizeof(uint64_t))
    cdef Marks marks = marks_in(sieve.filter, 1 if crowded else size, crowded)
    for i in range(suspects):
        mark_of(marks, sieve.suspects[i])[0] = 1
    # Parts are alike, so the last one is the best guide to how many pairs this one keeps.
    if index_reset(kept, kept.size or 2 * suspects):
        return FASTGEN_NO_MEMORY
    alone[0] = 0
    for tile in range(partition.tiles):
        run, start = run_of(partition, tile, part), 0
        alone[0] += run.count
        tails = points.rows + tile * partition.tile * points.width + partition.suffix.first
        while suspects and start < run.count:
            passed = find_marked(marks, run.entries + start, min(run.count - start, STRIP), places)
            if keep(kept, run.entries + start, places, passed, tails):
                return FASTGEN_NO_MEMORY
            alone[0] -= passed
            start += STRIP
    return FASTGEN_OK
