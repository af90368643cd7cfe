# The occupancy table: for each (a, b), how many suffix pairs hold a points on their fuller side and
# b on the other. Empty pairs stay implicit, since their number overflows 64 bits.


cdef enum:
    # Counts below this go to a grid, whose 64 cells one word can mark.
    GRID = 8


cdef struct OccupancyRow:
    uint64_t fuller
    uint64_t emptier
    uint64_t pairs


cdef struct Occupancy:
    # Rows ascend by (fuller, emptier). At k = 2d there are none.
    const OccupancyRow* rows
    size_t count
    size_t d
    size_t k
    uint64_t n


cdef struct OccupancyBuilder:
    # Collects rows in any order.
    uint64_t[GRID * GRID] grid
    uint64_t touched
    Index beyond_grid
    OccupancyRow* rows  # Those beyond the grid start at GRID * GRID, and the grid's go before them.
    size_t capacity
    size_t appended


cdef inline int occupancy_add(
    OccupancyBuilder* builder, uint64_t x, uint64_t y, uint64_t pairs
) noexcept nogil:
    """Record `pairs` more pairs with x and y points; a negative number, wrapped, removes some."""
    cdef uint64_t fuller = max(x, y), emptier = min(x, y)
    if fuller >= GRID:
        return occupancy_add_beyond_grid(builder, fuller, emptier, pairs)
    builder.grid[GRID * fuller + emptier] += pairs
    builder.touched |= 1ULL << (GRID * fuller + emptier)
    return FASTGEN_OK


cdef void occupancy_start(OccupancyBuilder* builder) noexcept nogil:
    memset(builder, 0, sizeof(OccupancyBuilder))
    # The index of suffixes serves as a map from (a, b): the words 2a and b are its 128-bit key.
    # Doubling a keeps bit 0, which would name a suffix's side, at zero.
    builder.beyond_grid = index_of(suffix_of(d=64, k=0), False)


cdef void occupancy_clear(OccupancyBuilder* builder) noexcept nogil:
    while builder.touched:
        builder.grid[trailing_zeros(builder.touched)] = 0
        builder.touched &= builder.touched - 1
    if builder.beyond_grid.size:
        index_reset(&builder.beyond_grid, builder.beyond_grid.size)
    builder.appended = 0


cdef void occupancy_free(OccupancyBuilder* builder) noexcept nogil:
    index_free(&builder.beyond_grid)
    free(builder.rows)
    builder.rows, builder.capacity = NULL, 0


cdef int occupancy_add_beyond_grid(
    OccupancyBuilder* builder, uint64_t fuller, uint64_t emptier, uint64_t pairs
) noexcept nogil:
    cdef Index* index = &builder.beyond_grid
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


cdef int occupancy_reserve(OccupancyBuilder* builder, size_t beyond_grid) noexcept nogil:
    cdef size_t most = GRID * GRID + 2 * beyond_grid
    if builder.capacity >= GRID * GRID + beyond_grid:
        return FASTGEN_OK
    cdef OccupancyRow* rows = <OccupancyRow*>realloc(builder.rows, most * sizeof(OccupancyRow))
    if rows == NULL:
        return FASTGEN_NO_MEMORY
    builder.rows, builder.capacity = rows, most
    return FASTGEN_OK


cdef inline int occupancy_append(OccupancyBuilder* builder, OccupancyRow row) noexcept nogil:
    """In place of `occupancy_add`, for a caller that gives all rows once each, in order."""
    if row.fuller < GRID:
        return occupancy_add(builder, row.fuller, row.emptier, row.pairs)
    if occupancy_reserve(builder, builder.appended + 1):
        return FASTGEN_NO_MEMORY
    builder.rows[GRID * GRID + builder.appended] = row
    builder.appended += 1
    return FASTGEN_OK


cdef int occupancy_add_index(OccupancyBuilder* builder, const Index* index) noexcept nogil:
    cdef const uint64_t* used[BATCH]
    cdef const uint64_t* slot = index.slots
    cdef size_t i, count, left = index.capacity if index.size else 0
    while left:
        if interrupted(index, index.capacity - left):
            return FASTGEN_NO_MEMORY
        count = 0
        for _ in range(min(left, <size_t>BATCH)):  # No branch, since slots are empty at random.
            used[count] = slot
            count += slot[TAG] != 0
            slot += index.stride
        left -= min(left, <size_t>BATCH)
        for i in range(count):
            if occupancy_add(builder, used[i][COUNTS], used[i][COUNTS + 1], 1):
                return FASTGEN_NO_MEMORY
    return FASTGEN_OK


cdef int occupancy_merge(OccupancyBuilder* builder, const OccupancyBuilder* other) noexcept nogil:
    cdef size_t cell
    for cell in range(GRID * GRID):
        builder.grid[cell] += other.grid[cell]
    builder.touched |= other.touched
    return index_merge(&builder.beyond_grid, &other.beyond_grid)


cdef int compare_rows(const void* left, const void* right) noexcept nogil:
    cdef const OccupancyRow* x = <const OccupancyRow*>left
    cdef const OccupancyRow* y = <const OccupancyRow*>right
    if x.fuller != y.fuller:
        return -1 if x.fuller < y.fuller else 1
    return (x.emptier > y.emptier) - (x.emptier < y.emptier)


cdef int occupancy_read(
    OccupancyBuilder* builder, size_t d, size_t k, uint64_t n, Occupancy* out
) noexcept nogil:
    """Sort the rows, so that sums over them round alike however they were collected.

    The rows belong to `builder`, and last until it is next read or freed.
    """
    cdef const Index* index = &builder.beyond_grid
    if occupancy_reserve(builder, index.size):
        return FASTGEN_NO_MEMORY
    cdef OccupancyRow* first = builder.rows + GRID * GRID
    cdef OccupancyRow* end = first + builder.appended
    cdef uint64_t cells = builder.touched & ~1ULL
    cdef const uint64_t* slot
    cdef size_t cell, place
    if index.size:
        for place in range(index.capacity):
            slot = index_slot(index, place)
            if slot[TAG]:
                end[0] = OccupancyRow(slot[KEY] // 2, slot[KEY + 1], slot[COUNTS])
                end += 1
        qsort(first, index.size, sizeof(OccupancyRow), compare_rows)
    while cells:
        cell = 63 - leading_zeros(cells)
        cells ^= 1ULL << cell
        if builder.grid[cell]:
            first -= 1
            first[0] = OccupancyRow(cell // GRID, cell % GRID, builder.grid[cell])
    out[0] = Occupancy(first, end - first if k < 2 * d else 0, d, k, n)
    return FASTGEN_OK


cdef cnp.ndarray rows_as_array(const Occupancy* occupancy):
    cdef cnp.ndarray rows = new_rows(occupancy.count, 3)
    memcpy(cnp.PyArray_DATA(rows), occupancy.rows, occupancy.count * sizeof(OccupancyRow))
    return rows


cdef Occupancy occupancy_of(cnp.ndarray rows, size_t d, size_t k, uint64_t n) except *:
    """The inverse of `rows_as_array`. The caller keeps `rows` alive."""
    return Occupancy(<const OccupancyRow*>words_of(rows, 3), cnp.PyArray_DIM(rows, 0), d, k, n)
