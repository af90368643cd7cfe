"""Keeps suffix counts, pair counts and the occupancy table current as points come and go."""

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free

from fastgen._core cimport has_padding, points_at, suffix_of
from fastgen._native.kernels.cube.api cimport fg_entry, fg_suffix, uint128_t
from fastgen._status cimport FASTGEN_ABSENT, FASTGEN_BAD_PADDING, FASTGEN_NO_MEMORY, FASTGEN_OK
from fastgen.hypercube._index cimport (
    COUNTS,
    KEY,
    STRIP,
    TAG,
    Index,
    index_add_points,
    index_claim,
    index_copy,
    index_erase,
    index_find,
    index_free,
    index_of,
    index_prefetch,
    index_reserve,
    index_slot,
)
from fastgen.hypercube._table cimport (
    GRID,
    Occupancy,
    Row,
    table_add,
    table_add_index,
    table_clear,
    table_free,
    table_merge,
    table_read,
    table_start,
)


cdef enum:
    AHEAD = 16
    # Grouping a batch is given up below this many points to a pair, having cost a few percent.
    REPEATS = 16


cdef Tally* tally_new(size_t d, size_t k) noexcept nogil:
    cdef Tally* tally = <Tally*>calloc(1, sizeof(Tally))
    if tally == NULL:
        return NULL
    tally.d, tally.k, tally.index = d, k, index_of(suffix_of(d, k))
    table_start(&tally.table)
    if index_reserve(&tally.index, 0):
        tally_free(tally)
        return NULL
    return tally


cdef Tally* tally_copy(const Tally* tally) noexcept nogil:
    cdef Tally* copy = tally_new(tally.d, tally.k)
    if copy == NULL:
        return NULL
    index_free(&copy.index)
    copy[0] = tally[0]
    copy.index = index_of(tally.index.suffix)
    table_start(&copy.table)
    if index_copy(&copy.index, &tally.index) or table_merge(&copy.table, &tally.table):
        tally_free(copy)
        return NULL
    return copy


cdef void tally_free(Tally* tally) noexcept nogil:
    if tally != NULL:
        index_free(&tally.index)
        table_free(&tally.table)
        free(tally)


cdef inline void count_pair(Tally* tally, uint64_t x, uint64_t y, bint adding) noexcept nogil:
    cdef uint64_t fuller = max(x, y), emptier = min(x, y), step = 1 if adding else <uint64_t>-1
    cdef Row* row = &tally.recent[fuller % RECENT_SIDE * RECENT_SIDE + emptier % RECENT_SIDE]
    cdef uint64_t differs
    if fuller >= GRID:
        differs = (row.fuller ^ fuller) | (row.emptier ^ emptier)
        if min(row.pairs, differs) == 0 if adding else row.pairs != 0 and differs == 0:
            row.fuller, row.emptier = fuller, emptier
            row.pairs += step
            tally.recent_fullers |= 1ULL << fuller % RECENT_SIDE
            return
    if table_add(&tally.table, fuller, emptier, step):
        tally.table_lost = True


cdef inline int change(
    Tally* tally, uint64_t entry, const uint64_t* tail, uint64_t count, bint adding, bint narrow
) noexcept nogil:
    """Add or remove `count` points with this suffix. A failure changes nothing."""
    cdef uint64_t side = entry & 1
    cdef int64_t amount = count if adding else -count
    cdef uint64_t* slot
    if adding:
        slot = index_claim(&tally.index, entry, tail, narrow)
        if slot == NULL:
            return FASTGEN_NO_MEMORY
    else:
        slot = index_find(&tally.index, entry, tail, narrow)
        if slot[COUNTS + side] < count:
            return FASTGEN_ABSENT
    cdef uint64_t before = slot[COUNTS + side], opposite = slot[COUNTS + 1 - side]
    cdef uint64_t after = before + amount
    if adding or after | opposite:
        slot[COUNTS + side] = after
    else:
        index_erase(&tally.index, slot, narrow)
    count_pair(tally, before, opposite, False)
    count_pair(tally, after, opposite, True)
    tally.n += amount
    tally.equal += <uint128_t>amount * (before + after)
    tally.antipodal += <uint128_t>amount * (2 * opposite)
    return FASTGEN_OK


cdef inline const uint64_t* tail_of(
    const Tally* tally, const uint64_t* rows, size_t i
) noexcept nogil:
    return rows + i * tally.index.suffix.width + tally.index.suffix.first


