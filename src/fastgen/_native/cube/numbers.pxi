# Small arithmetic that several files share.


cdef inline size_t power_of_two_from(size_t least) noexcept nogil:
    cdef size_t power = 1
    while power < least:
        power *= 2
    return power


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


cdef inline size_t spread_bits(uint64_t key, unsigned bits) noexcept nogil:
    """The place of `key` in a cache of 2^bits places."""
    return key * 0x9E3779B97F4A7C15ULL >> (64 - bits)
