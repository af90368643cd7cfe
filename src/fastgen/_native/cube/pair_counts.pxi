# Lemma 5.5's counts of pairs of points, from the occupancy table.


cdef void count_pairs(const Occupancy* occupancy, uint128_t* out) noexcept nogil:
    """Lemma 5.5's counts of ordered pairs: equal, then antipodal."""
    cdef uint128_t a, b
    cdef size_t i
    out[0] = 0
    if occupancy.k == 2 * occupancy.d:  # The empty suffix is its own complement.
        out[0] = <uint128_t>occupancy.n * occupancy.n
    out[1] = out[0]
    for i in range(occupancy.count):
        a, b = occupancy.rows[i].fuller, occupancy.rows[i].emptier
        out[0] += (a * a + b * b) * occupancy.rows[i].pairs
        out[1] += 2 * a * b * occupancy.rows[i].pairs


def pair_counts(cnp.ndarray rows, size_t d, size_t k, uint64_t n):
    cdef Occupancy occupancy = occupancy_of(rows, d, k, n)
    cdef uint128_t[2] counts
    count_pairs(&occupancy, counts)
    return as_int(counts[0]), as_int(counts[1])
