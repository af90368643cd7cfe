# Keeps suffix counts, pair counts and the occupancy table current as points come and go.


cdef enum:
    RECENT_SIDE = 32


cdef struct Tracker:
    Totals totals  # First, so that `totals_of` finds it.
    Index index
    OccupancyBuilder builder
    # Rows beyond the table's grid, at (a % 32, b % 32). Here an update needs no search. A row that
    # finds its cell taken goes to the table, and so do all of them before it is read.
    OccupancyRow[RECENT_SIDE * RECENT_SIDE] recent
    uint64_t recent_fullers
    bint builder_lost  # Memory ran out, so the next read builds the table from the index.


cdef enum:
    UPDATES_AHEAD = 16
    # Grouping a batch is given up below this many points to a pair, having cost a few percent.
    REPEATS = 16


cdef Tracker* tracker_new(size_t d, size_t k) noexcept nogil:
    cdef Tracker* tracker = <Tracker*>calloc(1, sizeof(Tracker))
    if tracker == NULL:
        return NULL
    tracker.totals.d, tracker.totals.k, tracker.index = d, k, index_of(suffix_of(d, k))
    occupancy_start(&tracker.builder)
    if index_reserve(&tracker.index, 0):
        tracker_free(tracker)
        return NULL
    return tracker


cdef Tracker* tracker_copy(const Tracker* tracker) noexcept nogil:
    cdef Tracker* copy = tracker_new(tracker.totals.d, tracker.totals.k)
    if copy == NULL:
        return NULL
    index_free(&copy.index)
    copy[0] = tracker[0]
    copy.index = index_of(tracker.index.suffix)
    occupancy_start(&copy.builder)
    if index_copy(&copy.index, &tracker.index) or occupancy_merge(&copy.builder, &tracker.builder):
        tracker_free(copy)
        return NULL
    return copy


cdef void tracker_free(Tracker* tracker) noexcept nogil:
    if tracker != NULL:
        index_free(&tracker.index)
        occupancy_free(&tracker.builder)
        free(tracker)


cdef inline void count_pair(Tracker* tracker, uint64_t x, uint64_t y, bint adding) noexcept nogil:
    cdef uint64_t fuller = max(x, y), emptier = min(x, y), step = 1 if adding else <uint64_t>-1
    cdef size_t cell = fuller % RECENT_SIDE * RECENT_SIDE + emptier % RECENT_SIDE
    cdef OccupancyRow* row = &tracker.recent[cell]
    cdef uint64_t differs
    if fuller >= GRID:
        differs = (row.fuller ^ fuller) | (row.emptier ^ emptier)
        if min(row.pairs, differs) == 0 if adding else row.pairs != 0 and differs == 0:
            row.fuller, row.emptier = fuller, emptier
            row.pairs += step
            tracker.recent_fullers |= 1ULL << fuller % RECENT_SIDE
            return
    if occupancy_add(&tracker.builder, fuller, emptier, step):
        tracker.builder_lost = True


cdef inline int change(
    Tracker* tracker, uint64_t entry, const uint64_t* tail, uint64_t count, bint adding,
    bint is_short,
) noexcept nogil:
    """Add or remove `count` points with this suffix. A failure changes nothing."""
    cdef uint64_t side = entry & 1
    cdef int64_t amount = count if adding else -count
    cdef uint64_t* slot
    if adding:
        slot = index_claim(&tracker.index, entry, tail, is_short)
        if slot == NULL:
            return FASTGEN_NO_MEMORY
    else:
        slot = index_find(&tracker.index, entry, tail, is_short)
        if slot[COUNTS + side] < count:
            return FASTGEN_ABSENT
    cdef uint64_t before = slot[COUNTS + side], opposite = slot[COUNTS + 1 - side]
    cdef uint64_t after = before + amount
    if adding or after | opposite:
        slot[COUNTS + side] = after
    else:
        index_erase(&tracker.index, slot, is_short)
    count_pair(tracker, before, opposite, False)
    count_pair(tracker, after, opposite, True)
    tracker.totals.n += amount
    tracker.totals.equal += <uint128_t>amount * (before + after)
    tracker.totals.antipodal += <uint128_t>amount * (2 * opposite)
    return FASTGEN_OK


cdef inline const uint64_t* tail_of(
    const Tracker* tracker, const uint64_t* rows, size_t i
) noexcept nogil:
    return rows + i * tracker.index.suffix.width + tracker.index.suffix.first


cdef int change_row(
    Tracker* tracker, const uint64_t* rows, size_t i, uint64_t count, bint adding
) noexcept nogil:
    cdef const uint64_t* tail = tail_of(tracker, rows, i)
    return change(tracker, fg_entry(&tracker.index.suffix, tail), tail, count, adding, False)


