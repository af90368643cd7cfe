# Checks one block of a two-valued table, and packs it into bits.

from fastgen._native.kernels.table.api cimport fg_bit_code


def pack_block(cnp.ndarray block, tuple code, cnp.ndarray out, size_t row, size_t word):
    """Pack the rows of `block` into `out[row:, word:]`. False if an item is not a bit.

    `code` holds the first four fields of `fg_bit_code`, and `out` is a C-ordered array of words.
    """
    cdef fg_bit_code bits
    bits.zero, bits.zero_mask, bits.one, bits.checked = code
    if not block.size:
        return True
    # Read in the order of memory. The stride of an axis of length 1 means nothing.
    cdef bint across = block.shape[0] > 1 and (
        block.shape[1] == 1 or abs(block.strides[0]) < abs(block.strides[1])
    )
    cdef fg_grid grid = as_grid(block.T if across else block)
    cdef size_t stride = out.shape[1]
    pack = table_kernels().pack_across if across else table_kernels().pack_along
    with nogil:
        require_scratch(pack(&grid, &bits, words_of(out) + row * stride + word, stride))
    return not bits.violated
