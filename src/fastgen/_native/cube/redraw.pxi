# The chance that the surrogate errs at a point, from the counts on the two sides of its pair.
#
# That is q(u) = r^c(u) (1 - r^c(ū)), where c(u) counts the sample's points with suffix u.


cdef enum:
    # Up to this count a product is quicker than `pow`, and exact for small k.
    FEW = 16
    CACHED_POWERS = 2048


cdef struct Powers:
    # For a count c: r^c, and (1 - r^c) / p in the scale of exact sums.
    double miss
    double hit


cdef struct CachedPowers:
    uint64_t count  # plus one, so that zeroed memory is an empty cache
    Powers powers


cdef struct Redraw:
    # A redrawn prefix hits a given one with chance p = 2^-k, and misses it with chance r = 1 - p.
    size_t k
    double r
    double log_r
    CachedPowers* cache  # CACHED_POWERS places for one thread, or NULL


cdef inline Redraw redraw_of(size_t k) noexcept nogil:
    cdef double p = ldexp(1, -<int>k)
    return Redraw(k, 1 - p, log1p(-p), NULL)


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


cdef Powers compute_powers(const Redraw* redraw, uint64_t count) noexcept nogil:
    """A count is split into a multiple of FEW and the rest, which nearby counts find cached."""
    cdef uint64_t rest = count % FEW
    cdef double scale = power_of_two(SUM_SCALE_BITS)
    if rest == 0 or rest == count:
        return Powers(all_miss(redraw, count), some_hit(redraw, count) * scale)
    cdef Powers low = powers_of(redraw, rest), high = powers_of(redraw, count - rest)
    return Powers(high.miss * low.miss, high.hit + high.miss * low.hit)


cdef inline Powers powers_of(const Redraw* redraw, uint64_t count) noexcept nogil:
    if redraw.cache == NULL:
        return compute_powers(redraw, count)
    cdef CachedPowers* place = redraw.cache + count % CACHED_POWERS
    if place.count != count + 1:
        place.powers = compute_powers(redraw, count)
        place.count = count + 1
    return place.powers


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