cdef void undo(Tracker* tracker, const uint64_t* rows, size_t done, bint added) noexcept nogil:
    # Going back through earlier states needs no new memory, since the index never shrinks.
    cdef size_t i
    for i in reversed(range(done)):
        change_row(tracker, rows, i, 1, not added)


cdef inline int change_rows(
    Tracker* tracker, const uint64_t* rows, size_t n, bint adding
) noexcept nogil:
    cdef uint64_t[UPDATES_AHEAD] entries
    cdef size_t i
    cdef int status = FASTGEN_OK
    for i in range(n + UPDATES_AHEAD if n else 0):
        if i >= UPDATES_AHEAD:
            if tracker.index.suffix.key_words:
                tail = tail_of(tracker, rows, i - UPDATES_AHEAD)
                status = change(tracker, entries[i % UPDATES_AHEAD], tail, 1, adding, False)
            else:
                status = change(tracker, entries[i % UPDATES_AHEAD], NULL, 1, adding, True)
        if status:
            undo(tracker, rows, i - UPDATES_AHEAD, adding)
            break
        if i < n:
            entries[i % UPDATES_AHEAD] = fg_entry(&tracker.index.suffix, tail_of(tracker, rows, i))
            index_prefetch(&tracker.index, entries[i % UPDATES_AHEAD])
    return status


cdef bint add_grouped(Tracker* tracker, const uint64_t* rows, size_t n) noexcept nogil:
    """Add a batch of many repeats with one change for each suffix. False if nothing was added."""
    cdef Index batch = index_of(tracker.index.suffix)
    cdef bint grouped = not (
        index_add_points(&batch, points_at(rows, n, tracker.totals.d), n // REPEATS)
        or index_reserve(&tracker.index, tracker.index.size + batch.size)
    )
    cdef const uint64_t* slot
    cdef size_t place, side
    for place in range(batch.capacity if grouped else 0):
        slot = index_slot(&batch, place)
        for side in range(2):
            if slot[COUNTS + side]:
                change(tracker, slot[TAG] - 1 + side, slot + KEY, slot[COUNTS + side], True, False)
    index_free(&batch)
    return grouped


cdef inline int replace_short(
    Tracker* tracker, const uint64_t* old, const uint64_t* new
) noexcept nogil:
    """A simulator's usual step, with its two cache misses overlapped."""
    cdef uint64_t leaving = fg_entry(&tracker.index.suffix, tail_of(tracker, old, 0))
    cdef uint64_t coming = fg_entry(&tracker.index.suffix, tail_of(tracker, new, 0))
    index_prefetch(&tracker.index, leaving)
    index_prefetch(&tracker.index, coming)
    if change(tracker, leaving, NULL, 1, False, True):
        return FASTGEN_ABSENT
    if change(tracker, coming, NULL, 1, True, True):
        undo(tracker, old, 1, False)
        return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef int tracker_update(
    Tracker* tracker, const uint64_t* old, size_t removed, const uint64_t* new, size_t added
) noexcept nogil:
    """Remove, then add. A failure changes nothing."""
    cdef const fg_suffix* suffix = &tracker.index.suffix
    if removed == added == 1 and not suffix.key_words:
        if (old[suffix.width - 1] | new[suffix.width - 1]) & suffix.padding:
            return FASTGEN_BAD_PADDING
        return replace_short(tracker, old, new)
    cdef size_t bits = 2 * tracker.totals.d
    if has_padding(old, removed, bits) or has_padding(new, added, bits):
        return FASTGEN_BAD_PADDING
    if change_rows(tracker, old, removed, False):
        return FASTGEN_ABSENT
    if added >= REPEATS * BATCH and add_grouped(tracker, new, added):
        return FASTGEN_OK
    if change_rows(tracker, new, added, True):
        undo(tracker, old, removed, False)
        return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef int tracker_read(Tracker* tracker, Occupancy* out) noexcept nogil:
    cdef size_t fuller = 0, emptier
    cdef OccupancyRow* row
    while tracker.recent_fullers:
        for emptier in range(RECENT_SIDE if tracker.recent_fullers & 1 else 0):
            row = &tracker.recent[fuller * RECENT_SIDE + emptier]
            if row.pairs and occupancy_add(&tracker.builder, row.fuller, row.emptier, row.pairs):
                tracker.builder_lost = True
            row.pairs = 0
        tracker.recent_fullers >>= 1
        fuller += 1
    if tracker.builder_lost:
        occupancy_clear(&tracker.builder)
        if occupancy_add_index(&tracker.builder, &tracker.index):
            return FASTGEN_NO_MEMORY
        tracker.builder_lost = False
    cdef const Totals* totals = &tracker.totals
    return occupancy_read(&tracker.builder, totals.d, totals.k, totals.n, out)


cdef int compute_from_tracker(Tracker* tracker, Quantity quantity, void* out) noexcept nogil:
    cdef Occupancy occupancy
    return tracker_read(tracker, &occupancy) or compute(&occupancy, quantity, out)
