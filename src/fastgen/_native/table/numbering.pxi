# cython: initializedcheck=False
"""Numbers byte strings in order of first appearance, a batch at a time.

Arrow's `dictionary_encode` hashes every row, and waits for a cache miss on each. Most result files
list their labels in an order that can be guessed; for the rest, look-ups overlap their misses.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastgen._native.memory cimport prefetch

cdef enum:
    # Look-ups that are under way together.
    GROUP = 128


cdef struct Label:
    const uint8_t* data
    int64_t size


cdef inline Label label_at(const int64_t* starts, const uint8_t* data, int64_t i) noexcept nogil:
    return Label(data + starts[i], starts[i + 1] - starts[i])


cdef inline uint64_t last_word(Label label) noexcept nogil:
    """The last 8 bytes, or all those of a shorter label, read without passing its end."""
    cdef uint64_t word = 0
    cdef uint32_t low, high
    if label.size >= 8:
        memcpy(&word, label.data + label.size - 8, 8)
    elif label.size >= 4:
        memcpy(&low, label.data, 4)
        memcpy(&high, label.data + label.size - 4, 4)
        word = <uint64_t>high << 32 | low
    elif label.size:
        word = label.data[0] | label.data[label.size // 2] << 8 | label.data[label.size - 1] << 16
    return word


cdef inline bint is_same(Label a, Label b) noexcept nogil:
    if a.size != b.size or last_word(a) != last_word(b):
        return False
    return a.size <= 8 or memcmp(a.data, b.data, a.size - 8) == 0


cdef inline bint is_before(Label a, Label b) noexcept nogil:
    """Shorter labels come first, so "q9" is before "q10"."""
    return a.size < b.size or (a.size == b.size and memcmp(a.data, b.data, a.size) < 0)


cdef inline uint64_t mixed(uint64_t word) noexcept nogil:
    word = (word ^ word >> 32) * 0x9E3779B97F4A7C15ULL
    word = (word ^ word >> 29) * 0x9E3779B97F4A7C15ULL
    return word ^ word >> 32


cdef inline uint64_t hash_of(Label label) noexcept nogil:
    cdef uint64_t word, state = label.size * 0x9E3779B97F4A7C15ULL
    cdef int64_t at
    for at in range(0, label.size - 8, 8):
        memcpy(&word, label.data + at, 8)
        state = mixed(state ^ word)
    return mixed(state ^ last_word(label))


cdef with_room(array, int64_t used, int64_t needed):
    if needed <= len(array):
        return array
    larger = np.empty(2 * needed, array.dtype)
    larger[:used] = array[:used]
    return larger


@cython.final
cdef class Numbering:
    """The distinct labels seen so far. Label i is `data[starts[i]:starts[i + 1]]`, as in Arrow."""

    cdef int64_t[::1] starts
    cdef uint8_t[::1] data
    # A hash table of the first `indexed` labels. A slot is 0, or has the upper half of a label's
    # hash above its code plus 1.
    cdef uint64_t[::1] slots
    cdef int64_t count, indexed
    # While each new label is the greatest yet, a greater one is known to be new.
    cdef bint is_sorted
    cdef int64_t previous

    def __cinit__(self):
        self.starts, self.data = np.zeros(1, np.int64), np.zeros(1, np.uint8)
        self.slots = np.zeros(1, np.uint64)
        self.is_sorted = True

    cdef inline Label known(self, int64_t code) noexcept nogil:
        return label_at(&self.starts[0], &self.data[0], code)

    cdef inline int64_t append(self, Label label) noexcept nogil:
        memcpy(&self.data[self.starts[self.count]], label.data, label.size)
        self.starts[self.count + 1] = self.starts[self.count] + label.size
        self.count += 1
        return self.count - 1

    cdef int64_t guess(
        self, const int64_t* starts, const uint8_t* data, int32_t* codes, int64_t rows
    ) noexcept nogil:
        """Number rows while each has the same label, the next, the first or a greater one."""
        cdef int64_t i, code = self.previous
        cdef Label label
        for i in range(rows):
            label = label_at(starts, data, i)
            if not self.count:
                code = self.append(label)
            elif code + 1 < self.count and is_same(label, self.known(code + 1)):
                code += 1
            elif is_same(label, self.known(code)):
                pass
            elif self.is_sorted and is_before(self.known(self.count - 1), label):
                code = self.append(label)
            elif is_same(label, self.known(0)):
                code = 0
            else:
                return i
            codes[i] = self.previous = code
        return rows

    cdef inline uint64_t likely_slot(self, uint64_t hashed, uint64_t at) noexcept nogil:
        """The first slot from `at` on that is empty, or agrees with this hash."""
        cdef uint64_t mask = self.slots.shape[0] - 1
        while self.slots[at & mask] and self.slots[at & mask] >> 32 != hashed >> 32:
            at += 1
        return at & mask

    cdef inline uint64_t slot_of(self, Label label, uint64_t hashed, uint64_t at) noexcept nogil:
        """The slot that has this label, or the empty one where it belongs."""
        at = self.likely_slot(hashed, at)
        while self.slots[at] and not is_same(label, self.known(<uint32_t>self.slots[at] - 1)):
            at = self.likely_slot(hashed, at + 1)
        return at

    cdef inline void fetch_slots(
        self, const int64_t* starts, const uint8_t* data, uint64_t* hashes, int64_t rows
    ) noexcept nogil:
        cdef int64_t i
        for i in range(rows):
            hashes[i] = hash_of(label_at(starts, data, i))
            prefetch(&self.slots[hashes[i] & (self.slots.shape[0] - 1)])

    cdef int update_index(self) except -1:
        """Hash the labels that the table lacks, and leave room for a group of new ones."""
        cdef uint64_t hashes[GROUP]
        cdef int64_t i, rows, at
        if 2 * (self.count + GROUP) > self.slots.shape[0]:
            self.slots = np.zeros(2 << int(self.count + GROUP - 1).bit_length(), np.uint64)
            self.indexed = 0
        while self.indexed < self.count:
            rows = min(<int64_t>GROUP, self.count - self.indexed)
            self.fetch_slots(&self.starts[self.indexed], &self.data[0], hashes, rows)
            for i in range(rows):
                at = self.slot_of(self.known(self.indexed), hashes[i], hashes[i])
                self.indexed += 1
                self.slots[at] = hashes[i] >> 32 << 32 | self.indexed
            PyErr_CheckSignals()
        return 0

    cdef void look_up(
        self, const int64_t* starts, const uint8_t* data, int32_t* codes, int64_t rows
    ) noexcept nogil:
        cdef uint64_t hashes[GROUP]
        cdef uint64_t places[GROUP]
        cdef uint32_t likely[GROUP]
        cdef int64_t i, at
        self.fetch_slots(starts, data, hashes, rows)
        for i in range(rows):
            places[i] = self.likely_slot(hashes[i], hashes[i])
            likely[i] = <uint32_t>self.slots[places[i]]
            likely[i] -= likely[i] > 0
            prefetch(&self.starts[likely[i]])
        for i in range(rows):
            prefetch(self.known(likely[i]).data)
        for i in range(rows):
            at = self.slot_of(label_at(starts, data, i), hashes[i], places[i])
            if not self.slots[at]:
                self.indexed = self.append(label_at(starts, data, i)) + 1
                self.slots[at] = hashes[i] >> 32 << 32 | self.indexed
                self.is_sorted = False
            codes[i] = self.previous = <uint32_t>self.slots[at] - 1

    def number(self, const int64_t[::1] starts, const uint8_t[::1] data):
        """The code of each label in a batch."""
        cdef int64_t rows = starts.shape[0] - 1, done = 0, group
        cdef int64_t used = self.starts[self.count]
        if self.count + rows >= INT32_MAX:
            raise ValueError("a column has too many distinct labels")
        self.starts = with_room(np.asarray(self.starts), self.count + 1, self.count + 1 + rows)
        self.data = with_room(np.asarray(self.data), used, used + starts[rows] - starts[0])
        result = np.empty(rows, np.int32)
        cdef int32_t[::1] codes = result
        with nogil:
            while True:
                done += self.guess(&starts[done], &data[0], &codes[done], rows - done)
                if done == rows:
                    break
                if self.indexed < self.count or 2 * (self.count + GROUP) > self.slots.shape[0]:
                    with gil:
                        self.update_index()
                group = min(<int64_t>GROUP, rows - done)
                self.look_up(&starts[done], &data[0], &codes[done], group)
                done += group
        return result

    def labels(self):
        """The starts and the data of the distinct labels."""
        starts = np.asarray(self.starts)[: self.count + 1]
        return starts, np.asarray(self.data)[: starts[self.count]]
