# Swaps coordinates, so that any set of them can be moved to the front and redrawn.


cdef inline void swap_in_rows(
    uint64_t* rows, size_t n, size_t width, uint64_t x, uint64_t y
) noexcept nogil:
    cdef uint64_t differs
    cdef size_t i
    for i in range(n):
        differs = (rows[i * width + x // 64] >> x % 64 ^ rows[i * width + y // 64] >> y % 64) & 1
        rows[i * width + x // 64] ^= differs << x % 64
        rows[i * width + y // 64] ^= differs << y % 64


def swap_coordinates(cnp.ndarray words, size_t d, cnp.ndarray swaps, workers):
    """A copy of `words`, with the two coordinates in each row of `swaps` exchanged."""
    cdef Points points = points_of(words, d)
    cdef const uint64_t* pairs = words_of(swaps, 2)
    cdef size_t count = len(swaps), width = points.width, block = max(1, 2048 // width)
    cdef cnp.ndarray result = new_rows(points.n, width)
    cdef uint64_t* out = <uint64_t*>cnp.PyArray_DATA(result)

    def task(size_t start, size_t stop):
        cdef size_t i, n
        with nogil:
            while start < stop:  # A block stays in the cache through all its swaps.
                n = min(block, stop - start)
                memcpy(out + start * width, points.rows + start * width, 8 * n * width)
                for i in range(count):
                    if width == 1:  # With constants, the loop vectorises.
                        swap_in_rows(out + start, n, 1, pairs[2 * i] % 64, pairs[2 * i + 1] % 64)
                    else:
                        swap_in_rows(out + start * width, n, width, pairs[2 * i], pairs[2 * i + 1])
                start += n

    run_kernel(task, points.n, 3 * costs.WORD_READ * points.n * (width + count), workers)
    return result
