# Shows NumPy arrays to the C kernels, without copying them.

from libc.stdint cimport uint64_t

from fastgen._native.kernels.table.api cimport fg_bit_rows, fg_grid


cdef inline uint64_t* words_of(cnp.ndarray array) noexcept nogil:
    return <uint64_t*>cnp.PyArray_DATA(array)


cdef inline double* doubles_of(cnp.ndarray array) noexcept nogil:
    return <double*>cnp.PyArray_DATA(array)


cdef fg_bit_rows as_bit_rows(cnp.ndarray words, size_t bits) noexcept:
    """The words within a row must be adjacent."""
    return fg_bit_rows(words_of(words), words.shape[0], bits, words.strides[0] // 8)


cdef fg_grid as_grid(cnp.ndarray block) noexcept:
    return fg_grid(
        cnp.PyArray_BYTES(block), block.shape[0], block.shape[1], cnp.PyArray_ITEMSIZE(block),
        block.strides[0], block.strides[1],
    )


cdef int require_scratch(bint had_memory) except -1 nogil:
    if not had_memory:
        raise MemoryError("no memory left for the scratch space of a kernel on a table")
    return 0
