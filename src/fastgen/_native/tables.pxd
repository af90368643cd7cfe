from libc.stdint cimport uint64_t


# out[t] is the least Hamming distance from sign vector t to one of m >= 1 functions. Both arrays
# are rows of ceil(n / 64) words with zero padding. Re-entrant.
# Returns FASTGEN_OK or FASTGEN_NO_MEMORY.
cdef int nearest_distances(
    const uint64_t* functions, size_t m, const uint64_t* signs, size_t draws, size_t n,
    uint64_t* out,
) noexcept nogil
