"""The index of suffix pairs: growth, and work on many points. The .pxd gives its layout."""

from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastgen._native.backend cimport cube_kernels
from fastgen._core cimport Points
from fastgen._native.memory cimport allocate, allocate_zeros
from fastgen._status cimport FASTGEN_BAD_PADDING, FASTGEN_NO_MEMORY, FASTGEN_OK, FASTGEN_OVERFLOW


cdef enum:
    # An index this large has left the cache, so fetching ahead pays.
    LARGE = 1 << 15
    SMALL = 1 << 11


cdef inline size_t room_in(size_t capacity) noexcept nogil:
    """Probing on costs a mispredicted branch, so a small index stays nearly empty."""
    return capacity // (8 if capacity <= SMALL else 4 if capacity <= 4 * LARGE else 2)


cdef inline size_t capacity_for(size_t size) noexcept nogil:
    cdef size_t capacity = 8
    while room_in(capacity) < size:
        capacity *= 2
    return capacity


cdef inline size_t bytes_of(const Index* index) noexcept nogil:
    return index.capacity * index.stride * sizeof(uint64_t)


cdef int index_reserve(Index* index, size_t size) noexcept nogil:
    """Make room for `size` pairs. A failure changes nothing."""
    if index.slots != NULL and size <= index.room:
        return FASTGEN_OK
    cdef Index grown = index[0]
    cdef const uint64_t* slot
    cdef uint64_t* moved
    cdef size_t place, j
    grown.capacity = capacity_for(size)
    grown.room = room_in(grown.capacity)
    grown.slots = <uint64_t*>allocate_zeros(bytes_of(&grown))
    if grown.slots == NULL:
        return FASTGEN_NO_MEMORY
    for place in range(index.capacity):
        slot = index_slot(index, place)
        if slot[TAG]:
            moved = index_find(&grown, slot[TAG], slot + KEY, False)
            for j in range(index.stride):
                moved[j] = slot[j]
    free(index.slots)
    index[0] = grown
    return FASTGEN_OK


cdef int index_reset(Index* index, size_t size) noexcept nogil:
    """Empty the index and fit it to `size` pairs, since a later scan costs its whole capacity."""
    if not capacity_for(size) <= index.capacity <= 2 * capacity_for(size):
        index_free(index)
    elif index.size:
        memset(index.slots, 0, bytes_of(index))
        index.size = 0
    return index_reserve(index, size)


cdef void index_free(Index* index) noexcept nogil:
    free(index.slots)
    index[0] = index_of(index.suffix)


cdef int index_copy(Index* copy, const Index* index) noexcept nogil:
    """Fill the empty `copy`."""
    if index.slots == NULL:
        return FASTGEN_OK
    cdef uint64_t* slots = <uint64_t*>allocate(bytes_of(index))
    if slots == NULL:
        return FASTGEN_NO_MEMORY
    copy[0] = index[0]
    copy.slots = <uint64_t*>memcpy(slots, index.slots, bytes_of(index))
    return FASTGEN_OK


cdef int index_add_slot(Index* index, const uint64_t* source) noexcept nogil:
    """Add the counts in another index's slot."""
    if index.slots == NULL and index_reserve(index, 0):
        return FASTGEN_NO_MEMORY
    cdef uint64_t* slot = index_claim(index, source[TAG], source + KEY, False)
    if slot == NULL:
        return FASTGEN_NO_MEMORY
    slot[COUNTS] += source[COUNTS]
    slot[COUNTS + 1] += source[COUNTS + 1]
    return FASTGEN_OK


cdef int index_merge(Index* index, const Index* other) noexcept nogil:
    cdef size_t place
    # Slots arrive in hash order, which would pile up in a smaller table.
    if other.size and index_reserve(index, other.room):
        return FASTGEN_NO_MEMORY
    for place in range(other.capacity):
        if index_slot(other, place)[TAG] and index_add_slot(index, index_slot(other, place)):
            return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef inline size_t hash_strip(
    const Index* index, const uint64_t* rows, size_t left, uint64_t* entries
) noexcept nogil:
    """Hash the next rows and start fetching their slots. Returns how many, or 0 on set padding."""
    cdef size_t i, count = min(left, <size_t>STRIP)
    if cube_kernels().entries(&index.suffix, rows, count, entries):
        return 0
    if index.capacity >= LARGE:
        for i in range(count):
            index_prefetch(index, entries[i])
    return count


cdef inline bint is_constant(const uint64_t* entries, size_t count) noexcept nogil:
    cdef uint64_t differences = entries[0] ^ entries[count - 1]
    cdef size_t i
    for i in range(0 if differences else count):
        differences |= entries[i] ^ entries[0]
    return not differences


cdef inline int add_strip(
    Index* index, const uint64_t* entries, const uint64_t* tails, size_t count, uint64_t each,
    bint narrow,
) noexcept nogil:
    cdef uint64_t* slot
    cdef size_t i
    for i in range(count):
        slot = index_find(index, entries[i], tails + i * index.suffix.width, narrow)
        if not slot[TAG]:
            slot = index_claim(index, entries[i], tails + i * index.suffix.width, narrow)
            if slot == NULL:
                return FASTGEN_NO_MEMORY
        slot[COUNTS + (entries[i] & 1)] += each
    return FASTGEN_OK


cdef int index_add_points(Index* index, Points points, size_t most_pairs) noexcept nogil:
    """Count `points`. Gives up with FASTGEN_OVERFLOW once the index holds over `most_pairs`."""
    cdef uint64_t[STRIP] entries
    cdef const uint64_t* tails
    cdef size_t count, start = 0
    cdef int status
    if index_reserve(index, 0):
        return FASTGEN_NO_MEMORY
    while start < points.n:
        tails = points.rows + start * points.width + index.suffix.first
        count = hash_strip(index, tails - index.suffix.first, points.n - start, entries)
        if not count:
            return FASTGEN_BAD_PADDING
        if index.suffix.key_words:
            status = add_strip(index, entries, tails, count, 1, False)
        elif is_constant(entries, count):  # Increments of one counter would each wait for the last.
            status = add_strip(index, entries, tails, 1, count, True)
        else:
            status = add_strip(index, entries, tails, count, 1, True)
        if status:
            return status
        if index.size > most_pairs:
            return FASTGEN_OVERFLOW
        start += count
    return FASTGEN_OK


cdef int index_look_up(
    const Index* index, Points points, uint64_t* own, uint64_t* opposite
) noexcept nogil:
    """For each point with suffix u, c(u) and c(ū)."""
    cdef uint64_t[STRIP] entries
    cdef const uint64_t* tails
    cdef const uint64_t* slot
    cdef size_t i, count, start = 0
    while start < points.n:
        tails = points.rows + start * points.width + index.suffix.first
        count = hash_strip(index, tails - index.suffix.first, points.n - start, entries)
        if not count:
            return FASTGEN_BAD_PADDING
        for i in range(count):
            slot = index_find(index, entries[i], tails + i * points.width, False)
            own[start + i] = slot[COUNTS + (entries[i] & 1)]
            opposite[start + i] = slot[COUNTS + (~entries[i] & 1)]
        start += count
    return FASTGEN_OK
