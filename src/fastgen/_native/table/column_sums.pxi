"""One pass over a block of losses checks their range and takes two sums for each column."""

cimport cython
from libc.math cimport NAN
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

cdef enum:
    LANES = 8
    ROWS = 4
    # Flags are counted in bytes, for a run of columns that stays in the first cache.
    RUN = 4096
    MOST_IN_BYTE = 240


cdef struct Range:
    double low
    double high
    double scale


cdef inline double _inside(double loss, Range limits) noexcept nogil:
    """0 at either end of the range, positive between them, and NaN outside."""
    cdef double product = (loss - limits.low) * ((limits.high - loss) * limits.scale)
    return NAN if product < 0 else product


cdef void _down_column(
    const cython.floating* losses, Py_ssize_t n, Range limits, double* total, double* inside
) noexcept nogil:
    cdef double totals[LANES]
    cdef double insides[LANES]
    cdef Py_ssize_t i, j
    for j in range(LANES):
        totals[j] = insides[j] = 0
    for i in range(n // LANES):
        _across_rows(losses + i * LANES, 0, 1, LANES, limits, totals, insides)
    _across_rows(losses + n - n % LANES, 0, 1, n % LANES, limits, totals, insides)
    for j in range(LANES):
        total[0] += totals[j]
        inside[0] += insides[j]


cdef inline void _across_rows(
    const cython.floating* losses,
    Py_ssize_t stride,
    Py_ssize_t rows,
    Py_ssize_t m,
    Range limits,
    double* totals,
    double* insides,
) noexcept nogil:
    cdef double total, inside, loss
    cdef Py_ssize_t i, j
    for j in range(m):
        total, inside = totals[j], insides[j]
        for i in range(rows):
            loss = losses[i * stride + j]
            total += loss - limits.low
            inside += _inside(loss, limits)
        totals[j], insides[j] = total, inside


def tally(const cython.floating[:, :] block, double low, double high, double[:, ::1] sums):
    """Set sums[0] to Σu and sums[1] to Σu(1 - u), for u = (loss - low) / (high - low).

    The second is NaN for a column with a loss out of range. `block` is aligned and not empty, and
    its rows or its columns are contiguous.
    """
    cdef Py_ssize_t n = block.shape[0], m = block.shape[1], size = sizeof(cython.floating), i, j
    cdef Py_ssize_t stride = block.strides[0] // size
    cdef Range limits = Range(low, high, 1 / (high - low))
    cdef double* totals = &sums[0, 0]
    cdef double* insides = &sums[1, 0]
    if sums.shape[0] != 2 or sums.shape[1] != m or (stride != 1 and block.strides[1] != size):
        raise ValueError("tally needs contiguous rows or columns, and two sums for each column")
    sums[:, :] = 0
    with nogil:
        if stride == 1:
            for j in range(m):
                _down_column(&block[0, j], n, limits, totals + j, insides + j)
        else:
            for i in range(n // ROWS):
                _across_rows(&block[i * ROWS, 0], stride, ROWS, m, limits, totals, insides)
            for i in range(n - n % ROWS, n):
                _across_rows(&block[i, 0], stride, 1, m, limits, totals, insides)
        for j in range(m):
            totals[j] /= high - low
            insides[j] /= high - low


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
    """Add each column's count of nonzero bytes to `totals`; the layout is as for `tally`."""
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


def settle(double[:, ::1] sums, double n):
    """Make the totals of 0/1 columns whole; return how many others there are, or -1 after a NaN."""
    cdef Py_ssize_t j, fractional = 0
    for j in range(sums.shape[1]):
        if sums[1, j] == 0:
            sums[0, j] = <long long>(sums[0, j] + 0.5)
        elif sums[1, j] > 0:
            sums[0, j] = min(sums[0, j], n)
            fractional += 1
        else:
            return -1
    return fractional
