"""Points of the hypercube {0,1}^(2d) as rows of uint64 words: drawing, labels and antipodes.

Coordinate j is bit j % 64 of word j // 64, and padding bits are zero. The kernels that count
these points are in `hypercube/`.
"""

cimport numpy as cnp
from libc.stdint cimport uint64_t, uint8_t

from fastgen._native.backend cimport cube_kernels
from fastgen._native.pcg cimport Pcg, pcg_fill, pcg_start
from fastgen._status cimport (
    FASTGEN_ABSENT,
    FASTGEN_BAD_ARGUMENT,
    FASTGEN_BAD_PADDING,
    FASTGEN_NO_MEMORY,
    FASTGEN_OK,
    FASTGEN_OVERFLOW,
)

from fastgen._util.streams import stream_key
from fastgen._util.parallel import run_kernel

cnp.import_array()

LARGEST_D = MAX_D
# Seeded samples depend on this: each run of this many words has its own stream.
cdef size_t STREAM_WORDS = 1 << 18
cdef double SECONDS_PER_WORD = 4e-10

FAILURES = {
    FASTGEN_NO_MEMORY: (MemoryError, "not enough memory for this call's working space"),
    FASTGEN_BAD_ARGUMENT: (ValueError, "d, k or a size is out of range, or there are no points"),
    FASTGEN_BAD_PADDING: (ValueError, "words has padding bits set; bits past a row must be 0"),
    FASTGEN_ABSENT: (ValueError, "cannot remove a point that the tracker does not hold"),
    FASTGEN_OVERFLOW: (OverflowError, "a count does not fit in 64 bits"),
}


cdef int check(int status) except -1:
    """Raise the exception that a kernel's status stands for."""
    if status != FASTGEN_OK:
        kind, message = FAILURES[status]
        raise kind(message)
    return 0


cdef Points borrow(cnp.ndarray words, size_t d) except *:
    """The points of `words`, which the caller keeps alive."""
    if not (
        cnp.PyArray_ISCARRAY_RO(words)
        and cnp.PyArray_ISUNSIGNED(words)
        and cnp.PyArray_ITEMSIZE(words) == 8
        and cnp.PyArray_NDIM(words) == 2
        and <size_t>cnp.PyArray_DIM(words, 1) == row_width(d)
    ):
        raise ValueError(f"words must be a contiguous uint64 array of shape (n, {row_width(d)})")
    return points_at(<const uint64_t*>cnp.PyArray_DATA(words), cnp.PyArray_DIM(words, 0), d)


cdef cnp.ndarray new_rows(size_t n, size_t width):
    cdef cnp.npy_intp[2] shape = [n, width]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_UINT64, 0)


cdef cnp.ndarray new_vector(size_t n, int dtype):
    cdef cnp.npy_intp length = n
    return cnp.PyArray_EMPTY(1, &length, dtype, 0)


cdef int label_points(Points points, uint8_t* out) noexcept nogil:
    cdef uint64_t last = cube_kernels().labels(points.rows, points.n, points.width, points.d, out)
    return FASTGEN_BAD_PADDING if last & padding_mask(points.d) else FASTGEN_OK


cdef bint has_padding(const uint64_t* rows, size_t count, size_t bits) noexcept nogil:
    """Whether any of `count` rows of `bits` bits has a bit set past its end."""
    cdef uint64_t last_words = 0
    cdef size_t i, width = (bits + 63) // 64
    if bits % 64 == 0:
        return False
    if width == 1:  # This loop vectorises.
        for i in range(count):
            last_words |= rows[i]
    else:
        for i in range(count):
            last_words |= rows[i * width + width - 1]
    return last_words >> bits % 64 != 0


cdef int check_padding(Points points) noexcept nogil:
    return FASTGEN_BAD_PADDING if has_padding(points.rows, points.n, 2 * points.d) else FASTGEN_OK


cdef int complement_points(Points points, uint64_t* out) noexcept nogil:
    cdef uint64_t padding = padding_mask(points.d)
    cdef size_t i
    for i in range(points.n * points.width):
        out[i] = ~points.rows[i]
    for i in range(points.n if padding else 0):
        out[i * points.width + points.width - 1] ^= padding
    return check_padding(points_at(out, points.n, points.d))


cdef void draw_points(Pcg* stream, uint64_t* out, size_t n, size_t d) noexcept nogil:
    cdef uint64_t padding = padding_mask(d)
    cdef size_t i, width = row_width(d)
    pcg_fill(stream, out, n * width)
    if padding and width == 1:  # This loop vectorises.
        for i in range(n):
            out[i] &= ~padding
    elif padding:
        for i in range(n):
            out[i * width + width - 1] &= ~padding


def draw(size_t d, size_t n, bytes seed, str purpose, workers):
    """The words of n uniform points."""
    cdef size_t width = row_width(d), chunk = max(1, STREAM_WORDS // width)
    cdef cnp.ndarray words = new_rows(n, width)
    cdef uint64_t* out = <uint64_t*>cnp.PyArray_DATA(words)

    def task(size_t start, size_t stop):
        key = stream_key(seed, purpose, start // chunk)
        cdef Pcg stream = pcg_start(key)
        with nogil:
            draw_points(&stream, out + start * width, stop - start, d)

    run_kernel(task, n, 4 * SECONDS_PER_WORD * n * width, workers, chunk=chunk)
    return words


def labels(cnp.ndarray words, size_t d, workers):
    cdef Points points = borrow(words, d)
    cdef cnp.ndarray result = new_vector(points.n, cnp.NPY_UINT8)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(result)

    def task(size_t start, size_t stop):
        with nogil:
            status = label_points(points_between(points, start, stop), out + start)
        check(status)

    run_kernel(task, points.n, SECONDS_PER_WORD * points.n * points.width, workers)
    return result


def antipodes(cnp.ndarray words, size_t d, workers):
    cdef Points points = borrow(words, d)
    cdef cnp.ndarray result = new_rows(points.n, points.width)
    cdef uint64_t* out = <uint64_t*>cnp.PyArray_DATA(result)
    if workers is None and points.n * points.width < 4096:  # Too little to be worth a task.
        check(complement_points(points, out))
        return result

    def task(size_t start, size_t stop):
        cdef Points part = points_between(points, start, stop)
        with nogil:
            status = complement_points(part, out + start * points.width)
        check(status)

    run_kernel(task, points.n, 3 * SECONDS_PER_WORD * points.n * points.width, workers)
    return result


def require_zero_padding(cnp.ndarray words, size_t d):
    cdef Points points = borrow(words, d)

    def task(size_t start, size_t stop):
        with nogil:
            status = check_padding(points_between(points, start, stop))
        check(status)

    if padding_mask(d):
        run_kernel(task, points.n, SECONDS_PER_WORD * points.n * points.width, None)
