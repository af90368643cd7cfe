# A sum of non-negative floats, held in integers. Its value does not depend on the order of the
# terms, and a term that is taken out again leaves no trace.
#
# Bin j adds up the terms whose exponent field is in 32j..32j + 31. Each gives its 53-bit mantissa,
# shifted by at most 31 bits, so a bin stays under 2^126 for up to 2^42 terms.


cdef enum:
    SUM_BINS = 41
    # Terms are below 2^130, and come multiplied by 2^SUM_SCALE_BITS. Then none is subnormal, bins 0
    # and 1 get only zeros, and the usual terms, from 2^-16 to 2^16, share one bin.
    SUM_SCALE_BITS = 145


cdef struct ExactSum:
    uint64_t used_bins
    uint128_t[SUM_BINS] bins


cdef inline void sum_add(ExactSum* total, double term, int64_t times) noexcept nogil:
    """Add `term`, or take it out if `times` is negative."""
    cdef uint64_t bits = 0
    memcpy(&bits, &term, 8)
    cdef uint128_t shifted = bits << 12 >> 12 | 1ULL << 52
    shifted *= 1ULL << (bits >> 52 & 31)
    total.bins[bits >> 57] += shifted * <uint128_t>times
    if times > 0:
        total.used_bins |= 1ULL << (bits >> 57)


cdef inline double sum_value(ExactSum* total) noexcept nogil:
    """The sum, to within a few roundings."""
    cdef uint64_t high, low, left = total.used_bins & ~3ULL
    cdef double value = 0
    cdef int j
    while left:
        j = 63 - leading_zeros(left)
        high, low = <uint64_t>(total.bins[j] >> 63), <uint64_t>total.bins[j] << 1 >> 1
        left ^= 1ULL << j
        if high | low:
            value += (<int64_t>high * power_of_two(63) + <int64_t>low) * power_of_two(32 * j - 1075)
            left &= ~0ULL << max(j - 4, 0)  # Lower bins add up to under 2^-80 of this one.
        else:
            total.used_bins ^= 1ULL << j
    return value
