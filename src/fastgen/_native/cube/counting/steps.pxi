# The steps of a count, whatever its method:
#
#   scan             each thread reads its rows into its own workspace, or sorts them into parts
#   merge_scanned    the workspaces' counters are gathered in the first
#   summarize        each thread turns counters or parts into occupancy rows (for antipodes, into
#                    the pairs with points on both sides)
#   merge_summaries  those are gathered in the first workspace
#
# `count_serially` runs them in one thread, and threads.pxi in several.


cdef int count_open(
    Count* count, Points points, size_t k, size_t threads, bint for_antipodes
) noexcept nogil:
    """Plan the count, for at most `threads` threads. Close it even if this fails."""
    cdef size_t i
    memset(count, 0, sizeof(Count))
    count.points, count.k, count.for_antipodes = points, k, for_antipodes
    count.suffix = suffix_of(points.d, k)
    count.workspaces = <Workspace*>calloc(threads, sizeof(Workspace))
    if count.workspaces == NULL:
        return FASTGEN_NO_MEMORY
    count.threads = threads
    for i in range(threads):
        count.workspaces[i].index = count.workspaces[i].two_sided = index_of(count.suffix, True)
        occupancy_start(&count.workspaces[i].builder)
    return choose_method(count, True)


cdef int count_give_up_hashing(Count* count) noexcept nogil:
    """Plan again, after `scan` has returned FASTGEN_OVERFLOW."""
    cdef size_t i
    for i in range(count.threads):
        index_free(&count.workspaces[i].index)
    return choose_method(count, False)


cdef void count_close(Count* count) noexcept nogil:
    cdef size_t i
    for i in range(count.threads):
        release(count.workspaces[i].array)
        index_free(&count.workspaces[i].index)
        index_free(&count.workspaces[i].two_sided)
        occupancy_free(&count.workspaces[i].builder)
        release(count.workspaces[i].unsorted)
        release(count.workspaces[i].bloom.filter)
    free(count.workspaces)
    release(count.marks.bytes)
    partition_close(&count.partition)


cdef int open_array(const Count* count, Workspace* workspace) noexcept nogil:
    if count.array_bytes and workspace.array == NULL:
        workspace.array = allocate_zeros(count.array_bytes)
        if workspace.array == NULL:
            return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef size_t units_to_scan(const Count* count) noexcept nogil:
    return count.partition.tiles or count.points.n


cdef int scan(Count* count, Workspace* workspace, size_t start, size_t stop) noexcept nogil:
    """FASTGEN_OVERFLOW means that HASHING does not suit this sample after all."""
    if count.partition.tiles:
        return partition_tiles(&count.partition, count.points, start, stop, &workspace.unsorted)
    cdef Points points = points_between(count.points, start, stop)
    if open_array(count, workspace):
        return FASTGEN_NO_MEMORY
    if count.method == HISTOGRAM:
        return histogram_count(<uint32_t*>workspace.array, &count.suffix, points)
    if count.method == BYTES:
        return bytes_count(<uint8_t*>workspace.array, &workspace.index, points)
    if count.method == BITMAP:
        return bitmap_add(<uint64_t*>workspace.array, points)
    if count.method == HASHING:
        return index_add_points(&workspace.index, points, most_hashed_pairs(count.points.n))
    return check_padding(points)


