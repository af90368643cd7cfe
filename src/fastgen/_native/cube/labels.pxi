# f*, which is 1 at the points that have at most d ones.


cdef int label_points(Points points, uint8_t* out) noexcept nogil:
    cdef uint64_t last = cube_kernels().labels(points.rows, points.n, points.width, points.d, out)
    return FASTGEN_BAD_PADDING if last & padding_mask(points.d) else FASTGEN_OK


def labels(cnp.ndarray words, size_t d, workers):
    cdef Points points = points_of(words, d)
    cdef cnp.ndarray result = new_vector(points.n, cnp.NPY_UINT8)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(result)

    def task(size_t start, size_t stop):
        with nogil:
            status = label_points(points_between(points, start, stop), out + start)
        check(status)

    run_kernel(task, points.n, costs.WORD_READ * points.n * points.width, workers)
    return result
