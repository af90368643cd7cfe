# The surrogate's risks, in floats, from the occupancy table.
#
# Sums are formed over q / p and scaled last, so nothing cancels or underflows on the way to a
# representable answer.


cdef void sum_errors(
    const Occupancy* occupancy, const Redraw* redraw, uint64_t taken_out, double* sums
) noexcept nogil:
    """The sums of c(u) q(u), c(ū) q(u) and q(u), each over p r^taken_out."""
    cdef OccupancyRow row
    cdef double on_fuller, on_emptier
    cdef size_t i
    sums[0] = sums[1] = sums[2] = 0
    for i in range(occupancy.count):
        row = occupancy.rows[i]
        if row.emptier < taken_out:
            continue
        on_fuller = all_miss(redraw, row.fuller - taken_out) * some_hit(redraw, row.emptier)
        on_emptier = all_miss(redraw, row.emptier - taken_out) * some_hit(redraw, row.fuller)
        sums[0] += row.pairs * (row.fuller * on_fuller + row.emptier * on_emptier)
        sums[1] += row.pairs * (row.emptier * on_fuller + row.fuller * on_emptier)
        sums[2] += row.pairs * (on_fuller + on_emptier)


cdef uint64_t least_emptier(const Occupancy* occupancy, uint64_t floor) noexcept nogil:
    cdef uint64_t least = UINT64_MAX
    cdef size_t i
    for i in range(occupancy.count):
        if floor <= occupancy.rows[i].emptier < least:
            least = occupancy.rows[i].emptier
    return 0 if least == UINT64_MAX else least


cdef void compute_risks(const Occupancy* occupancy, bint as_log, double* out) noexcept nogil:
    """The train, antipodal and population risks, or their logarithms."""
    if occupancy.k == 2 * occupancy.d:
        out[0] = out[1] = out[2] = error_chance_without_suffix(occupancy.d, occupancy.n, as_log)
        return
    cdef Redraw redraw = redraw_of(occupancy.k)
    cdef double[3] sums
    cdef uint64_t taken_out = 0
    cdef size_t i
    for i in range(3):
        # For a logarithm, the power of r that all terms share is kept apart, since it may
        # underflow. A pair with an empty side adds nothing to the train risk.
        if as_log:
            taken_out = least_emptier(occupancy, i == 0)
        if as_log or i == 0:
            sum_errors(occupancy, &redraw, taken_out, sums)
        if i < 2:
            out[i] = scaled_down(sums[i] / occupancy.n, occupancy.k, as_log)
        else:
            out[i] = scaled_down(sums[i], 2 * occupancy.d, as_log)
        out[i] = times_all_miss(out[i], &redraw, taken_out)


def risks(cnp.ndarray rows, size_t d, size_t k, uint64_t n, bint as_log):
    cdef Occupancy occupancy = occupancy_of(rows, d, k, n)
    cdef double[3] out
    compute_risks(&occupancy, as_log, out)
    return out[0], out[1], out[2]
