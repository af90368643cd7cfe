# Draws packed signs, and turns them from one layout to the other.

from fastgen._native.pcg cimport Pcg, pcg_fill_rows, pcg_start


def random_rows(bytes key, size_t count, size_t bits):
    """`count` zero-padded rows of `bits` random bits, from the stream of `key`."""
    cdef cnp.ndarray rows = np.empty((count, (bits + 63) // 64), np.uint64)
    cdef Pcg stream = pcg_start(key)
    with nogil:
        pcg_fill_rows(&stream, words_of(rows), count, bits)
    return rows


def transposed(cnp.ndarray words, size_t bits):
    """Row j of the result holds bit j of every row of `words`."""
    cdef fg_bit_rows rows = as_bit_rows(words, bits)
    cdef cnp.ndarray out = np.empty((bits, (rows.count + 63) // 64), np.uint64)
    with nogil:
        require_scratch(table_kernels().transpose(&rows, words_of(out)))
    return out
