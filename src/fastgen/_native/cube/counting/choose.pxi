# Chooses how to count a sample. Every method takes O(n) expected time.
#
#   Method          When                                               File
#   BITMAP          for antipodes, if a bit for each point is small    bitmap.pxi
#   HISTOGRAM       every suffix is held by many points                histogram.pxi
#   HASHING         the sample holds few distinct suffixes             hashing.pxi
#   BYTES           there are about as many suffixes as points         byte_counters.pxi
#   BYTES_IN_PARTS  the same, where the bytes outgrow the cache        the same, and partition.pxi
#   BLOOM_FILTER    most points are alone in their pair                bloom_filter.pxi


cdef enum Method:
    NO_SUFFIX  # k = 2d has no pairs
    HISTOGRAM
    BYTES
    BYTES_IN_PARTS
    BITMAP
    HASHING
    BLOOM_FILTER


cdef struct Workspace:
    # What one thread counts into.
    void* array
    Index index
    Index two_sided
    OccupancyBuilder builder
    uint64_t* unsorted
    BloomFilter bloom


cdef struct Count:
    Points points
    size_t k
    fg_suffix suffix
    bint for_antipodes
    Method method
    size_t array_bytes
    Partition partition
    Marks marks
    Workspace* workspaces
    size_t threads


cdef enum:
    # Arrays up to this size stay in the second-level cache.
    CACHED_BYTES = 1 << 19
    # Up to here, missing that cache costs less than splitting the sample would.
    UNSPLIT_BITS = 22
    PART_CELL_BITS = 15


cdef inline size_t most_hashed_pairs(size_t n) noexcept nogil:
    """Beyond this the index leaves the cache, or giving HASHING up would waste too much."""
    return min(n // 32, 1 << 16)


cdef inline size_t most_array_bytes(size_t n, size_t per_point) noexcept nogil:
    """An array that stays in the cache is quick to clear, and may be larger for its n."""
    return max(per_point * n, min(256 * n, <size_t>CACHED_BYTES))


cdef bint repeats_often(Count* count) noexcept nogil:
    """Whether the first rows repeat as often as `most_hashed_pairs` pairs would make them."""
    cdef Index* index = &count.workspaces[0].index
    cdef size_t rows = 4 * <size_t>sqrt(most_hashed_pairs(count.points.n))
    cdef Points first = points_between(count.points, 0, rows)
    cdef int status = index_reset(index, rows) or index_add_points(index, first, SIZE_MAX)
    cdef bint often = not status and index.size + 6 <= rows
    index_free(index)
    return often


cdef int use_bytes_in_parts(Count* count) noexcept nogil:
    cdef size_t i, part_bits = min(count.suffix.bits - PART_CELL_BITS, <size_t>MOST_PART_BITS)
    # Within a part, the suffix is the low bits of a one-word entry.
    cdef fg_suffix within = suffix_of(d=32, k=0)
    within.bits, within.mask = count.suffix.bits - part_bits, count.suffix.mask >> part_bits
    for i in range(count.threads):
        count.workspaces[i].index = index_of(within, True)
    count.method, count.array_bytes = BYTES_IN_PARTS, within.mask + 1
    return partition_open(&count.partition, count.suffix, count.points.n, part_bits, False)


cdef int choose_method(Count* count, bint may_hash) noexcept nogil:
    cdef size_t n = count.points.n, cells = count.suffix.mask + 1
    cdef bint fits_array = count.suffix.bits < 60
    if count.suffix.bits == 0:
        count.method = NO_SUFFIX
    elif count.for_antipodes and fits_array and cells // 8 <= most_array_bytes(n, 8):
        count.method, count.array_bytes = BITMAP, bitmap_bytes(count.points.d)
    elif fits_array and cells <= min(n // 4, CACHED_BYTES // 4) and 64 <= n <= UINT32_MAX:
        count.method, count.array_bytes = HISTOGRAM, histogram_bytes(&count.suffix)
    elif may_hash and n >= 1024 and repeats_often(count):
        count.method = HASHING
    elif fits_array and cells <= most_array_bytes(n, 32):
        if count.suffix.bits > UNSPLIT_BITS:
            return use_bytes_in_parts(count)
        count.method, count.array_bytes = BYTES, cells
    else:
        count.method = BLOOM_FILTER
        return partition_open(&count.partition, count.suffix, n, bloom_part_bits(n), True)
    if count.array_bytes:  # All threads' arrays together stay within the sample's own size.
        count.threads = max(1, min(count.threads, 8 * n // count.array_bytes))
    return FASTGEN_OK
