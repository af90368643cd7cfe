cimport numpy as cnp
from libc.stdint cimport uint64_t, uint8_t

from fastgen._native.kernels.cube.api cimport fg_suffix
from fastgen._native.pcg cimport Pcg


cdef enum:
    # 2d must fit the int that `ldexp` takes.
    MAX_D = 1 << 29


cdef struct Points:
    const uint64_t* rows
    size_t n
    size_t d
    size_t width


cdef inline size_t row_width(size_t d) noexcept nogil:
    return (2 * d + 63) // 64


cdef inline uint64_t padding_mask(size_t d) noexcept nogil:
    return ~(~0ULL >> (-2 * d & 63))


cdef inline Points points_at(const uint64_t* rows, size_t n, size_t d) noexcept nogil:
    return Points(rows, n, d, row_width(d))


cdef inline Points points_between(Points points, size_t start, size_t stop) noexcept nogil:
    return Points(points.rows + start * points.width, stop - start, points.d, points.width)


cdef inline fg_suffix suffix_of(size_t d, size_t k) noexcept nogil:
    cdef fg_suffix suffix
    suffix.width = row_width(d)
    suffix.bits = 2 * d - k
    suffix.first = min(k // 64, suffix.width - 1)
    suffix.shift = k % 64
    suffix.key_words = suffix.width - suffix.first if suffix.bits > 64 else 0
    suffix.mask = ~0ULL if suffix.bits >= 64 else (1ULL << suffix.bits) - 1
    suffix.padding = padding_mask(d)
    suffix.straddles = suffix.bits <= 64 < suffix.shift + suffix.bits
    return suffix


cdef Points borrow(cnp.ndarray words, size_t d) except *
cdef cnp.ndarray new_rows(size_t n, size_t width)
cdef cnp.ndarray new_vector(size_t n, int dtype)
cdef int check(int status) except -1
cdef int label_points(Points points, uint8_t* out) noexcept nogil
cdef bint has_padding(const uint64_t* rows, size_t count, size_t bits) noexcept nogil
cdef int check_padding(Points points) noexcept nogil
cdef void draw_points(Pcg* stream, uint64_t* out, size_t n, size_t d) noexcept nogil