cdef int change_row(
    Tally* tally, const uint64_t* rows, size_t i, uint64_t count, bint adding
) noexcept nogil:
    cdef const uint64_t* tail = tail_of(tally, rows, i)
    return change(tally, fg_entry(&tally.index.suffix, tail), tail, count, adding, False)


cdef void undo(Tally* tally, const uint64_t* rows, size_t done, bint added) noexcept nogil:
    # Going back through earlier states needs no new memory, since the index never shrinks.
    cdef size_t i
    for i in reversed(range(done)):
        change_row(tally, rows, i, 1, not added)


cdef inline int change_rows(
    Tally* tally, const uint64_t* rows, size_t n, bint adding
) noexcept nogil:
    cdef uint64_t[AHEAD] entries
    cdef size_t i
    cdef int status = FASTGEN_OK
    for i in range(n + AHEAD if n else 0):
        if i >= AHEAD:
            if tally.index.suffix.key_words:
                tail = tail_of(tally, rows, i - AHEAD)
                status = change(tally, entries[i % AHEAD], tail, 1, adding, False)
            else:
                status = change(tally, entries[i % AHEAD], NULL, 1, adding, True)
        if status:
            undo(tally, rows, i - AHEAD, adding)
            break
        if i < n:
            entries[i % AHEAD] = fg_entry(&tally.index.suffix, tail_of(tally, rows, i))
            index_prefetch(&tally.index, entries[i % AHEAD])
    return status


cdef bint add_grouped(Tally* tally, const uint64_t* rows, size_t n) noexcept nogil:
    """Add a batch of many repeats with one change for each suffix. False if nothing was added."""
    cdef Index batch = index_of(tally.index.suffix)
    cdef bint grouped = not (
        index_add_points(&batch, points_at(rows, n, tally.d), n // REPEATS)
        or index_reserve(&tally.index, tally.index.size + batch.size)
    )
    cdef const uint64_t* slot
    cdef size_t place, side
    for place in range(batch.capacity if grouped else 0):
        slot = index_slot(&batch, place)
        for side in range(2):
            if slot[COUNTS + side]:
                change(tally, slot[TAG] - 1 + side, slot + KEY, slot[COUNTS + side], True, False)
    index_free(&batch)
    return grouped


cdef inline int replace_narrow(
    Tally* tally, const uint64_t* old, const uint64_t* new
) noexcept nogil:
    """A simulator's usual step, with its two cache misses overlapped."""
    cdef uint64_t leaving = fg_entry(&tally.index.suffix, tail_of(tally, old, 0))
    cdef uint64_t coming = fg_entry(&tally.index.suffix, tail_of(tally, new, 0))
    index_prefetch(&tally.index, leaving)
    index_prefetch(&tally.index, coming)
    if change(tally, leaving, NULL, 1, False, True):
        return FASTGEN_ABSENT
    if change(tally, coming, NULL, 1, True, True):
        undo(tally, old, 1, False)
        return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef int tally_update(
    Tally* tally, const uint64_t* old, size_t removed, const uint64_t* new, size_t added
) noexcept nogil:
    """Remove, then add. A failure changes nothing."""
    cdef const fg_suffix* suffix = &tally.index.suffix
    if removed == added == 1 and not suffix.key_words:
        if (old[suffix.width - 1] | new[suffix.width - 1]) & suffix.padding:
            return FASTGEN_BAD_PADDING
        return replace_narrow(tally, old, new)
    if has_padding(old, removed, 2 * tally.d) or has_padding(new, added, 2 * tally.d):
        return FASTGEN_BAD_PADDING
    if change_rows(tally, old, removed, False):
        return FASTGEN_ABSENT
    if added >= REPEATS * STRIP and add_grouped(tally, new, added):
        return FASTGEN_OK
    if change_rows(tally, new, added, True):
        undo(tally, old, removed, False)
        return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef int tally_read(Tally* tally, Occupancy* out) noexcept nogil:
    cdef size_t fuller = 0, emptier
    cdef Row* row
    while tally.recent_fullers:
        for emptier in range(RECENT_SIDE if tally.recent_fullers & 1 else 0):
            row = &tally.recent[fuller * RECENT_SIDE + emptier]
            if row.pairs and table_add(&tally.table, row.fuller, row.emptier, row.pairs):
                tally.table_lost = True
            row.pairs = 0
        tally.recent_fullers >>= 1
        fuller += 1
    if tally.table_lost:
        table_clear(&tally.table)
        if table_add_index(&tally.table, &tally.index):
            return FASTGEN_NO_MEMORY
        tally.table_lost = False
    return table_read(&tally.table, tally.d, tally.k, tally.n, out)
