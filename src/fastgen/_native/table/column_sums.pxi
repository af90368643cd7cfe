# Counts the true flags in each column of a table of bools.

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

cdef enum:
    ROWS = 4
    # Flags are counted in bytes, for a run of columns that stays in the first cache.
    RUN = 4096
    MOST_IN_BYTE = 240


cdef inline uint8_t _bit(uint8_t flag) noexcept nogil:
    return flag if flag < 1 else 1  # NumPy reads any byte but 0 as True.


cdef Py_ssize_t _count_run(const uint8_t* flags, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t total = 0, start = 0, i
    cdef uint8_t partial
    while start < n:
        partial = 0
        for i in range(min(<Py_ssize_t>MOST_IN_BYTE, n - start)):
            partial += _bit(flags[start + i])
        total += partial
        start += MOST_IN_BYTE
    return total


cdef void _count_rows(
    const uint8_t* flags, Py_ssize_t stride, Py_ssize_t n, Py_ssize_t width, uint32_t* counts
) noexcept nogil:
    """Add the true flags of each of `width` <= RUN columns to `counts`."""
    cdef uint8_t partial[RUN]
    cdef const uint8_t* row
    cdef Py_ssize_t i = 0, j, stop
    while i < n:
        stop = min(i + MOST_IN_BYTE, n)
        memset(partial, 0, width)
        # Rows far apart arrive faster several at a time; adjacent ones, as a single stream.
        while stride != width and i + ROWS <= stop:
            row = flags + i * stride
            for j in range(width):
                partial[j] += (
                    _bit(row[j]) + _bit(row[stride + j])
                    + _bit(row[2 * stride + j]) + _bit(row[3 * stride + j])
                )
            i += ROWS
        while i < stop:
            row = flags + i * stride
            for j in range(width):
                partial[j] += _bit(row[j])
            i += 1
        for j in range(width):
            counts[j] += partial[j]


cdef void _count_contiguous(
    const uint8_t* flags, Py_ssize_t n, Py_ssize_t m, double* totals
) noexcept nogil:
    """Short rows that follow each other are read as fewer, longer rows, which fill vectors."""
    cdef uint32_t counts[RUN]
    cdef Py_ssize_t fold = max(1, min(RUN // m, n // 32)), folded = n // fold, i, j
    memset(counts, 0, fold * m * sizeof(uint32_t))
    _count_rows(flags, fold * m, folded, fold * m, counts)
    _count_rows(flags + folded * fold * m, 0, 1, n % fold * m, counts)
    for i in range(fold):
        for j in range(m):
            totals[j] += counts[i * m + j]


def count_true(const uint8_t[:, :] block, double[::1] totals):
    """Add each column's count of nonzero bytes to `totals`. Rows or columns are contiguous."""
    cdef Py_ssize_t n = block.shape[0], m = block.shape[1], stride = block.strides[0], i, j, width
    cdef uint32_t counts[RUN]
    if totals.shape[0] != m or n >> 32 or (stride != 1 and block.strides[1] != 1):
        raise ValueError("count_true needs contiguous rows or columns, and a total for each column")
    with nogil:
        if stride == 1:
            for j in range(m):
                totals[j] += _count_run(&block[0, j], n)
        elif stride == m <= RUN:
            _count_contiguous(&block[0, 0], n, m, &totals[0])
        else:
            for i in range((m + RUN - 1) // RUN):
                width = min(<Py_ssize_t>RUN, m - i * RUN)
                memset(counts, 0, width * sizeof(uint32_t))
                _count_rows(&block[0, i * RUN], stride, n, width, counts)
                for j in range(width):
                    totals[i * RUN + j] += counts[j]
