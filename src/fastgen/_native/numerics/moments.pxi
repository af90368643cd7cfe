"""One pass over a column gives its extremes and six power sums, at any scale.

The sums are of (x - least) / span. No term is negative, so nothing cancels when two parts of a
column are merged, and no power overflows or vanishes.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy, memset

from fastgen._native.backend import backend


cdef extern from "portability.h":
    ctypedef void avx2_void "FG_FOR_AVX2 void"

# The long loops are compiled twice. Both copies round alike.
cdef bint HAS_AVX2 = backend() in ("avx2", "avx512")

cdef enum:
    ORDER = 6
    # Values are copied to the first cache, a run of a few columns at a time. There they are read
    # in steps of LANES x DEPTH, a shape that compilers turn into vector code.
    RUN = 512
    COLUMNS = 4
    LANES = 16
    DEPTH = 4
    STEP = LANES * DEPTH
    PADDED_RUN = RUN + 8

# The least span that is divided by. Its inverse is finite.
cdef double LEAST_SPAN = 2.3e-308


cdef struct Moments:
    double least
    double greatest
    double mixed  # 1 if some value lies strictly between the extremes, else 0
    double sums[ORDER + 1]  # sums[0] is the count; all zeros is an empty column


cdef inline double _span(const Moments* moments) noexcept nogil:
    return max(moments.greatest - moments.least, LEAST_SPAN)


cdef void _shift_powers(double* sums, double shift) noexcept nogil:
    """Turn the power sums of u into those of u + shift, by Pascal's triangle."""
    cdef int i, k
    for i in range(ORDER):
        for k in range(ORDER, i, -1):
            sums[k] += shift * sums[k - 1]


cdef void _widen(Moments* moments, double least, double greatest) noexcept nogil:
    """Restate the sums for extremes that take in these two as well."""
    cdef Moments old = moments[0]
    cdef double ratio, power = 1
    cdef int k
    if old.sums[0] == 0:
        moments.least, moments.greatest = least, greatest
        return
    if least >= old.least and greatest <= old.greatest:
        return
    moments.least, moments.greatest = min(least, old.least), max(greatest, old.greatest)
    if (
        moments.least < old.least < moments.greatest
        or moments.least < old.greatest < moments.greatest
    ):
        moments.mixed = 1
    ratio = _span(&old) / _span(moments)
    for k in range(1, ORDER + 1):
        power *= ratio
        moments.sums[k] *= power
    _shift_powers(moments.sums, (old.least - moments.least) / _span(moments))


cdef inline (double, double) _extremes(const double* run, int steps) noexcept nogil:
    cdef double lows[LANES]
    cdef double highs[LANES]
    cdef double low, high, value
    cdef int step, lane, i
    for lane in range(LANES):
        lows[lane], highs[lane] = INFINITY, -INFINITY
    for step in range(steps):
        for lane in range(LANES):
            low, high = lows[lane], highs[lane]
            for i in range(DEPTH):
                value = run[step * STEP + i * LANES + lane]
                low = value if value < low else low
                high = value if value > high else high
            lows[lane], highs[lane] = low, high
    for lane in range(4):
        for i in range(4, LANES, 4):
            lows[lane] = min(lows[lane], lows[lane + i])
            highs[lane] = max(highs[lane], highs[lane + i])
    low, high = INFINITY, -INFINITY
    for lane in range(4):
        low, high = min(low, lows[lane]), max(high, highs[lane])
    return low, high


cdef inline void _add_powers(Moments* moments, const double* run, int steps) noexcept nogil:
    cdef double parts[ORDER][LANES]
    cdef double least = moments.least, scale = 1 / _span(moments)
    cdef double u, square, cube, s1, s2, s3, s4, s5, s6
    cdef int step, lane, i, k
    memset(parts, 0, sizeof(parts))
    for step in range(steps):
        for lane in range(LANES):
            s1, s2, s3 = parts[0][lane], parts[1][lane], parts[2][lane]
            s4, s5, s6 = parts[3][lane], parts[4][lane], parts[5][lane]
            for i in range(DEPTH):
                u = (run[step * STEP + i * LANES + lane] - least) * scale
                square = u * u
                cube = square * u
                s1, s2, s3 = s1 + u, s2 + square, s3 + cube
                s4, s5, s6 = s4 + square * square, s5 + square * cube, s6 + cube * cube
            parts[0][lane], parts[1][lane], parts[2][lane] = s1, s2, s3
            parts[3][lane], parts[4][lane], parts[5][lane] = s4, s5, s6
    for k in range(ORDER):
        moments.sums[k + 1] += _total(parts[k])


