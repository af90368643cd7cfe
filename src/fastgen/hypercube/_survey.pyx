"""Takes a census for Python: in chunks, so that Ctrl-C works, and on threads."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport uint8_t

from fastgen._core cimport Points, borrow, check, new_vector
from fastgen._status cimport FASTGEN_OVERFLOW
from fastgen.hypercube._census cimport (
    Census,
    absorb,
    census_close,
    census_give_up_index,
    census_mark,
    census_open,
    census_read,
    census_take,
    merge_absorbed,
    merge_reduced,
    reduce,
    units_to_absorb,
    units_to_reduce,
)
from fastgen.hypercube._table cimport Occupancy, rows_as_array

from fastgen._util.parallel import run_kernel, thread_count

cnp.import_array()

cdef double SECONDS_PER_WORD = 2e-9


@cython.final
@cython.internal
cdef class Driver:
    cdef Census census
    cdef double seconds
    cdef bint overflowed

    def __dealloc__(self):
        census_close(&self.census)

    cdef take(self, Points points, size_t k, bint for_antipodes, workers):
        self.seconds = SECONDS_PER_WORD * points.n * points.width
        cdef size_t lanes = thread_count(workers, self.seconds)
        check(census_open(&self.census, points, k, lanes, for_antipodes))
        if lanes == 1 and self.seconds < 0.01:
            with nogil:
                status = census_take(&self.census)
            check(status)
            return
        self.spread(self.absorb, units_to_absorb(&self.census))
        if self.overflowed:
            self.overflowed = False
            check(census_give_up_index(&self.census))
            self.spread(self.absorb, units_to_absorb(&self.census))
        with nogil:
            status = merge_absorbed(&self.census)
        check(status)
        self.spread(self.reduce, units_to_reduce(&self.census))
        with nogil:
            status = merge_reduced(&self.census)
        check(status)

    cdef spread(self, task, size_t units):
        idle = list(range(self.census.lane_count))

        def on_idle_lane(start, stop):
            lane = idle.pop()
            try:
                task(lane, start, stop)
            finally:
                idle.append(lane)

        if units:
            run_kernel(on_idle_lane, units, self.seconds, len(idle))

    def absorb(self, size_t lane, size_t start, size_t stop):
        if self.overflowed:
            return
        with nogil:
            status = absorb(&self.census, self.census.lanes + lane, start, stop)
        if status == FASTGEN_OVERFLOW:
            self.overflowed = True
        else:
            check(status)

    def reduce(self, size_t lane, size_t start, size_t stop):
        with nogil:
            status = reduce(&self.census, self.census.lanes + lane, start, stop)
        check(status)


def occupancy_rows(cnp.ndarray words, size_t d, size_t k, workers):
    """The occupancy table as an array of rows (fuller, emptier, pairs)."""
    cdef Driver driver = Driver.__new__(Driver)
    cdef Occupancy occupancy
    driver.take(borrow(words, d), k, False, workers)
    check(census_read(&driver.census, &occupancy))
    return rows_as_array(&occupancy)


def has_antipode(cnp.ndarray words, size_t d, workers):
    cdef Points points = borrow(words, d)
    cdef Driver driver = Driver.__new__(Driver)
    driver.take(points, 0, True, workers)
    cdef cnp.ndarray result = new_vector(points.n, cnp.NPY_BOOL)
    cdef uint8_t* out = <uint8_t*>cnp.PyArray_DATA(result)

    def task(size_t start, size_t stop):
        with nogil:
            status = census_mark(&driver.census, start, stop, out)
        check(status)

    run_kernel(task, points.n, driver.seconds / 2, workers)
    return result
