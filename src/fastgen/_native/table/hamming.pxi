"""Hamming distances between signs and packed 0/1 functions."""

import numpy as np

cimport numpy as cnp

from fastgen._native.backend cimport table_kernels
from fastgen._native.kernels.table.api cimport FG_BEST, FG_EVERY, fg_bit_rows


cdef enum:
    DRAWS_AT_ONCE = 1024


cdef int nearest_distances(
    const uint64_t* functions, size_t m, const uint64_t* signs, size_t draws, size_t n,
    uint64_t* out,
) noexcept nogil:
    cdef size_t width = (n + 63) // 64, first = 0, count
    cdef fg_bit_rows rows = fg_bit_rows(functions, m, n, width)
    if n == 0:
        for first in range(draws):
            out[first] = 0
        return 0
    while first < draws:
        count = min(<size_t>DRAWS_AT_ONCE, draws - first)
        if table_kernels().distances(
            &rows, signs + first * width, count, False, FG_BEST, out + first
        ):
            return -1
        first += count
    return 0


def distances(
    cnp.ndarray functions, size_t n, cnp.ndarray signs, size_t draws, bint by_example, bint every
):
    """The (m, draws) distances if `every`, else the (1, draws) least ones.

    The words of each row of `functions` are adjacent, and `signs` is in C order.
    """
    cdef size_t m = cnp.PyArray_DIM(functions, 0)
    cdef fg_bit_rows rows = fg_bit_rows(
        words_of(functions), m, n, cnp.PyArray_STRIDE(functions, 0) // 8
    )
    cdef cnp.ndarray out = new_matrix(m if every else 1, draws, cnp.NPY_INT64)
    cdef int status
    with nogil:
        if by_example or every or rows.stride != (n + 63) // 64:
            status = table_kernels().distances(
                &rows, words_of(signs), draws, by_example, FG_EVERY if every else FG_BEST,
                words_of(out),
            )
        else:
            status = nearest_distances(rows.start, m, words_of(signs), draws, n, words_of(out))
    check(status)
    return out


def disagreements(cnp.ndarray a, cnp.ndarray b, size_t n):
    """The (len(a), len(b)) counts of bits that differ, between zero-padded rows of `n` bits.

    It is quickest with 512 or 1024 rows in `b`, and several hundred in `a`.
    """
    cdef object rows
    for rows in (a, b):
        if rows.dtype != np.uint64 or rows.ndim != 2 or rows.shape[1] != (n + 63) // 64:
            raise ValueError(f"disagreements needs rows of {n} bits in words, got {rows.shape}")
    if not (cnp.PyArray_SIZE(a) and cnp.PyArray_SIZE(b)):
        return np.zeros((len(a), len(b)), np.int64)
    return distances(np.ascontiguousarray(a), n, np.ascontiguousarray(b), len(b), False, True)


def distance_total(cnp.ndarray functions, uint64_t first, uint64_t count, int dimension):
    """The sum of least distances from `count` points, one subcube at a time, to one-word rows."""
    cdef size_t m = cnp.PyArray_DIM(functions, 0)
    cdef uint64_t total = 0, part = 0, stop = first + count
    cdef int status = 0
    with nogil:
        while first < stop and not status:
            status = table_kernels().distance_total(words_of(functions), m, first, dimension, &part)
            total += part
            first += <uint64_t>1 << dimension
    check(status)
    return total
