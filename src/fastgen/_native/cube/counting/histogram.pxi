# Counts very short suffixes, each held by many points, in 32-bit counters that cannot overflow.


cdef enum:
    # Equal neighbours go to different copies of a small histogram, so that they do not wait on
    # each other. Four copies of 2^10 counters still fit the first-level cache.
    COPIES = 4
    COPIED_BITS = 10
    AHEAD_WORDS = 256


cdef inline size_t copy_gap(const fg_suffix* suffix) noexcept nogil:
    return suffix.mask + 1 if suffix.bits <= COPIED_BITS else 0


cdef size_t histogram_bytes(const fg_suffix* suffix) noexcept nogil:
    return (suffix.mask + 1 + (COPIES - 1) * copy_gap(suffix)) * sizeof(uint32_t)


cdef inline int histogram_count_rows(
    uint32_t* counters, size_t gap, fg_suffix suffix, Points points
) noexcept nogil:
    cdef const uint64_t* tail = points.rows + suffix.first
    cdef uint64_t last_words = 0
    cdef size_t j
    for _ in range(points.n // 8):
        prefetch(tail + AHEAD_WORDS)
        for j in range(8):
            last_words |= tail[suffix.straddles]
            counters[j % COPIES * gap + fg_short_suffix(&suffix, tail)] += 1
            tail += suffix.width
    for j in range(points.n % 8):
        last_words |= tail[j * suffix.width + suffix.straddles]
        counters[fg_short_suffix(&suffix, tail + j * suffix.width)] += 1
    return FASTGEN_BAD_PADDING if last_words & suffix.padding else FASTGEN_OK


cdef int histogram_count(uint32_t* counters, const fg_suffix* suffix, Points points) noexcept nogil:
    cdef fg_suffix one_word = suffix[0]
    cdef size_t gap = copy_gap(suffix)
    if suffix.width > 1:
        return histogram_count_rows(counters, gap, suffix[0], points)
    # Constants make the common loops tight.
    one_word.width, one_word.first, one_word.straddles = 1, 0, 0
    if gap:
        return histogram_count_rows(counters, gap, one_word, points)
    return histogram_count_rows(counters, 0, one_word, points)


cdef inline void move_counts(uint32_t* counters, uint32_t* other, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(count):
        counters[i] += other[i]
    memset(other, 0, count * sizeof(uint32_t))


cdef int summarize_in_window(
    const uint32_t* counters, size_t cells, size_t least, size_t span, OccupancyBuilder* builder
) noexcept nogil:
    """With all counts close together, a small square array collects the rows, in order."""
    cdef uint32_t* window = <uint32_t*>calloc(span * span, sizeof(uint32_t))
    if window == NULL:
        return FASTGEN_NO_MEMORY
    cdef size_t i, a, b, pairs
    cdef int status = FASTGEN_OK
    for i in range(cells // 2):
        window[(counters[i] - least) * span + counters[cells - 1 - i] - least] += 1
    for a in range(span):
        for b in range(a + 1):
            pairs = window[a * span + b] + (window[b * span + a] if b < a else 0)
            if pairs:
                status |= occupancy_append(builder, OccupancyRow(least + a, least + b, pairs))
    free(window)
    return status


cdef int histogram_summarize(
    uint32_t* counters, const fg_suffix* suffix, OccupancyBuilder* builder
) noexcept nogil:
    """Move the counts into `builder`."""
    cdef size_t i, cells = suffix.mask + 1
    cdef uint32_t least = UINT32_MAX, greatest = 0
    cdef int status = FASTGEN_OK
    for i in range(1, COPIES if copy_gap(suffix) else 1):
        move_counts(counters, counters + i * cells, cells)
    for i in range(cells):
        least, greatest = min(least, counters[i]), max(greatest, counters[i])
    cdef size_t span = greatest - least + 1
    if span <= max(4 * cells, 1024) // span:
        status = summarize_in_window(counters, cells, least, span, builder)
    else:
        for i in range(cells // 2):
            status |= occupancy_add(builder, counters[i], counters[cells - 1 - i], 1)
    memset(counters, 0, cells * sizeof(uint32_t))
    return status
