from libc.stdint cimport uint64_t

from fastgen._native.kernels.cube.api cimport uint128_t
from fastgen.hypercube._index cimport Index
from fastgen.hypercube._table cimport Occupancy, Row, Table


cdef enum:
    RECENT_SIDE = 32


cdef struct Tally:
    Index index
    Table table
    # Rows beyond the table's grid, at (a % 32, b % 32). Here an update needs no search. A row that
    # finds its cell taken goes to the table, and so do all of them before it is read.
    Row[RECENT_SIDE * RECENT_SIDE] recent
    uint64_t recent_fullers
    bint table_lost  # Memory ran out, so the next read builds the table from the index.
    size_t d
    size_t k
    uint64_t n
    uint128_t equal
    uint128_t antipodal


cdef Tally* tally_new(size_t d, size_t k) noexcept nogil
cdef Tally* tally_copy(const Tally* tally) noexcept nogil
cdef void tally_free(Tally* tally) noexcept nogil
cdef int change_row(
    Tally* tally, const uint64_t* rows, size_t i, uint64_t count, bint adding
) noexcept nogil
cdef int tally_update(
    Tally* tally, const uint64_t* old, size_t removed, const uint64_t* new, size_t added
) noexcept nogil
cdef int tally_read(Tally* tally, Occupancy* out) noexcept nogil


cdef inline void tally_pairs(const Tally* tally, uint128_t* out) noexcept nogil:
    """Equal, then antipodal. The empty suffix is its own complement."""
    out[0] = tally.equal
    out[1] = tally.antipodal if tally.k < 2 * tally.d else tally.equal