cdef inline double _total(const double* lanes) noexcept nogil:
    cdef double quarters[4]
    cdef int i
    for i in range(4):
        quarters[i] = (lanes[i] + lanes[i + 4]) + (lanes[i + 8] + lanes[i + 12])
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])


cdef inline bint _is_mixed(const Moments* moments, const double* run, int steps) noexcept nogil:
    cdef double least = moments.least, greatest = moments.greatest, value, gap
    cdef double gaps[LANES]
    cdef int step, lane, i
    memset(gaps, 0, sizeof(gaps))
    for step in range(steps):
        for lane in range(LANES):
            gap = gaps[lane]
            for i in range(DEPTH):
                value = run[step * STEP + i * LANES + lane]
                gap += min(value - least, greatest - value)
            gaps[lane] = gap
    return _total(gaps) != 0


cdef inline void _add_run_body(Moments* moments, double* run, int count) noexcept nogil:
    cdef int steps = (count + STEP - 1) // STEP, i
    cdef double least, greatest
    for i in range(count, steps * STEP):
        run[i] = run[0]
    least, greatest = _extremes(run, steps)
    _widen(moments, least, greatest)
    for i in range(count, steps * STEP):
        run[i] = moments.least
    if not moments.mixed:
        moments.mixed = _is_mixed(moments, run, steps)
    _add_powers(moments, run, steps)
    moments.sums[0] += count


cdef avx2_void _add_run_avx2(Moments* moments, double* run, int count) noexcept nogil:
    _add_run_body(moments, run, count)


cdef void _add_run(Moments* moments, double* run, int count) noexcept nogil:
    """Add up to RUN values. The rest of `run` is scratch. A NaN makes the sums NaN."""
    if HAS_AVX2:
        _add_run_avx2(moments, run, count)
    else:
        _add_run_body(moments, run, count)


cdef Moments _moments_of(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Moments moments
    cdef double run[RUN]
    cdef Py_ssize_t start = 0, count
    memset(&moments, 0, sizeof(moments))
    while start < n:
        count = min(<Py_ssize_t>RUN, n - start)
        memcpy(run, values + start, count * sizeof(double))
        _add_run(&moments, run, count)
        start += count
    return moments


cdef inline Moments* _as_moments(const double[:, ::1] rows, Py_ssize_t m) except NULL:
    if m == 0 or rows.shape[0] != m or rows.shape[1] * sizeof(double) != sizeof(Moments):
        raise ValueError("moments must have one row of 10 for each column")
    return <Moments*>&rows[0, 0]


def add_moments(const cython.floating[:, :] block, double[:, ::1] moments):
    """Add each column of the aligned `block` to its row of `moments`, which starts as zeros."""
    cdef Py_ssize_t n = block.shape[0], m = block.shape[1], top, left, height, width, i, j
    cdef Py_ssize_t count = (n + RUN - 1) // RUN, run, group
    cdef Moments* columns = _as_moments(moments, m)
    cdef double runs[COLUMNS][PADDED_RUN]
    cdef const cython.floating* cells
    cdef bint by_column = block.strides[0] == sizeof(cython.floating)
    cdef bint by_row = block.strides[1] == sizeof(cython.floating)
    with nogil:
        if by_column:
            for j in range(m):
                for run in range(count):
                    top = run * RUN
                    height, cells = min(<Py_ssize_t>RUN, n - top), &block[top, j]
                    for i in range(height):
                        runs[0][i] = cells[i]
                    _add_run(columns + j, runs[0], height)
        else:
            for run in range(count):
                top = run * RUN
                height = min(<Py_ssize_t>RUN, n - top)
                for group in range((m + COLUMNS - 1) // COLUMNS):
                    left = group * COLUMNS
                    width = min(<Py_ssize_t>COLUMNS, m - left)
                    if by_row and width == COLUMNS:
                        for i in range(height):
                            cells = &block[top + i, left]
                            for j in range(COLUMNS):
                                runs[j][i] = cells[j]
                    else:
                        for j in range(width):
                            for i in range(height):
                                runs[j][i] = block[top + i, left + j]
                    for j in range(width):
                        _add_run(columns + left + j, runs[j], height)


def merge_moments(double[:, ::1] moments, const double[:, ::1] parts):
    """Add to each row of `moments` the values behind the same row of `parts`."""
    cdef Py_ssize_t m = moments.shape[0], j
    cdef Moments* columns = _as_moments(moments, m)
    cdef Moments* others = _as_moments(parts, m)
    cdef Moments part
    cdef int k
    for j in range(m):
        part = others[j]
        _widen(columns + j, part.least, part.greatest)
        _widen(&part, columns[j].least, columns[j].greatest)
        columns[j].mixed = max(columns[j].mixed, part.mixed)
        for k in range(ORDER + 1):
            columns[j].sums[k] += part.sums[k]
