"""Moments of a sample, and the interval that they give for the mean of values in [0, 1]."""

cimport cython
from libc.math cimport INFINITY, expm1, fabs, sqrt

cdef enum:
    # Sums are taken a block at a time, in lanes, which vectorises and keeps rounding small.
    BLOCK = 1024
    OLD_LANES = 8


def moments(const double[::1] values):
    """The mean, the sum of squared deviations from it, the least value and the greatest."""
    cdef Py_ssize_t start = 0, count, i, j, whole, n = values.shape[0]
    cdef double mean = 0, squares = 0, least = INFINITY, greatest = -INFINITY
    cdef double shift, total, spread, value, step
    cdef double totals[OLD_LANES]
    cdef double spreads[OLD_LANES]
    cdef const double* block
    with nogil:
        while start < n:
            block = &values[start]
            count = min(<Py_ssize_t>BLOCK, n - start)
            whole = count - count % OLD_LANES
            shift = block[0]
            total = spread = 0
            for j in range(OLD_LANES):
                totals[j] = spreads[j] = 0
            for i in range(whole // OLD_LANES):
                for j in range(OLD_LANES):
                    value = block[i * OLD_LANES + j] - shift
                    totals[j] += value
                    spreads[j] += value * value
            for i in range(whole, count):
                value = block[i] - shift
                total += value
                spread += value * value
            for j in range(OLD_LANES):
                total += totals[j]
                spread += spreads[j]
            for i in range(count):
                if not least <= block[i] <= greatest:
                    least, greatest = min(least, block[i]), max(greatest, block[i])
            step = shift - mean + total / count
            mean += step * (count / <double>(start + count))
            squares += max(spread - total * (total / count), 0.0)
            squares += step * (start / <double>(start + count)) * step * count
            start += count
    return mean, squares, least, greatest


cdef double bernstein(double variance, double n, double level) noexcept nogil:
    """The empirical Bernstein radius for n values in [0, 1] of this unbiased variance.

    It rests on two events, each failing with probability exp(-level): Bernstein's inequality on one
    side, and Theorem 10 of Maurer and Pontil (2009) on the variance.
    """
    return sqrt(2 * variance * level / n) + 7 * level / (3 * (n - 1)) if n > 1 else 1


@cython.ufunc
cdef double bernstein_radius(double variance, double n, double level) noexcept nogil:
    return bernstein(variance, n, level)


cdef double _far_reach(double mean, double rate) noexcept nogil:
    # The divergence is convex in w = -ln(1 - x / rest), so every Newton step ends above the root.
    cdef double rest = 1 - mean, w = sqrt(2 * mean * rate / rest) + rate / rest, reach, step
    for _ in range(60):
        reach = -rest * expm1(-w)
        step = (rest * w - mean * quick_log1p(reach / mean) - rate) * (mean + reach) / reach
        w -= step
        if fabs(step) <= 1e-6 * w:
            break
    return -rest * expm1(-w)


cdef double _near_reach(double mean, double rate) noexcept nogil:
    """For a rate below half of min(mean, 1 - mean): a series, then a step or two of Halley's."""
    cdef double rest = 1 - mean, spread = mean * rest, first = sqrt(2 * rate * spread)
    cdef double reach = first + rate * (rest - mean) * (2 / 3.), excess, end, step
    reach += first * rate * (1 - 13 * spread) / (18 * spread)
    for _ in range(8):
        excess = -rest * quick_log1p(-reach / rest) - mean * quick_log1p(reach / mean) - rate
        end = (mean + reach) * (rest - reach)
        step = excess * reach * end / (reach * reach - excess * (spread + reach * reach) / 2)
        reach -= step
        if fabs(step) <= 1e-4 * reach:
            break
    return reach * (1 + 1e-11)


cdef double entropy_reach(double mean, double rate, double limit) noexcept nogil:
    """The x > 0 with kl(mean, mean + x) = rate, or `limit` if that is less."""
    cdef double rest = 1 - mean
    if rest <= 0:
        return 0
    if mean < 1e-300:
        return min(-expm1(-rate), limit)
    # The divergence is at most x**2 over twice the least variance of a coin on the way.
    if limit * limit <= 2 * rate * min(mean * rest, (mean + limit) * (rest - limit)):
        return limit
    if 2 * rate < min(mean, rest):
        return min(_near_reach(mean, rate), limit)
    return min(_far_reach(mean, rate), limit)


def mean_margins(double mean, double variance, double n, double level):
    """How far the true mean may lie below and above `mean`, unless one of three events fails."""
    cdef double limit = bernstein(variance, n, level)
    return entropy_reach(1 - mean, level / n, limit), entropy_reach(mean, level / n, limit)
