"""Pair counts and the surrogate's risks, in floats, from the occupancy table.

The surrogate errs at suffix u with chance q(u) = r^c(u) (1 - r^c(ū)). Sums are formed over q / p
and scaled last, so nothing cancels or underflows on the way to a representable answer.
"""

cimport numpy as cnp
from libc.math cimport exp, expm1, ldexp, log1p
from libc.stdint cimport UINT64_MAX, uint64_t

from fastgen._native.kernels.cube.api cimport uint128_t
from fastgen.hypercube._table cimport Occupancy, Row, borrow_rows


cdef void count_pairs(const Occupancy* table, uint128_t* out) noexcept nogil:
    """Lemma 5.5's counts of ordered pairs: equal, then antipodal."""
    cdef uint128_t a, b
    cdef size_t i
    out[0] = 0
    if table.k == 2 * table.d:  # The empty suffix is its own complement.
        out[0] = <uint128_t>table.n * table.n
    out[1] = out[0]
    for i in range(table.count):
        a, b = table.rows[i].fuller, table.rows[i].emptier
        out[0] += (a * a + b * b) * table.rows[i].pairs
        out[1] += 2 * a * b * table.rows[i].pairs


cdef inline double times_all_miss(
    double log_value, const Redraw* redraw, uint64_t count
) noexcept nogil:
    return log_value + count * redraw.log_r if count else log_value


cdef double error_chance(
    const Redraw* redraw, uint64_t own, uint64_t opposite, bint as_log
) noexcept nogil:
    """q(u) for k < 2d, from c(u) and c(ū)."""
    if as_log:
        return times_all_miss(halved(some_hit(redraw, opposite), redraw.k, True), redraw, own)
    if not redraw.k:
        return (own == 0) & (opposite != 0)
    if not opposite:
        return 0
    return halved(all_miss(redraw, own) * some_hit(redraw, opposite), redraw.k, False)


cdef double blind_error_chance(size_t d, uint64_t n, bint as_log) noexcept nogil:
    """q for k = 2d: (1 - 1/N)^n - (1 - 2/N)^n with N = 4^d."""
    cdef Redraw point = redraw_of(2 * d), pair = redraw_of(2 * d - 1)
    cdef double scaled = 0, cells
    cdef uint64_t i
    if n <= FEW:
        for i in range(n):
            scaled = point.r * scaled + all_miss(&pair, i)
        return halved(scaled, 2 * d, as_log)
    if d > 100:
        return halved(n, 2 * d, as_log)
    cells = ldexp(1, 2 * d)
    scaled = -expm1(n * log1p(-1 / (cells - 1)))
    if as_log:
        return times_all_miss(halved(scaled, 0, True), &point, n)
    return exp(n * point.log_r) * scaled


cdef void sum_errors(
    const Occupancy* table, const Redraw* redraw, uint64_t taken_out, double* sums
) noexcept nogil:
    """The sums of c(u) q(u), c(ū) q(u) and q(u), each over p r^taken_out."""
    cdef Row row
    cdef double on_fuller, on_emptier
    cdef size_t i
    sums[0] = sums[1] = sums[2] = 0
    for i in range(table.count):
        row = table.rows[i]
        if row.emptier < taken_out:
            continue
        on_fuller = all_miss(redraw, row.fuller - taken_out) * some_hit(redraw, row.emptier)
        on_emptier = all_miss(redraw, row.emptier - taken_out) * some_hit(redraw, row.fuller)
        sums[0] += row.pairs * (row.fuller * on_fuller + row.emptier * on_emptier)
        sums[1] += row.pairs * (row.emptier * on_fuller + row.fuller * on_emptier)
        sums[2] += row.pairs * (on_fuller + on_emptier)


cdef uint64_t least_emptier(const Occupancy* table, uint64_t floor) noexcept nogil:
    cdef uint64_t least = UINT64_MAX
    cdef size_t i
    for i in range(table.count):
        if floor <= table.rows[i].emptier < least:
            least = table.rows[i].emptier
    return 0 if least == UINT64_MAX else least


cdef void compute_risks(const Occupancy* table, bint as_log, double* out) noexcept nogil:
    """The train, antipodal and population risks, or their logarithms."""
    if table.k == 2 * table.d:
        out[0] = out[1] = out[2] = blind_error_chance(table.d, table.n, as_log)
        return
    cdef Redraw redraw = redraw_of(table.k)
    cdef double[3] sums
    cdef uint64_t taken_out = 0
    cdef size_t i
    for i in range(3):
        # For a logarithm, the power of r that all terms share is kept apart, since it may
        # underflow. A pair with an empty side adds nothing to the train risk.
        if as_log:
            taken_out = least_emptier(table, i == 0)
        if as_log or i == 0:
            sum_errors(table, &redraw, taken_out, sums)
        if i < 2:
            out[i] = halved(sums[i] / table.n, table.k, as_log)
        else:
            out[i] = halved(sums[i], 2 * table.d, as_log)
        out[i] = times_all_miss(out[i], &redraw, taken_out)


def pair_counts(cnp.ndarray rows, size_t d, size_t k, uint64_t n):
    cdef Occupancy table = borrow_rows(rows, d, k, n)
    cdef uint128_t[2] counts
    count_pairs(&table, counts)
    return as_int(counts[0]), as_int(counts[1])


def risks(cnp.ndarray rows, size_t d, size_t k, uint64_t n, bint as_log):
    cdef Occupancy table = borrow_rows(rows, d, k, n)
    cdef double[3] out
    compute_risks(&table, as_log, out)
    return out[0], out[1], out[2]
