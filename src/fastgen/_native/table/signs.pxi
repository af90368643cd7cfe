"""Draws packed signs, and turns them from one layout to the other."""

cimport numpy as cnp
from libc.stdint cimport uint64_t

from fastgen._native.backend cimport table_kernels
from fastgen._native.kernels.table.api cimport fg_bit_rows
from fastgen._native.pcg cimport Pcg, pcg_fill, pcg_start



def random_rows(bytes key, size_t count, size_t bits):
    """`count` zero-padded rows of `bits` random bits, from the stream of `key`."""
    cdef size_t width = (bits + 63) // 64, i
    cdef cnp.ndarray rows = new_matrix(count, width, cnp.NPY_UINT64)
    cdef uint64_t* words = words_of(rows)
    cdef Pcg stream = pcg_start(key)
    with nogil:
        pcg_fill(&stream, words, count * width)
        if bits % 64:
            for i in range(count):
                words[(i + 1) * width - 1] &= (<uint64_t>1 << bits % 64) - 1
    return rows


def transposed(cnp.ndarray words, size_t bits):
    """Row j of the result holds bit j of every row of `words`, which is in C order."""
    cdef fg_bit_rows rows = fg_bit_rows(
        words_of(words), cnp.PyArray_DIM(words, 0), bits, cnp.PyArray_DIM(words, 1)
    )
    cdef cnp.ndarray out = new_matrix(bits, (rows.count + 63) // 64, cnp.NPY_UINT64)
    cdef int status
    with nogil:
        status = table_kernels().transpose(&rows, words_of(out))
    check(status)
    return out
