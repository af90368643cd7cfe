# Counts short suffixes in an array, one byte for each.
#
# Bytes keep the array in the nearest cache that can hold it. A full counter moves 255 to the index
# `spill`, which also describes the suffix, and goes on from 1.


cdef enum:
    FULL = 255
    # Counters of longer suffixes outgrow the second-level cache, and are fetched ahead.
    CACHED_BITS = 19
    BYTE_BLOCK = 256


cdef inline bint revisiting_pays(size_t cells, size_t n) noexcept nogil:
    """Whether `bytes_summarize_points` beats `bytes_summarize`."""
    return cells > 8 * n or n < 256


cdef int spill_full(Index* spill, uint64_t value) noexcept nogil:
    cdef uint64_t entry = fg_short_entry(&spill.suffix, value)
    if spill.slots == NULL and index_reserve(spill, 0):
        return FASTGEN_NO_MEMORY
    cdef uint64_t* slot = index_claim(spill, entry, NULL, True)
    if slot == NULL:
        return FASTGEN_NO_MEMORY
    slot[COUNTS + (entry & 1)] += FULL
    return FASTGEN_OK


cdef inline int increment(uint8_t* counters, uint64_t value, Index* spill) noexcept nogil:
    counters[value] += 1
    if cython.likely(counters[value] != 0):
        return FASTGEN_OK
    counters[value] = 1
    return spill_full(spill, value)


cdef inline int bytes_count_rows(
    uint8_t* counters, Index* spill, Points points, fg_suffix suffix
) noexcept nogil:
    cdef const uint64_t* tail = points.rows + suffix.first
    cdef size_t j, left = points.n, width = suffix.width
    cdef uint64_t last_words = 0
    cdef int status = FASTGEN_OK
    if suffix.bits > CACHED_BITS:
        while left > POINTS_AHEAD:
            prefetch(counters + fg_short_suffix(&suffix, tail + POINTS_AHEAD * width))
            last_words |= tail[suffix.straddles]
            status |= increment(counters, fg_short_suffix(&suffix, tail), spill)
            tail += width
            left -= 1
    for j in range(left):
        last_words |= tail[j * width + suffix.straddles]
        status |= increment(counters, fg_short_suffix(&suffix, tail + j * width), spill)
    return FASTGEN_BAD_PADDING if last_words & suffix.padding else status


cdef int bytes_count(uint8_t* counters, Index* spill, Points points) noexcept nogil:
    cdef fg_suffix suffix = spill.suffix
    if suffix.width > 1:
        return bytes_count_rows(counters, spill, points, suffix)
    # Constants make the one-word loop tight.
    suffix.width, suffix.first, suffix.straddles = 1, 0, 0
    return bytes_count_rows(counters, spill, points, suffix)


cdef int bytes_merge(uint8_t* counters, uint8_t* other, Index* spill) noexcept nogil:
    """Move the counts of `other` into `counters`."""
    cdef size_t cells = spill.suffix.mask + 1, block = min(cells, <size_t>BYTE_BLOCK)
    cdef size_t i, start = 0
    cdef uint8_t seen
    cdef unsigned total
    while start < cells:
        seen = 0
        for i in range(start, start + block):
            seen |= counters[i] | other[i]
        if seen < 128:  # No sum can overflow, and this loop vectorises.
            for i in range(start, start + block):
                counters[i] += other[i]
        else:
            for i in range(start, start + block):
                total = counters[i] + other[i]
                counters[i] = total - FULL if total > FULL else total
                if total > FULL and spill_full(spill, i):
                    return FASTGEN_NO_MEMORY
        memset(other + start, 0, block)
        start += block
    return FASTGEN_OK


