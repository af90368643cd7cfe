"""Finds the points whose antipode is in a sample: by a bitmap of a small cube, or by an index."""

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.string cimport memset

from fastgen._native.backend cimport cube_kernels
from fastgen._core cimport Points, padding_mask
from fastgen._native.memory cimport allocate, prefetch
from fastgen._status cimport FASTGEN_BAD_PADDING, FASTGEN_NO_MEMORY, FASTGEN_OK
from fastgen.hypercube._index cimport (
    COUNTS,
    STRIP,
    Index,
    index_add_slot,
    index_find,
    index_prefetch,
    index_slot,
)
from fastgen.hypercube._marks cimport Marks, find_marked, mark_of, marks_in, power_of_two_from


cdef enum:
    AHEAD = 48
    # The bitmap of a larger cube outgrows the second-level cache, and is fetched ahead.
    CACHED_D = 11
    MOST_MARKS = 1 << 22


cdef size_t bitmap_bytes(size_t d) noexcept nogil:
    return max(<size_t>1 << 2 * d, 64) // 8


cdef int bitmap_add(uint64_t* bitmap, Points points) noexcept nogil:
    cdef uint64_t point, seen = 0, cube = ~padding_mask(points.d)
    cdef size_t i
    for i in range(points.n):
        if points.d > CACHED_D and i + AHEAD < points.n:
            prefetch(bitmap + (points.rows[i + AHEAD] & cube) // 64)
        point = points.rows[i]
        seen |= point
        bitmap[(point & cube) // 64] |= 1ULL << point % 64
    return FASTGEN_BAD_PADDING if seen & ~cube else FASTGEN_OK


cdef void bitmap_merge(uint64_t* bitmap, const uint64_t* other, size_t d) noexcept nogil:
    cdef size_t i
    for i in range(bitmap_bytes(d) // 8):
        bitmap[i] |= other[i]


cdef void bitmap_find_antipodes(const uint64_t* bitmap, Points points, uint8_t* out) noexcept nogil:
    cdef uint64_t antipode, cube = ~padding_mask(points.d)
    cdef size_t i
    for i in range(points.n):
        antipode = ~points.rows[i] & cube
        out[i] = bitmap[antipode // 64] >> antipode % 64 & 1


cdef inline bint is_two_sided(const uint64_t* slot) noexcept nogil:
    return min(slot[COUNTS], slot[COUNTS + 1]) != 0


cdef int keep_two_sided(Index* two_sided, const Index* index) noexcept nogil:
    cdef size_t place
    for place in range(index.capacity):
        if is_two_sided(index_slot(index, place)):
            if index_add_slot(two_sided, index_slot(index, place)):
                return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef int mark_two_sided(Marks* marks, const Index* index) noexcept nogil:
    """Mark the pairs with points on both sides. The caller frees `marks.bytes`."""
    cdef size_t place, size = min(power_of_two_from(128 * index.size), <size_t>MOST_MARKS)
    cdef void* space = allocate(size)
    if space == NULL:
        return FASTGEN_NO_MEMORY
    marks[0] = marks_in(space, size, False)
    for place in range(index.capacity):
        if is_two_sided(index_slot(index, place)):
            mark_of(marks[0], index_slot(index, place)[0])[0] = 1
    return FASTGEN_OK


cdef int index_find_antipodes(
    const Index* index, Marks marks, Points points, uint8_t* out
) noexcept nogil:
    cdef uint64_t[STRIP] entries
    cdef uint32_t[STRIP] places
    cdef const uint64_t* rows
    cdef const uint64_t* tail
    cdef const uint64_t* slot
    cdef size_t i, count, found, start = 0
    memset(out, 0, points.n)
    while index.size and start < points.n:
        rows, count = points.rows + start * points.width, min(points.n - start, <size_t>STRIP)
        if cube_kernels().entries(&index.suffix, rows, count, entries):
            return FASTGEN_BAD_PADDING
        found = find_marked(marks, entries, count, places)
        for i in range(found):
            index_prefetch(index, entries[places[i]])
        for i in range(found):
            tail = rows + places[i] * points.width
            slot = index_find(index, entries[places[i]], tail, False)
            out[start + places[i]] = is_two_sided(slot)
        start += count
    return FASTGEN_OK
