# The surrogate's risks, in floats, from the occupancy table.
#
# Each pair adds a term to three exact sums. A tracker, which adds and removes terms in any order,
# therefore gives the same floats as a recount. Sums are formed over q / p and scaled last, so
# nothing cancels or underflows on the way to a representable answer.


cdef struct RiskSums:
    # Over all suffixes u, the sums of c(u) q(u), c(ū) q(u) and q(u), each divided by p.
    ExactSum[3] sums


cdef inline void add_pair_terms(
    RiskSums* total, double a, double b, Powers of_a, Powers of_b, int64_t times
) noexcept nogil:
    """Add `times` pairs that hold a and b points. Swapping the sides changes no bit."""
    cdef double on_a = of_a.miss * of_b.hit, on_b = of_b.miss * of_a.hit
    sum_add(&total.sums[0], a * on_a + b * on_b, times)
    sum_add(&total.sums[1], b * on_a + a * on_b, times)
    sum_add(&total.sums[2], on_a + on_b, times)


cdef void sum_pair_terms(
    const Occupancy* occupancy, const Redraw* redraw, uint64_t taken_out, RiskSums* total
) noexcept nogil:
    """Set `total` to the sums of a whole table, divided by r^taken_out."""
    cdef OccupancyRow row
    cdef Powers fuller, emptier
    cdef size_t i
    memset(total, 0, sizeof(RiskSums))
    for i in range(occupancy.count):
        row = occupancy.rows[i]
        if row.emptier < taken_out:
            continue
        fuller, emptier = powers_of(redraw, row.fuller), powers_of(redraw, row.emptier)
        if taken_out:
            fuller.miss = all_miss(redraw, row.fuller - taken_out)
            emptier.miss = all_miss(redraw, row.emptier - taken_out)
        add_pair_terms(total, row.fuller, row.emptier, fuller, emptier, row.pairs)


cdef inline double risk_from_sums(
    RiskSums* total, size_t i, size_t d, size_t k, uint64_t n, bint as_log
) noexcept nogil:
    cdef double value = sum_value(&total.sums[i])
    cdef double risk = scaled_down(
        value / n if i < 2 else value, (k if i < 2 else 2 * d) + SUM_SCALE_BITS, as_log
    )
    return min(risk, 0.0 if as_log else 1.0)  # Rounding may have passed 1.


cdef uint64_t least_emptier(const Occupancy* occupancy, uint64_t floor) noexcept nogil:
    cdef uint64_t least = UINT64_MAX
    cdef size_t i
    for i in range(occupancy.count):
        if floor <= occupancy.rows[i].emptier < least:
            least = occupancy.rows[i].emptier
    return 0 if least == UINT64_MAX else least


cdef void compute_risks(
    const Occupancy* occupancy, const Redraw* redraw, bint as_log, double* out
) noexcept nogil:
    """The train, antipodal and population risks, or their logarithms."""
    if occupancy.k == 2 * occupancy.d:
        out[0] = out[1] = out[2] = error_chance_without_suffix(occupancy.d, occupancy.n, as_log)
        return
    cdef RiskSums sums
    cdef uint64_t taken_out = 0
    cdef size_t i
    for i in range(3):
        # For a logarithm, the power of r that all terms share is kept apart, since it may
        # underflow. A pair with an empty side adds nothing to the train risk.
        if as_log:
            taken_out = least_emptier(occupancy, i == 0)
        if as_log or i == 0:
            sum_pair_terms(occupancy, redraw, taken_out, &sums)
        out[i] = risk_from_sums(&sums, i, occupancy.d, occupancy.k, occupancy.n, as_log)
        out[i] = times_all_miss(out[i], redraw, taken_out)


def risks(cnp.ndarray rows, size_t d, size_t k, uint64_t n, bint as_log):
    cdef Occupancy occupancy = occupancy_of(rows, d, k, n)
    cdef double[3] out
    cdef Redraw redraw = redraw_of(k)
    compute_risks(&occupancy, &redraw, as_log, out)
    return out[0], out[1], out[2]
