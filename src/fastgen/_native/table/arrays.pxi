# What the compiled modules of this package share. Their callers see to dtypes and shapes.

cimport numpy as cnp
from libc.stdint cimport uint64_t

from fastgen._native.kernels.table.api cimport FG_NO_MEMORY


cdef inline cnp.ndarray new_matrix(size_t rows, size_t columns, int dtype):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2, shape, dtype, 0)


cdef inline uint64_t* words_of(cnp.ndarray array) noexcept nogil:
    return <uint64_t*>cnp.PyArray_DATA(array)


cdef inline int check(int status) except -1:
    if status == FG_NO_MEMORY:
        raise MemoryError("no memory left for a Rademacher kernel's scratch space")
    return 0
