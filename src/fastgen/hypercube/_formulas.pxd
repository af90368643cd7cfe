from libc.math cimport exp, expm1, ldexp, log, log1p, pow
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from fastgen._native.kernels.cube.api cimport uint128_t
from fastgen.hypercube._table cimport Occupancy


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


cdef inline double halved(double value, size_t times, bint as_log) noexcept nogil:
    """value / 2^times, or its logarithm."""
    cdef uint64_t bits = <uint64_t>(1023 - times) << 52
    cdef double result = 0
    memcpy(&result, &bits, 8)  # 2^-times, if that is a normal float. `ldexp` is a slow call.
    result = value * result if times < 1023 else ldexp(value, -<int>times)
    if not as_log:
        return result
    return log(result) if result > 1e-300 else log(value) - times * log(2)


cdef inline object as_int(uint128_t count):
    cdef uint64_t high = <uint64_t>(count >> 64), low = <uint64_t>count
    return <object>high << 64 | <object>low if high else <object>low


cdef void count_pairs(const Occupancy* table, uint128_t* out) noexcept nogil
cdef void compute_risks(const Occupancy* table, bint as_log, double* out) noexcept nogil
cdef double error_chance(
    const Redraw* redraw, uint64_t own, uint64_t opposite, bint as_log
) noexcept nogil
cdef double blind_error_chance(size_t d, uint64_t n, bint as_log) noexcept nogil
