# The chance that the surrogate errs at a point, from the counts on the two sides of its pair.
#
# That is q(u) = r^c(u) (1 - r^c(ū)), where c(u) counts the sample's points with suffix u.


cdef enum:
    # Up to this count a product is quicker than `pow`, and exact for small k.
    FEW = 16


cdef struct Redraw:
    # A redrawn prefix hits a given one with chance p = 2^-k, and misses it with chance r = 1 - p.
    size_t k
    double r
    double log_r


cdef inline Redraw redraw_of(size_t k) noexcept nogil:
    cdef double p = ldexp(1, -<int>k)
    return Redraw(k, 1 - p, log1p(-p))


cdef inline double all_miss(const Redraw* redraw, uint64_t count) noexcept nogil:
    """r^count."""
    cdef double product = 1
    if count > FEW:
        return pow(redraw.r, count) if redraw.k <= 53 else exp(count * redraw.log_r)
    for _ in range(count):
        product *= redraw.r
    return product


cdef inline double some_hit(const Redraw* redraw, uint64_t count) noexcept nogil:
    """(1 - r^count) / p, which is at least 1 for a positive count, however small p is."""
    cdef double total = 0
    if redraw.k > 200:
        return count
    if count > FEW:
        return ldexp(-expm1(count * redraw.log_r), redraw.k)
    for _ in range(count):
        total = 1 + redraw.r * total
    return total


cdef inline double power_of_two(int exponent) noexcept nogil:
    """For exponents in -1022..1023. `ldexp` is a slow call."""
    cdef uint64_t bits = <uint64_t>(1023 + exponent) << 52
    cdef double power = 0
    memcpy(&power, &bits, 8)
    return power


cdef inline double scaled_down(double value, size_t times, bint as_log) noexcept nogil:
    """value / 2^times, or its logarithm."""
    cdef int exponent = -<int>times
    cdef double result = value * power_of_two(exponent) if times < 1023 else ldexp(value, exponent)
    if not as_log:
        return result
    return log(result) if result > 1e-300 else log(value) - times * log(2)


cdef inline double times_all_miss(
    double log_value, const Redraw* redraw, uint64_t count
) noexcept nogil:
    return log_value + count * redraw.log_r if count else log_value


cdef double error_chance(
    const Redraw* redraw, uint64_t own, uint64_t opposite, bint as_log
) noexcept nogil:
    """q(u) for k < 2d, from c(u) and c(ū)."""
    if as_log:
        return times_all_miss(scaled_down(some_hit(redraw, opposite), redraw.k, True), redraw, own)
    if not redraw.k:
        return (own == 0) & (opposite != 0)
    if not opposite:
        return 0
    return scaled_down(all_miss(redraw, own) * some_hit(redraw, opposite), redraw.k, False)


cdef double error_chance_without_suffix(size_t d, uint64_t n, bint as_log) noexcept nogil:
    """q for k = 2d: (1 - 1/N)^n - (1 - 2/N)^n with N = 4^d."""
    cdef Redraw point = redraw_of(2 * d), pair = redraw_of(2 * d - 1)
    cdef double scaled = 0, cells
    cdef uint64_t i
    if n <= FEW:
        for i in range(n):
            scaled = point.r * scaled + all_miss(&pair, i)
        return scaled_down(scaled, 2 * d, as_log)
    if d > 100:
        return scaled_down(n, 2 * d, as_log)
    cells = ldexp(1, 2 * d)
    scaled = -expm1(n * log1p(-1 / (cells - 1)))
    if as_log:
        return times_all_miss(scaled_down(scaled, 0, True), &point, n)
    return exp(n * point.log_r) * scaled
