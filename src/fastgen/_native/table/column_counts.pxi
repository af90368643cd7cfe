# Counts the true flags in each column of a table of bools.

from libc.stdint cimport uint8_t


def count_true(const uint8_t[:, :] block, double[::1] totals):
    """Add each column's count of nonzero bytes to `totals`. Rows or columns are contiguous."""
    cdef Py_ssize_t n = block.shape[0], m = block.shape[1], j
    cdef bint by_column = block.strides[0] == 1
    cdef fg_grid grid = fg_grid(NULL, n, 1 if by_column else m, 1, block.strides[0], 1)
    if totals.shape[0] != m or n >> 32 or not (by_column or block.strides[1] == 1):
        raise ValueError("count_true needs contiguous rows or columns, and a total for each column")
    with nogil:
        for j in range(m if by_column else min(m, 1)):
            grid.start = <const char*>&block[0, j]
            table_kernels().count_flags(&grid, &totals[j])
