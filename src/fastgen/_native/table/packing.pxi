"""Runs the packing kernels on one block of a table."""

cimport numpy as cnp
from libc.stdint cimport uint64_t

from fastgen._native.backend cimport table_kernels
from fastgen._native.kernels.table.api cimport FG_DONE, FG_NO_MEMORY, fg_bit_code, fg_grid



def pack_block(cnp.ndarray block, tuple code, cnp.ndarray out, size_t row, size_t word):
    """Pack the rows of `block` into `out[row:, word:]`. False if an item is not a bit.

    `code` holds the fields of `fg_bit_code`, and `out` is a C-ordered array of words.
    """
    cdef fg_bit_code bit_code
    bit_code.zero, bit_code.zero_mask, bit_code.one, bit_code.checked = code
    cdef cnp.npy_intp* shape = cnp.PyArray_DIMS(block)
    cdef cnp.npy_intp* strides = cnp.PyArray_STRIDES(block)
    if shape[0] == 0 or shape[1] == 0:
        return True
    # Read in the order of memory. The stride of an axis of length 1 means nothing.
    cdef bint across = shape[0] > 1 and (shape[1] == 1 or abs(strides[0]) < abs(strides[1]))
    cdef fg_grid grid
    grid.start = cnp.PyArray_BYTES(block)
    grid.item_size = cnp.PyArray_ITEMSIZE(block)
    grid.lines, grid.line_stride = shape[across], strides[across]
    grid.length, grid.item_stride = shape[1 - across], strides[1 - across]
    cdef size_t stride = cnp.PyArray_DIM(out, 1)
    cdef uint64_t* words = <uint64_t*>cnp.PyArray_DATA(out) + row * stride + word
    cdef int status
    with nogil:
        if across:
            status = table_kernels().pack_across(&grid, &bit_code, words, stride)
        else:
            status = table_kernels().pack_along(&grid, &bit_code, words, stride)
    if status == FG_NO_MEMORY:
        raise MemoryError("no memory left to pack a table")
    return status == FG_DONE