cdef int bytes_summarize_spilled(
    uint8_t* counters, Index* spill, OccupancyBuilder* builder
) noexcept nogil:
    """Move the pairs that have spilled into `builder`. This comes before the others."""
    cdef uint64_t* slot
    cdef uint64_t value
    cdef size_t place
    for place in range(spill.capacity if spill.size else 0):
        slot = index_slot(spill, place)
        if slot[TAG]:
            value = fg_short_pair(slot[TAG])
            slot[COUNTS] += counters[value]
            slot[COUNTS + 1] += counters[value ^ spill.suffix.mask]
            counters[value] = counters[value ^ spill.suffix.mask] = 0
    return occupancy_add_index(builder, spill) or index_reset(spill, spill.size)


cdef int bytes_summarize(
    uint8_t* counters, size_t cells, size_t start, size_t stop, OccupancyBuilder* builder
) noexcept nogil:
    """Move pairs start..stop into `builder`. Pair i has the counters i and cells - 1 - i."""
    cdef uint8_t* last = counters + cells - 1
    cdef uint8_t[BYTE_BLOCK] opposite, codes
    cdef uint64_t[4][GRID * GRID] seen  # Equal neighbours go to different copies, and do not wait.
    cdef uint8_t largest
    cdef uint64_t word
    cdef size_t i, j, count, first = start
    memset(seen, 0, sizeof(seen))
    while start < stop:
        count, largest = min(stop - start, <size_t>BYTE_BLOCK), 0
        for i in range(count // 8):
            memcpy(&word, last - start - 8 * i - 7, 8)
            word = reversed_bytes(word)
            memcpy(&opposite[8 * i], &word, 8)
        for i in range(count // 8 * 8, count):
            opposite[i] = (last - start - i)[0]
        for i in range(count):
            largest |= counters[start + i] | opposite[i]
            codes[i] = <uint8_t>(GRID * counters[start + i] + opposite[i])
        if largest < GRID and count == BYTE_BLOCK:
            for i in range(BYTE_BLOCK // 4):
                for j in range(4):
                    seen[j][codes[4 * i + j]] += 1
        else:
            for i in range(count):
                if occupancy_add(builder, counters[start + i], opposite[i], 1):
                    return FASTGEN_NO_MEMORY
        start += count
    memset(counters + first, 0, stop - first)
    memset(last + 1 - stop, 0, stop - first)
    for i in range(GRID * GRID):
        count = seen[0][i] + seen[1][i] + seen[2][i] + seen[3][i]
        occupancy_add(builder, i // GRID, i % GRID, count)
    return FASTGEN_OK


cdef int bytes_summarize_points(
    uint8_t* counters, const Index* spill, Points points, OccupancyBuilder* builder
) noexcept nogil:
    """`bytes_summarize` by visiting the counted points again, for when they are few."""
    cdef fg_suffix suffix = spill.suffix
    cdef uint64_t value, own, opposite
    cdef size_t i
    for i in range(points.n):
        value = fg_short_suffix(&suffix, points.rows + i * points.width + suffix.first)
        own, opposite = counters[value], counters[value ^ suffix.mask]
        counters[value] = counters[value ^ suffix.mask] = 0
        if occupancy_add(builder, own, opposite, 1):
            return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef inline Points entries_as_rows(Run run) noexcept nogil:
    """Entries are whole words, as the points of the cube with d = 32 are."""
    return points_at(run.entries, run.count, d=32)


cdef int bytes_count_part(
    uint8_t* counters, Index* spill, const Partition* partition, size_t part,
    OccupancyBuilder* builder,
) noexcept nogil:
    """Count and summarize a part that is not hashed. `spill` describes the suffix within a part."""
    cdef size_t tile, n = 0, cells = spill.suffix.mask + 1
    cdef int status = FASTGEN_OK
    cdef Run run
    for tile in range(partition.tiles):
        run = run_of(partition, tile, part)
        status |= bytes_count(counters, spill, entries_as_rows(run))
        n += run.count
    status = status or bytes_summarize_spilled(counters, spill, builder)
    if not revisiting_pays(cells, n):
        return status or bytes_summarize(counters, cells, 0, cells // 2, builder)
    for tile in range(partition.tiles):
        run = run_of(partition, tile, part)
        status |= bytes_summarize_points(counters, spill, entries_as_rows(run), builder)
    return status
