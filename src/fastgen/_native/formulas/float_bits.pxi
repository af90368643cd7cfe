"""Conversions through a float's bits, which AVX2 can do on several numbers at once."""


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double from_bits(uint64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline double small_whole(uint64_t whole) noexcept nogil:
    """A whole number below 2**52, as a float."""
    return from_bits(whole | bits_of(2.0 ** 52)) - 2.0 ** 52


cdef inline double exponent_field(double value) noexcept nogil:
    """1023 + floor(log2(value)) for a positive normal float, and 0 for a smaller one."""
    return small_whole(bits_of(value) >> 52)


cdef inline double nan_if_nan(double value) noexcept nogil:
    """NaN or 0. Adding it to a result passes a NaN on without a branch."""
    return value if value != value else 0


cdef inline double two_to(double exponent) noexcept nogil:
    """2**exponent, for a whole exponent of a normal float."""
    return from_bits(bits_of(exponent + (2.0 ** 52 + 1023)) << 52)
