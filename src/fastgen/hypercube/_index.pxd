# The index of suffix pairs: an open-addressing table that counts the points on each side of a pair.
#
# A slot is a tag (the pair's entry with bit 0 set; 0 if empty), the two counts, and the key words
# of a wide suffix, which are themselves a tail on side 0.

from libc.stdint cimport uint64_t

from fastgen._core cimport Points
from fastgen._native.kernels.cube.api cimport fg_key_word, fg_suffix
from fastgen._native.memory cimport prefetch


cdef enum:
    TAG = 0
    COUNTS = 1
    KEY = 3
    # Rows are hashed this many at a time, so that their slots can be fetched ahead.
    STRIP = 256


cdef struct Index:
    fg_suffix suffix
    uint64_t* slots
    size_t stride
    size_t capacity
    size_t size
    size_t room


cdef inline Index index_of(fg_suffix suffix) noexcept nogil:
    """An empty index. It has no slots until `index_reserve`, which must precede any look-up."""
    return Index(suffix, NULL, KEY + suffix.key_words, 0, 0, 0)


cdef inline size_t index_home(const Index* index, uint64_t entry) noexcept nogil:
    return (entry >> 1) & (index.capacity - 1)


cdef inline uint64_t* index_slot(const Index* index, size_t place) noexcept nogil:
    return index.slots + place * index.stride


cdef inline void index_prefetch(const Index* index, uint64_t entry) noexcept nogil:
    cdef const uint64_t* slot = index_slot(index, index_home(index, entry))
    prefetch(slot)
    prefetch(slot + 8)


cdef inline bint _has_key(
    const Index* index, const uint64_t* slot, const uint64_t* tail
) noexcept nogil:
    cdef size_t j
    for j in range(index.suffix.key_words):
        if slot[KEY + j] != fg_key_word(&index.suffix, tail, j):
            return False
    return True


# In the next three, `narrow` promises that the suffix has no key words. As a constant, it strips
# the code for them.
cdef inline uint64_t* index_find(
    const Index* index, uint64_t entry, const uint64_t* tail, bint narrow
) noexcept nogil:
    """The pair's slot, or the empty slot, with zero counts, where it would go."""
    cdef size_t place = index_home(index, entry), stride = KEY if narrow else index.stride
    cdef uint64_t* slot
    while True:
        slot = index.slots + place * stride
        # One branch for "empty or the same tag", which is far easier to predict than either.
        if not min(slot[TAG], slot[TAG] ^ (entry | 1)):
            if stride == KEY or not slot[TAG] or _has_key(index, slot, tail):
                return slot
        place = (place + 1) & (index.capacity - 1)


cdef inline uint64_t* index_claim(
    Index* index, uint64_t entry, const uint64_t* tail, bint narrow
) noexcept nogil:
    """The pair's slot, made if need be. NULL if memory runs out."""
    cdef uint64_t* slot = index_find(index, entry, tail, narrow)
    cdef size_t j
    if index.size == index.room and not slot[TAG]:
        if index_reserve(index, index.size + 1):
            return NULL
        slot = index_find(index, entry, tail, narrow)
    if not narrow and index.suffix.key_words and not slot[TAG]:
        for j in range(index.suffix.key_words):
            slot[KEY + j] = fg_key_word(&index.suffix, tail, j)
    index.size += not slot[TAG]
    slot[TAG] = entry | 1
    return slot


cdef inline void index_erase(Index* index, uint64_t* slot, bint narrow) noexcept nogil:
    """Remove a pair. Later slots of its run move back, so that churn leaves no tombstones."""
    cdef size_t j, mask = index.capacity - 1, stride = KEY if narrow else index.stride
    cdef size_t distance = 0, place = <size_t>(slot - index.slots) // stride
    cdef uint64_t* later
    while True:
        place, distance = (place + 1) & mask, distance + 1
        later = index.slots + place * stride
        if not later[TAG]:
            break
        if (place - index_home(index, later[TAG])) & mask >= distance:
            for j in range(stride):
                slot[j] = later[j]
            slot, distance = later, 0
    slot[TAG] = slot[COUNTS] = slot[COUNTS + 1] = 0
    index.size -= 1


cdef int index_reserve(Index* index, size_t size) noexcept nogil
cdef int index_reset(Index* index, size_t size) noexcept nogil
cdef void index_free(Index* index) noexcept nogil
cdef int index_copy(Index* copy, const Index* index) noexcept nogil
cdef int index_add_slot(Index* index, const uint64_t* source) noexcept nogil
cdef int index_merge(Index* index, const Index* other) noexcept nogil
cdef int index_add_points(Index* index, Points points, size_t most_pairs) noexcept nogil
cdef int index_look_up(
    const Index* index, Points points, uint64_t* own, uint64_t* opposite
) noexcept nogil
