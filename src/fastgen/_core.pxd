# What `capi` takes from the core. The definitions are in _native/cube/.

from libc.stdint cimport uint64_t, uint8_t

from fastgen._native.kernels.cube.api cimport uint128_t


cdef enum:
    # 2d must fit the int that `ldexp` takes.
    MAX_D = 1 << 29
    # n errors on each of 2^(nk) redraws must fit in a word.
    MOST_REDRAWN_BITS = 56


cdef enum Quantity:
    PAIR_COUNTS  # two uint128_t
    RISKS  # three doubles
    SUP_DEVIATION  # one double
    ERRORS  # three uint64_t, as from `enumerate_blocks` at k = 0


cdef struct Points:
    const uint64_t* rows
    size_t n
    size_t d
    size_t width


cdef struct Totals:
    size_t d
    size_t k
    uint64_t n
    uint128_t equal
    uint128_t antipodal


cdef struct Tracker


cdef inline size_t row_width(size_t d) noexcept nogil:
    return (2 * d + 63) // 64


cdef inline Points points_at(const uint64_t* rows, size_t n, size_t d) noexcept nogil:
    return Points(rows, n, d, row_width(d))


cdef inline const Totals* totals_of(const void* tracker) noexcept nogil:
    """A tracker starts with its totals, so reading them takes no call."""
    return <const Totals*>tracker


cdef inline void total_pairs(const Totals* totals, uint128_t* out) noexcept nogil:
    """Equal, then antipodal. The empty suffix is its own complement."""
    out[0] = totals.equal
    out[1] = totals.antipodal if totals.k < 2 * totals.d else totals.equal


cdef bint has_padding(const uint64_t* rows, size_t count, size_t bits) noexcept nogil
cdef int label_points(Points points, uint8_t* out) noexcept nogil
cdef int find_antipodes(Points points, uint8_t* out) noexcept nogil
cdef int compute_from_sample(Points points, size_t k, Quantity quantity, void* out) noexcept nogil
cpdef uint64_t enumeration_blocks(size_t n, size_t k) noexcept nogil
cdef int enumerate_blocks(
    Points points, size_t k, uint64_t start, uint64_t stop, uint64_t* errors
) noexcept nogil
cdef Tracker* tracker_new(size_t d, size_t k, bint rows_outlive_it) noexcept nogil
cdef Tracker* tracker_copy(const Tracker* tracker) noexcept nogil
cdef void tracker_free(Tracker* tracker) noexcept nogil
cdef int tracker_update(
    Tracker* tracker, const uint64_t* old, size_t removed, const uint64_t* new, size_t added
) noexcept nogil
cdef int tracker_risks(Tracker* tracker, double* out) noexcept nogil
cdef int tracker_sup_deviation(Tracker* tracker, double* out) noexcept nogil
