"""The tally as a Python object, for trackers and for classifiers' look-ups."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from fastgen._core cimport Points, borrow, check, new_rows, new_vector, points_at, points_between
from fastgen._native.kernels.cube.api cimport fg_narrow_pair, fg_suffix, uint128_t
from fastgen._status cimport FASTGEN_NO_MEMORY, FASTGEN_OK
from fastgen.hypercube._formulas cimport Redraw, as_int, blind_error_chance, error_chance, redraw_of
from fastgen.hypercube._index cimport (
    COUNTS,
    KEY,
    STRIP,
    TAG,
    index_look_up,
    index_reserve,
    index_slot,
)
from fastgen.hypercube._table cimport Occupancy, rows_as_array
from fastgen.hypercube._tally cimport (
    Tally,
    change_row,
    tally_copy,
    tally_free,
    tally_new,
    tally_pairs,
    tally_read,
    tally_update,
)

from fastgen._util.parallel import run_kernel

cnp.import_array()

cdef double SECONDS_PER_WORD = 1e-8


cdef void write_pair(const fg_suffix* suffix, const uint64_t* slot, uint64_t* row) noexcept nogil:
    """The point with a zero prefix on side 0 of a slot's pair."""
    cdef uint64_t value = fg_narrow_pair(slot[TAG])
    memset(row, 0, suffix.width * sizeof(uint64_t))
    if suffix.key_words:
        memcpy(row + suffix.first, slot + KEY, suffix.key_words * sizeof(uint64_t))
        return
    row[suffix.first] = value << suffix.shift
    if suffix.straddles:
        row[suffix.first + 1] = value >> (64 - suffix.shift)


cdef SuffixCounts own(Tally* tally):
    if tally == NULL:
        check(FASTGEN_NO_MEMORY)
    cdef SuffixCounts counts = SuffixCounts.__new__(SuffixCounts)
    counts.tally = tally
    return counts


def empty_counts(size_t d, size_t k):
    return own(tally_new(d, k))


@cython.final
cdef class SuffixCounts:
    """c(u) for every suffix u, from `empty_counts`. Its owner keeps an update from other calls."""

    cdef Tally* tally

    def __dealloc__(self):
        tally_free(self.tally)

    @property
    def n(self):
        return self.tally.n

    @property
    def pairs(self):
        """How many suffix pairs hold a point."""
        return self.tally.index.size

    def copy(self):
        with nogil:
            copy = tally_copy(self.tally)
        return own(copy)

    def reserve(self, size_t pairs):
        check(index_reserve(&self.tally.index, pairs))

    def update(self, cnp.ndarray removed, cnp.ndarray added):
        """Either may be None."""
        cdef size_t d = self.tally.d
        cdef Points leaving = points_at(NULL, 0, d) if removed is None else borrow(removed, d)
        cdef Points coming = points_at(NULL, 0, d) if added is None else borrow(added, d)
        with nogil:
            status = tally_update(self.tally, leaving.rows, leaving.n, coming.rows, coming.n)
        check(status)

    def pair_counts(self):
        cdef uint128_t[2] counts
        tally_pairs(self.tally, counts)
        return as_int(counts[0]), as_int(counts[1])

    def occupancy_rows(self):
        cdef Occupancy occupancy
        check(tally_read(self.tally, &occupancy))
        return rows_as_array(&occupancy)

    def error_chances(self, cnp.ndarray words, bint as_log, workers):
        """The chance that the surrogate of the counted points errs at each of `words`."""
        cdef Points points = borrow(words, self.tally.d)
        cdef cnp.ndarray result = new_vector(points.n, cnp.NPY_DOUBLE)
        cdef double* out = <double*>cnp.PyArray_DATA(result)

        def task(size_t start, size_t stop):
            cdef Points part = points_between(points, start, stop)
            with nogil:
                status = self.look_up_errors(part, as_log, out + start)
            check(status)

        run_kernel(task, points.n, SECONDS_PER_WORD * points.n * points.width, workers)
        return result

    cdef int look_up_errors(self, Points points, bint as_log, double* out) noexcept nogil:
        cdef const Tally* tally = self.tally
        cdef Redraw redraw = redraw_of(tally.k)
        cdef bint blind = tally.k == 2 * tally.d
        cdef double same = blind_error_chance(tally.d, tally.n, as_log) if blind else 0
        cdef uint64_t[STRIP] held, opposite
        cdef Points strip
        cdef size_t i, start = 0
        cdef int status = FASTGEN_OK
        while start < points.n and not status:
            strip = points_between(points, start, min(start + STRIP, points.n))
            status = index_look_up(&tally.index, strip, held, opposite)
            for i in range(0 if status else strip.n):
                out[start + i] = same if blind else error_chance(
                    &redraw, held[i], opposite[i], as_log
                )
            start += STRIP
        return status

    def export(self):
        """A point for each occupied pair, and the counts on its side and on the other."""
        cdef const Tally* tally = self.tally
        cdef size_t place, found = 0, width = tally.index.suffix.width
        cdef cnp.ndarray words = new_rows(tally.index.size, width)
        cdef cnp.ndarray counts = new_rows(tally.index.size, 2)
        cdef uint64_t* rows = <uint64_t*>cnp.PyArray_DATA(words)
        cdef uint64_t* sides = <uint64_t*>cnp.PyArray_DATA(counts)
        cdef const uint64_t* slot
        with nogil:
            for place in range(tally.index.capacity):
                slot = index_slot(&tally.index, place)
                if slot[TAG]:
                    write_pair(&tally.index.suffix, slot, rows + found * width)
                    memcpy(sides + 2 * found, slot + COUNTS, 2 * sizeof(uint64_t))
                    found += 1
        return words, counts

    def add_repeated(self, cnp.ndarray words, cnp.ndarray repeats):
        """Add point i `repeats[i, 0]` times."""
        cdef Points points = borrow(words, self.tally.d), amounts = borrow(repeats, 32)
        cdef size_t i
        if amounts.n != points.n:
            raise ValueError(f"got {points.n} points and {amounts.n} counts")
        self.reserve(points.n)
        for i in range(points.n):
            if amounts.rows[i]:
                check(change_row(self.tally, points.rows, i, amounts.rows[i], True))
