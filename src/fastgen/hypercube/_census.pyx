"""Counts a sample's suffix pairs in O(n) expected time, by the method that suits it.

- HISTOGRAM: every suffix is held by many points (`_histogram`).
- DENSE: there are about as many suffixes as points, and a byte counts each (`_dense`).
- DENSE_PARTS: the same, one part at a time where those bytes outgrow the cache (`_partition`).
- BITMAP: for antipodes, the cube is small enough for a bit to each point (`_presence`).
- INDEX: the sample holds few distinct suffixes, which go straight to the index (`_index`).
- SIEVE: most points are alone in their pair, and a filter sets them aside, part by part (`_sieve`).

Each method absorbs the rows, merges its threads' lanes, reduces to an occupancy table (or, for
antipodes, to the pairs with points on both sides) and merges again. `census_take` runs these steps
in one thread, and `_survey` in several.
"""

from libc.math cimport sqrt
from libc.stdint cimport SIZE_MAX, UINT32_MAX, uint32_t, uint64_t, uint8_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from fastgen._core cimport Points, check_padding, points_between, suffix_of
from fastgen._native.kernels.cube.api cimport fg_suffix
from fastgen._native.memory cimport allocate_zeros
from fastgen._status cimport FASTGEN_NO_MEMORY, FASTGEN_OK, FASTGEN_OVERFLOW
from fastgen.hypercube._dense cimport (
    dense_count,
    dense_count_part,
    dense_merge,
    dense_tally,
    dense_tally_points,
    dense_tally_spilled,
    revisiting_pays,
)
from fastgen.hypercube._histogram cimport (
    histogram_bytes,
    histogram_count,
    histogram_merge,
    histogram_tally,
)
from fastgen.hypercube._index cimport (
    Index,
    index_add_points,
    index_free,
    index_merge,
    index_of,
    index_reset,
)
from fastgen.hypercube._partition cimport (
    MOST_PART_BITS,
    partition_close,
    partition_open,
    partition_tiles,
)
from fastgen.hypercube._presence cimport (
    bitmap_add,
    bitmap_bytes,
    bitmap_find_antipodes,
    bitmap_merge,
    index_find_antipodes,
    keep_two_sided,
    mark_two_sided,
)
from fastgen.hypercube._sieve cimport sieve_part_bits, sieve_sift
from fastgen.hypercube._table cimport (
    Occupancy,
    table_add,
    table_add_index,
    table_clear,
    table_free,
    table_merge,
    table_read,
    table_start,
)


cdef enum:
    # Arrays up to this size stay in the second-level cache.
    CACHED_BYTES = 1 << 19
    # Up to here, missing that cache costs less than splitting the sample would.
    UNSPLIT_BITS = 22
    PART_CELL_BITS = 15