cdef int merge_scanned(Count* count) noexcept nogil:
    """Gather the counts in the first workspace."""
    cdef Workspace* first = count.workspaces
    cdef Workspace* workspace
    cdef size_t i
    if count.partition.tiles:
        return FASTGEN_OK
    if open_array(count, first):
        return FASTGEN_NO_MEMORY
    for i in range(1, count.threads):
        workspace = count.workspaces + i
        if index_merge(&first.index, &workspace.index):
            return FASTGEN_NO_MEMORY
        if workspace.array == NULL:
            continue
        if count.method == HISTOGRAM:
            move_counts(<uint32_t*>first.array, <uint32_t*>workspace.array, count.array_bytes // 4)
        elif count.method == BITMAP:
            bitmap_merge(<uint64_t*>first.array, <uint64_t*>workspace.array, count.points.d)
        elif bytes_merge(<uint8_t*>first.array, <uint8_t*>workspace.array, &first.index):
            return FASTGEN_NO_MEMORY
    if count.method == HISTOGRAM:
        return histogram_summarize(<uint32_t*>first.array, &count.suffix, &first.builder)
    if not first.index.size:
        return FASTGEN_OK
    if count.method == BYTES:
        return bytes_summarize_spilled(<uint8_t*>first.array, &first.index, &first.builder)
    return summarize_index(count, first)


cdef int summarize_index(const Count* count, Workspace* workspace) noexcept nogil:
    if count.for_antipodes:
        return keep_two_sided(&workspace.two_sided, &workspace.index)
    return occupancy_add_index(&workspace.builder, &workspace.index)


cdef size_t units_to_summarize(const Count* count) noexcept nogil:
    if count.method == BYTES:
        return 1 if revisiting_pays(count.array_bytes, count.points.n) else count.array_bytes // 2
    return count.partition.parts


cdef int summarize_filtered_part(
    const Count* count, Workspace* workspace, size_t part
) noexcept nogil:
    cdef uint64_t alone = 0
    if bloom_filter_part(
        &workspace.bloom, &count.partition, count.points, part, &workspace.index, &alone
    ):
        return FASTGEN_NO_MEMORY
    occupancy_add(&workspace.builder, 1, 0, alone)
    return summarize_index(count, workspace) if workspace.index.size else FASTGEN_OK


cdef int summarize(Count* count, Workspace* workspace, size_t start, size_t stop) noexcept nogil:
    cdef uint8_t* counters = <uint8_t*>count.workspaces[0].array
    cdef size_t part
    if count.method == BYTES:
        if revisiting_pays(count.array_bytes, count.points.n):
            return bytes_summarize_points(
                counters, &workspace.index, count.points, &workspace.builder
            )
        return bytes_summarize(counters, count.array_bytes, start, stop, &workspace.builder)
    cdef int status = open_array(count, workspace)
    counters = <uint8_t*>workspace.array
    for part in range(start, stop):
        if count.method == BLOOM_FILTER:
            status = status or summarize_filtered_part(count, workspace, part)
        else:
            status = status or bytes_count_part(
                counters, &workspace.index, &count.partition, part, &workspace.builder
            )
    return status


cdef int merge_summaries(Count* count) noexcept nogil:
    cdef Workspace* first = count.workspaces
    cdef size_t i
    for i in range(1, count.threads):
        if occupancy_merge(&first.builder, &count.workspaces[i].builder):
            return FASTGEN_NO_MEMORY
        if index_merge(&first.two_sided, &count.workspaces[i].two_sided):
            return FASTGEN_NO_MEMORY
        index_free(&count.workspaces[i].two_sided)
    return mark_two_sided(&count.marks, &first.two_sided) if first.two_sided.size else FASTGEN_OK


cdef int count_serially(Count* count) noexcept nogil:
    """Count in this thread. A count of occupancy may be repeated after the rows change."""
    cdef Workspace* workspace = count.workspaces
    occupancy_clear(&workspace.builder)
    if count.method == HASHING and index_reset(&workspace.index, workspace.index.size):
        return FASTGEN_NO_MEMORY
    cdef int status = scan(count, workspace, 0, units_to_scan(count))
    if status == FASTGEN_OVERFLOW:
        return count_give_up_hashing(count) or count_serially(count)
    status = status or merge_scanned(count)
    if units_to_summarize(count):
        status = status or summarize(count, workspace, 0, units_to_summarize(count))
    return status or merge_summaries(count)


cdef int count_read(Count* count, Occupancy* out) noexcept nogil:
    cdef Points points = count.points
    return occupancy_read(&count.workspaces[0].builder, points.d, count.k, points.n, out)


cdef int count_mark_antipodes(
    const Count* count, size_t start, size_t stop, uint8_t* out
) noexcept nogil:
    """After a count for antipodes, out[i] = the sample holds the complement of point i."""
    cdef Points points = points_between(count.points, start, stop)
    cdef const Workspace* first = count.workspaces
    if count.method == BITMAP:
        bitmap_find_antipodes(<uint64_t*>first.array, points, out + start)
        return FASTGEN_OK
    return index_find_antipodes(&first.two_sided, count.marks, points, out + start)


cdef int compute_from_sample(Points points, size_t k, Quantity quantity, void* out) noexcept nogil:
    cdef Count count
    cdef Occupancy occupancy
    cdef int status = count_open(&count, points, k, 1, False)
    status = status or count_serially(&count) or count_read(&count, &occupancy)
    status = status or compute(&occupancy, quantity, out)
    count_close(&count)
    return status
