"""Ends of intervals for risks in [0, 1]. Each end fails with probability exp(-level)."""

from libc.math cimport M_LN2


cdef enum:
    # Models often share a count of errors, so the ends of this many counts are remembered.
    REMEMBERED = 2048


cdef inline double _bounded_high(double total, double n, double rate, double radius) noexcept nogil:
    cdef double centre = min(total / (n - 1), 1.0)
    return min(centre + entropy_reach(centre, rate, radius - (centre - total / n)), 1.0)


cdef (double, double) _bounded_ends(
    double total, double inside, double n, double level
) noexcept nogil:
    """Ends that stay valid although the data chose them over the binomial ones.

    The quarter of the budget, the n - 1 and the condition on `inside` pay for that choice; the
    proof is in docs/proofs.md.
    """
    if n == 1:
        return 0.0, 1.0
    cdef double quarter = level + 2 * M_LN2, rate = quarter / (n - 1), radius = 1
    if inside >= 4 + level:
        radius = bernstein(max(total * (n - total) / n - inside, 0.0) / (n - 1), n, quarter)
    return 1 - _bounded_high(n - total, n, rate, radius), _bounded_high(total, n, rate, radius)


def union_ends(
    const double[:, ::1] sums,
    double n,
    double level,
    double[:, ::1] ends,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Fill in (low, high) for a range of columns: binomial ends where sums[1] is 0."""
    cdef Py_ssize_t holders[REMEMBERED]
    cdef Py_ssize_t j, slot, holder
    cdef double total
    with nogil:
        for slot in range(REMEMBERED):
            holders[slot] = start
        for j in range(start, stop):
            total = sums[0, j]
            if sums[1, j]:
                ends[0, j], ends[1, j] = _bounded_ends(total, sums[1, j], n, level)
                continue
            slot = <size_t>total % REMEMBERED
            holder = holders[slot]
            if holder < j and sums[0, holder] == total and sums[1, holder] == 0:
                ends[0, j], ends[1, j] = ends[0, holder], ends[1, holder]
            else:
                ends[0, j] = binomial_low(total, n, level)
                ends[1, j] = binomial_high(total, n, level)
                holders[slot] = j