cdef inline size_t most_direct_pairs(size_t n) noexcept nogil:
    """Beyond this INDEX leaves the cache, or giving it up would waste too much."""
    return min(n // 32, 1 << 16)


cdef inline size_t most_array_bytes(size_t n, size_t per_point) noexcept nogil:
    """An array that stays in the cache is quick to clear, and may be larger for its n."""
    return max(per_point * n, min(256 * n, <size_t>CACHED_BYTES))


cdef bint looks_crowded(Census* census) noexcept nogil:
    """Whether the first rows repeat as often as `most_direct_pairs` pairs would make them."""
    cdef Index* index = &census.lanes[0].index
    cdef size_t rows = 4 * <size_t>sqrt(most_direct_pairs(census.points.n))
    cdef Points first = points_between(census.points, 0, rows)
    cdef int status = index_reset(index, rows) or index_add_points(index, first, SIZE_MAX)
    cdef bint crowded = not status and index.size + 6 <= rows
    index_free(index)
    return crowded


cdef int use_dense_parts(Census* census) noexcept nogil:
    cdef size_t i, part_bits = min(census.suffix.bits - PART_CELL_BITS, <size_t>MOST_PART_BITS)
    cdef fg_suffix within = suffix_of(32, 0)
    within.bits, within.mask = census.suffix.bits - part_bits, census.suffix.mask >> part_bits
    for i in range(census.lane_count):
        census.lanes[i].index = index_of(within)
    census.method, census.array_bytes = DENSE_PARTS, within.mask + 1
    return partition_open(&census.partition, census.suffix, census.points.n, part_bits, False)


cdef int choose_method(Census* census, bint may_index) noexcept nogil:
    cdef size_t n = census.points.n, cells = census.suffix.mask + 1
    cdef bint listable = census.suffix.bits < 60
    if census.suffix.bits == 0:
        census.method = NOTHING
    elif census.for_antipodes and listable and cells // 8 <= most_array_bytes(n, 8):
        census.method, census.array_bytes = BITMAP, bitmap_bytes(census.points.d)
    elif listable and cells <= min(n // 4, CACHED_BYTES // 4) and 64 <= n <= UINT32_MAX:
        census.method, census.array_bytes = HISTOGRAM, histogram_bytes(&census.suffix)
    elif may_index and n >= 1024 and looks_crowded(census):
        census.method = INDEX
    elif listable and cells <= most_array_bytes(n, 32):
        if census.suffix.bits > UNSPLIT_BITS:
            return use_dense_parts(census)
        census.method, census.array_bytes = DENSE, cells
    else:
        census.method = SIEVE
        return partition_open(&census.partition, census.suffix, n, sieve_part_bits(n), True)
    if census.array_bytes:  # All lanes' arrays together stay within the sample's own size.
        census.lane_count = max(1, min(census.lane_count, 8 * n // census.array_bytes))
    return FASTGEN_OK


cdef int census_open(
    Census* census, Points points, size_t k, size_t lanes, bint for_antipodes
) noexcept nogil:
    """Plan the count, for at most `lanes` threads. Close the census even if this fails."""
    cdef size_t i
    memset(census, 0, sizeof(Census))
    census.points, census.k, census.for_antipodes = points, k, for_antipodes
    census.suffix = suffix_of(points.d, k)
    census.lanes = <Lane*>calloc(lanes, sizeof(Lane))
    if census.lanes == NULL:
        return FASTGEN_NO_MEMORY
    census.lane_count = lanes
    for i in range(lanes):
        census.lanes[i].index = census.lanes[i].two_sided = index_of(census.suffix)
        table_start(&census.lanes[i].table)
    return choose_method(census, True)


cdef int census_give_up_index(Census* census) noexcept nogil:
    """Plan again, after `absorb` has returned FASTGEN_OVERFLOW."""
    cdef size_t i
    for i in range(census.lane_count):
        index_free(&census.lanes[i].index)
    return choose_method(census, False)


cdef void census_close(Census* census) noexcept nogil:
    cdef size_t i
    for i in range(census.lane_count):
        free(census.lanes[i].array)
        index_free(&census.lanes[i].index)
        index_free(&census.lanes[i].two_sided)
        table_free(&census.lanes[i].table)
        free(census.lanes[i].unsorted)
        free(census.lanes[i].sieve.filter)
    free(census.lanes)
    free(census.marks.bytes)
    partition_close(&census.partition)


cdef int open_array(const Census* census, Lane* lane) noexcept nogil:
    if census.array_bytes and lane.array == NULL:
        lane.array = allocate_zeros(census.array_bytes)
        if lane.array == NULL:
            return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef size_t units_to_absorb(const Census* census) noexcept nogil:
    return census.partition.tiles or census.points.n


cdef int absorb(Census* census, Lane* lane, size_t start, size_t stop) noexcept nogil:
    """FASTGEN_OVERFLOW means that INDEX does not suit this sample after all."""
    if census.partition.tiles:
        return partition_tiles(&census.partition, census.points, start, stop, &lane.unsorted)
    cdef Points points = points_between(census.points, start, stop)
    if open_array(census, lane):
        return FASTGEN_NO_MEMORY
    if census.method == HISTOGRAM:
        return histogram_count(<uint32_t*>lane.array, &census.suffix, points)
    if census.method == DENSE:
        return dense_count(<uint8_t*>lane.array, &lane.index, points)
    if census.method == BITMAP:
        return bitmap_add(<uint64_t*>lane.array, points)
    if census.method == INDEX:
        return index_add_points(&lane.index, points, most_direct_pairs(census.points.n))
    return check_padding(points)


cdef int merge_absorbed(Census* census) noexcept nogil:
    """Gather the lanes' counts in lane 0."""
    cdef Lane* first = census.lanes
    cdef Lane* lane
    cdef size_t i
    if census.partition.tiles:
        return FASTGEN_OK
    if open_array(census, first):
        return FASTGEN_NO_MEMORY
    for i in range(1, census.lane_count):
        lane = census.lanes + i
        if index_merge(&first.index, &lane.index):
            return FASTGEN_NO_MEMORY
        if lane.array == NULL:
            continue
        if census.method == HISTOGRAM:
            histogram_merge(<uint32_t*>first.array, <uint32_t*>lane.array, &census.suffix)
        elif census.method == BITMAP:
            bitmap_merge(<uint64_t*>first.array, <uint64_t*>lane.array, census.points.d)
        elif dense_merge(<uint8_t*>first.array, <uint8_t*>lane.array, &first.index):
            return FASTGEN_NO_MEMORY
    if census.method == HISTOGRAM:
        return histogram_tally(<uint32_t*>first.array, &census.suffix, &first.table)
    if not first.index.size:
        return FASTGEN_OK
    if census.method == DENSE:
        return dense_tally_spilled(<uint8_t*>first.array, &first.index, &first.table)
    return reduce_index(census, first)


cdef int reduce_index(const Census* census, Lane* lane) noexcept nogil:
    if census.for_antipodes:
        return keep_two_sided(&lane.two_sided, &lane.index)
    return table_add_index(&lane.table, &lane.index)


cdef inline bint revisits_points(const Census* census) noexcept nogil:
    return revisiting_pays(census.array_bytes, census.points.n)


cdef size_t units_to_reduce(const Census* census) noexcept nogil:
    if census.method == DENSE:
        return 1 if revisits_points(census) else census.array_bytes // 2
    return census.partition.parts


cdef inline int reduce_by_sieve(const Census* census, Lane* lane, size_t part) noexcept nogil:
    cdef uint64_t alone = 0
    if sieve_sift(&lane.sieve, &census.partition, census.points, part, &lane.index, &alone):
        return FASTGEN_NO_MEMORY
    table_add(&lane.table, 1, 0, alone)
    return reduce_index(census, lane) if lane.index.size else FASTGEN_OK


cdef int reduce(Census* census, Lane* lane, size_t start, size_t stop) noexcept nogil:
    cdef uint8_t* counters = <uint8_t*>census.lanes[0].array
    cdef size_t part
    if census.method == DENSE:
        if revisits_points(census):
            return dense_tally_points(counters, &lane.index, census.points, &lane.table)
        return dense_tally(counters, census.array_bytes, start, stop, &lane.table)
    cdef int status = open_array(census, lane)
    for part in range(start, stop):
        if census.method == SIEVE:
            status = status or reduce_by_sieve(census, lane, part)
        else:
            status = status or dense_count_part(
                <uint8_t*>lane.array, &lane.index, &census.partition, part, &lane.table
            )
    return status


cdef int merge_reduced(Census* census) noexcept nogil:
    cdef Lane* first = census.lanes
    cdef size_t i
    for i in range(1, census.lane_count):
        if table_merge(&first.table, &census.lanes[i].table):
            return FASTGEN_NO_MEMORY
        if index_merge(&first.two_sided, &census.lanes[i].two_sided):
            return FASTGEN_NO_MEMORY
        index_free(&census.lanes[i].two_sided)
    return mark_two_sided(&census.marks, &first.two_sided) if first.two_sided.size else FASTGEN_OK


cdef int census_take(Census* census) noexcept nogil:
    """Count in this thread. For a table, it may be called again once the rows have changed."""
    cdef Lane* lane = census.lanes
    table_clear(&lane.table)
    if census.method == INDEX and index_reset(&lane.index, lane.index.size):
        return FASTGEN_NO_MEMORY
    cdef int status = absorb(census, lane, 0, units_to_absorb(census))
    if status == FASTGEN_OVERFLOW:
        return census_give_up_index(census) or census_take(census)
    status = status or merge_absorbed(census)
    if units_to_reduce(census):
        status = status or reduce(census, lane, 0, units_to_reduce(census))
    return status or merge_reduced(census)


cdef int census_read(Census* census, Occupancy* out) noexcept nogil:
    return table_read(&census.lanes[0].table, census.points.d, census.k, census.points.n, out)


cdef int census_mark(const Census* census, size_t start, size_t stop, uint8_t* out) noexcept nogil:
    """After a count for antipodes, out[i] = the sample holds the complement of point i."""
    cdef Points points = points_between(census.points, start, stop)
    if census.method == BITMAP:
        bitmap_find_antipodes(<uint64_t*>census.lanes[0].array, points, out + start)
        return FASTGEN_OK
    return index_find_antipodes(&census.lanes[0].two_sided, census.marks, points, out + start)
