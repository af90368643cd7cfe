from libc.stdint cimport uint64_t, uint8_t

from fastgen._core cimport Points
from fastgen._native.kernels.cube.api cimport fg_suffix
from fastgen.hypercube._index cimport Index
from fastgen.hypercube._marks cimport Marks
from fastgen.hypercube._partition cimport Partition
from fastgen.hypercube._sieve cimport Sieve
from fastgen.hypercube._table cimport Occupancy, Table


cdef enum Method:
    NOTHING  # k = 2d has no pairs
    HISTOGRAM
    DENSE
    DENSE_PARTS
    BITMAP
    INDEX
    SIEVE


cdef struct Lane:
    # What one thread counts into.
    void* array
    Index index
    Index two_sided
    Table table
    uint64_t* unsorted
    Sieve sieve


cdef struct Census:
    Points points
    size_t k
    fg_suffix suffix
    bint for_antipodes
    Method method
    size_t array_bytes
    Partition partition
    Marks marks
    Lane* lanes
    size_t lane_count


cdef int census_open(
    Census* census, Points points, size_t k, size_t lanes, bint for_antipodes
) noexcept nogil
cdef void census_close(Census* census) noexcept nogil
cdef int census_give_up_index(Census* census) noexcept nogil
cdef size_t units_to_absorb(const Census* census) noexcept nogil
cdef int absorb(Census* census, Lane* lane, size_t start, size_t stop) noexcept nogil
cdef int merge_absorbed(Census* census) noexcept nogil
cdef size_t units_to_reduce(const Census* census) noexcept nogil
cdef int reduce(Census* census, Lane* lane, size_t start, size_t stop) noexcept nogil
cdef int merge_reduced(Census* census) noexcept nogil
cdef int census_take(Census* census) noexcept nogil
cdef int census_read(Census* census, Occupancy* out) noexcept nogil
cdef int census_mark(const Census* census, size_t start, size_t stop, uint8_t* out) noexcept nogil
