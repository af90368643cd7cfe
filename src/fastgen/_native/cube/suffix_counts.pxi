# The tracker as a Python object, for `hypercube.Tracker` and for classifiers' look-ups.


cdef double SECONDS_PER_WORD_LOOKED_UP = 1e-8


cdef void write_pair(const fg_suffix* suffix, const uint64_t* slot, uint64_t* row) noexcept nogil:
    """The point with a zero prefix on side 0 of a slot's pair."""
    cdef uint64_t value = fg_short_pair(slot[TAG])
    memset(row, 0, suffix.width * sizeof(uint64_t))
    if suffix.key_words:
        memcpy(row + suffix.first, slot + KEY, suffix.key_words * sizeof(uint64_t))
        return
    row[suffix.first] = value << suffix.shift
    if suffix.straddles:
        row[suffix.first + 1] = value >> (64 - suffix.shift)


cdef SuffixCounts wrap_tracker(Tracker* tracker):
    if tracker == NULL:
        check(FASTGEN_NO_MEMORY)
    cdef SuffixCounts counts = SuffixCounts.__new__(SuffixCounts)
    counts.tracker = tracker
    return counts


def empty_counts(size_t d, size_t k):
    return wrap_tracker(tracker_new(d, k))


@cython.final
cdef class SuffixCounts:
    """c(u) for every suffix u, from `empty_counts`. An update must not overlap another call."""

    cdef Tracker* tracker

    def __dealloc__(self):
        tracker_free(self.tracker)

    @property
    def n(self):
        return self.tracker.totals.n

    @property
    def pairs(self):
        """How many suffix pairs hold a point."""
        return self.tracker.index.size

    def copy(self):
        with nogil:
            copy = tracker_copy(self.tracker)
        return wrap_tracker(copy)

    def reserve(self, size_t pairs):
        check(index_reserve(&self.tracker.index, pairs))

    def update(self, cnp.ndarray removed, cnp.ndarray added):
        """Either may be None."""
        cdef size_t d = self.tracker.totals.d
        cdef Points leaving = points_at(NULL, 0, d) if removed is None else points_of(removed, d)
        cdef Points coming = points_at(NULL, 0, d) if added is None else points_of(added, d)
        with nogil:
            status = tracker_update(self.tracker, leaving.rows, leaving.n, coming.rows, coming.n)
        check(status)

    def pair_counts(self):
        cdef uint128_t[2] counts
        total_pairs(&self.tracker.totals, counts)
        return as_int(counts[0]), as_int(counts[1])

    def occupancy_rows(self):
        cdef Occupancy occupancy
        check(tracker_read(self.tracker, &occupancy))
        return rows_as_array(&occupancy)

    def error_chances(self, cnp.ndarray words, bint as_log, workers):
        """The chance that the surrogate of the counted points errs at each of `words`."""
        cdef Points points = points_of(words, self.tracker.totals.d)
        cdef cnp.ndarray result = new_vector(points.n, cnp.NPY_DOUBLE)
        cdef double* out = <double*>cnp.PyArray_DATA(result)

        def task(size_t start, size_t stop):
            cdef Points part = points_between(points, start, stop)
            with nogil:
                status = self.look_up_errors(part, as_log, out + start)
            check(status)

        run_kernel(task, points.n, SECONDS_PER_WORD_LOOKED_UP * points.n * points.width, workers)
        return result

    cdef int look_up_errors(self, Points points, bint as_log, double* out) noexcept nogil:
        cdef Totals totals = self.tracker.totals
        cdef Redraw redraw = redraw_of(totals.k)
        cdef bint no_suffix = totals.k == 2 * totals.d
        cdef double same = error_chance_without_suffix(totals.d, totals.n, as_log) if no_suffix else 0
        cdef uint64_t[BATCH] held, opposite
        cdef Points batch
        cdef size_t i, start = 0
        cdef int status = FASTGEN_OK
        while start < points.n and not status:
            batch = points_between(points, start, min(start + BATCH, points.n))
            status = index_look_up(&self.tracker.index, batch, held, opposite)
            for i in range(0 if status else batch.n):
                out[start + i] = same if no_suffix else error_chance(
                    &redraw, held[i], opposite[i], as_log
                )
            start += BATCH
        return status

    def export(self):
        """A point for each occupied pair, and the counts on its side and on the other."""
        cdef const Tracker* tracker = self.tracker
        cdef size_t place, found = 0, width = tracker.index.suffix.width
        cdef cnp.ndarray words = new_rows(tracker.index.size, width)
        cdef cnp.ndarray counts = new_rows(tracker.index.size, 2)
        cdef uint64_t* rows = <uint64_t*>cnp.PyArray_DATA(words)
        cdef uint64_t* sides = <uint64_t*>cnp.PyArray_DATA(counts)
        cdef const uint64_t* slot
        with nogil:
            for place in range(tracker.index.capacity):
                slot = index_slot(&tracker.index, place)
                if slot[TAG]:
                    write_pair(&tracker.index.suffix, slot, rows + found * width)
                    memcpy(sides + 2 * found, slot + COUNTS, 2 * sizeof(uint64_t))
                    found += 1
        return words, counts

    def add_repeated(self, cnp.ndarray words, cnp.ndarray repeats):
        """Add point i `repeats[i, 0]` times."""
        cdef Points points = points_of(words, self.tracker.totals.d)
        cdef const uint64_t* amounts = words_of(repeats, 1)
        cdef size_t i
        if len(repeats) != points.n:
            raise ValueError(f"got {points.n} points and {len(repeats)} counts")
        self.reserve(points.n)
        for i in range(points.n):
            if amounts[i]:
                check(change_row(self.tracker, points.rows, i, amounts[i], True))
