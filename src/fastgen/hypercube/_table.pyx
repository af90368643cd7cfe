"""Builds the occupancy table, and reads it out as sorted rows."""

cimport numpy as cnp
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, qsort, realloc
from libc.string cimport memcpy, memset

from fastgen._core cimport Points, borrow, new_rows, suffix_of
from fastgen._native.kernels.cube.api cimport fg_entry
from fastgen._status cimport FASTGEN_NO_MEMORY, FASTGEN_OK
from fastgen.hypercube._index cimport (
    COUNTS,
    KEY,
    STRIP,
    TAG,
    Index,
    index_claim,
    index_erase,
    index_free,
    index_merge,
    index_of,
    index_reserve,
    index_slot,
)

cnp.import_array()


cdef extern from *:
    int lowest_bit "__builtin_ctzll"(unsigned long long word) nogil


cdef void table_start(Table* table) noexcept nogil:
    memset(table, 0, sizeof(Table))
    # The key (2a, b) reads as a 128-bit suffix on side 0.
    table.beyond_grid = index_of(suffix_of(64, 0))


cdef void table_clear(Table* table) noexcept nogil:
    while table.touched:
        table.grid[lowest_bit(table.touched)] = 0
        table.touched &= table.touched - 1
    if table.beyond_grid.size:
        index_free(&table.beyond_grid)


cdef void table_free(Table* table) noexcept nogil:
    index_free(&table.beyond_grid)
    free(table.rows)
    table.rows, table.capacity = NULL, 0


cdef int table_add_beyond_grid(
    Table* table, uint64_t fuller, uint64_t emptier, uint64_t pairs
) noexcept nogil:
    cdef Index* index = &table.beyond_grid
    cdef uint64_t[2] key = [2 * fuller, emptier]
    if index.slots == NULL and index_reserve(index, 8):
        return FASTGEN_NO_MEMORY
    cdef uint64_t* slot = index_claim(index, fg_entry(&index.suffix, key), key, False)
    if slot == NULL:
        return FASTGEN_NO_MEMORY
    slot[COUNTS] += pairs
    if not slot[COUNTS]:
        index_erase(index, slot, False)
    return FASTGEN_OK


cdef int table_add_index(Table* table, const Index* index) noexcept nogil:
    cdef const uint64_t* used[STRIP]
    cdef const uint64_t* slot = index.slots
    cdef size_t i, count, left = index.capacity if index.size else 0
    while left:
        count = 0
        for _ in range(min(left, <size_t>STRIP)):  # No branch, since slots are empty at random.
            used[count] = slot
            count += slot[TAG] != 0
            slot += index.stride
        left -= min(left, <size_t>STRIP)
        for i in range(count):
            if table_add(table, used[i][COUNTS], used[i][COUNTS + 1], 1):
                return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef int table_merge(Table* table, const Table* other) noexcept nogil:
    cdef size_t cell
    for cell in range(GRID * GRID):
        table.grid[cell] += other.grid[cell]
    table.touched |= other.touched
    return index_merge(&table.beyond_grid, &other.beyond_grid)


cdef int compare_rows(const void* left, const void* right) noexcept nogil:
    cdef const Row* x = <const Row*>left
    cdef const Row* y = <const Row*>right
    if x.fuller != y.fuller:
        return -1 if x.fuller < y.fuller else 1
    return (x.emptier > y.emptier) - (x.emptier < y.emptier)


cdef int table_read(Table* table, size_t d, size_t k, uint64_t n, Occupancy* out) noexcept nogil:
    """Sort the rows, so that sums over them round alike however the table was built.

    The rows belong to `table`, and last until it is next read or freed.
    """
    cdef const Index* index = &table.beyond_grid
    cdef size_t cell, place, count = 0, most = GRID * GRID + index.size
    cdef uint64_t cells = table.touched & ~1ULL
    cdef const uint64_t* slot
    cdef Row* rows = table.rows
    if table.capacity < most:
        rows = <Row*>realloc(rows, most * sizeof(Row))
        if rows == NULL:
            return FASTGEN_NO_MEMORY
        table.rows, table.capacity = rows, most
    while cells:
        cell = lowest_bit(cells)
        cells &= cells - 1
        rows[count] = Row(cell // GRID, cell % GRID, table.grid[cell])
        count += table.grid[cell] != 0
    if index.size:
        for place in range(index.capacity):
            slot = index_slot(index, place)
            if slot[TAG]:
                rows[count] = Row(slot[KEY] // 2, slot[KEY + 1], slot[COUNTS])
                count += 1
        qsort(rows + count - index.size, index.size, sizeof(Row), compare_rows)
    out[0] = Occupancy(rows, count if k < 2 * d else 0, d, k, n)
    return FASTGEN_OK


cdef cnp.ndarray rows_as_array(const Occupancy* occupancy):
    cdef cnp.ndarray rows = new_rows(occupancy.count, 3)
    memcpy(cnp.PyArray_DATA(rows), occupancy.rows, occupancy.count * sizeof(Row))
    return rows


cdef Occupancy borrow_rows(cnp.ndarray rows, size_t d, size_t k, uint64_t n) except *:
    """The inverse of `rows_as_array`. The caller keeps `rows` alive."""
    cdef Points table = borrow(rows, 96)  # Three words a row.
    return Occupancy(<const Row*>table.rows, table.n, d, k, n)
