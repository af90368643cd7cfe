# The antipodes of points, and which points have theirs in the sample.


cdef int complement_points(Points points, uint64_t* out) noexcept nogil:
    cdef uint64_t padding = padding_mask(points.d)
    cdef size_t i
    for i in range(points.n * points.width):
        out[i] = ~points.rows[i]
    for i in range(points.n if padding else 0):
        out[i * points.width + points.width - 1] ^= padding
    return check_padding(points_at(out, points.n, points.d))


def antipodes(cnp.ndarray words, size_t d, workers):
    cdef Points points = points_of(words, d)
    cdef cnp.ndarray result = new_rows(points.n, points.width)
    cdef uint64_t* out = <uint64_t*>cnp.PyArray_DATA(result)

    def task(size_t start, size_t stop):
        cdef Points part = points_between(points, start, stop)
        with nogil:
            status = complement_points(part, out + start * points.width)
        check(status)

    run_kernel(task, points.n, 3 * costs.WORD_READ * points.n * points.width, workers)
    return result


cdef int find_antipodes(Points points, uint8_t* out) noexcept nogil:
    cdef Count count
    cdef int status = count_open(&count, points, 0, 1, True)
    status = status or count_serially(&count) or count_mark_antipodes(&count, 0, points.n, out)
    count_close(&count)
    return status


def has_antipode(cnp.ndarray words, size_t d, workers):
    cdef ThreadedCount counted = ThreadedCount(words, d, 0, True, workers)
    cdef cnp.ndarray result = new_vector(len(words), cnp.NPY_BOOL)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(result)

    def task(size_t start, size_t stop):
        with nogil:
            status = count_mark_antipodes(&counted.count, start, stop, out)
        check(status)

    run_kernel(task, len(words), counted.seconds / 2, workers)
    return result
