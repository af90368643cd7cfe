# Draws packed signs, and turns them from one layout to the other.

from fastgen._native.pcg cimport Pcg, pcg_fill, pcg_start


def random_rows(bytes key, size_t count, size_t bits):
    """`count` zero-padded rows of `bits` random bits, from the stream of `key`."""
    cdef size_t width = (bits + 63) // 64, i
    cdef cnp.ndarray rows = np.empty((count, width), np.uint64)
    cdef uint64_t* words = words_of(rows)
    cdef Pcg stream = pcg_start(key)
    with nogil:
        pcg_fill(&stream, words, count * width)
        if bits % 64:
            for i in range(count):
                words[(i + 1) * width - 1] &= (<uint64_t>1 << bits % 64) - 1
    return rows


def transposed(cnp.ndarray words, size_t bits):
    """Row j of the result holds bit j of every row of `words`."""
    cdef fg_bit_rows rows = as_bit_rows(words, bits)
    cdef cnp.ndarray out = np.empty((bits, (rows.count + 63) // 64), np.uint64)
    with nogil:
        require_scratch(table_kernels().transpose(&rows, words_of(out)))
    return out
