# Splits a sample into parts that fit the cache, with both sides of a pair in the same part.
#
# Each tile of rows is sorted by part on its own, so writes stay in the cache, threads share
# nothing, and no skew can overflow a buffer. An entry's top bits name its part. Below them it holds
# its hash or, if it is not hashed, the suffix, whose low bits are then counted as a shorter suffix.


cdef enum:
    MOST_PART_BITS = 10
    MOST_PARTS = 1 << MOST_PART_BITS


cdef struct Partition:
    fg_suffix suffix
    bint hashed
    unsigned part_bits
    size_t parts
    size_t tile  # rows in a tile
    size_t tile_stride
    size_t tiles
    uint64_t* entries  # each tile's, in order of part
    uint32_t* starts  # for each tile, where each part starts and the last one ends


cdef struct Run:
    # One part's entries in one tile.
    const uint64_t* entries
    size_t count


cdef inline Run run_of(const Partition* partition, size_t tile, size_t part) noexcept nogil:
    cdef const uint32_t* starts = partition.starts + tile * (partition.parts + 1) + part
    return Run(partition.entries + tile * partition.tile_stride + starts[0], starts[1] - starts[0])


cdef int partition_open(
    Partition* partition, fg_suffix suffix, size_t n, unsigned part_bits, bint hashed
) noexcept nogil:
    cdef size_t parts = 1 << part_bits
    # A long suffix's entry keeps its row's place in the tile, so that the row can be compared.
    cdef size_t tile = 1 << (HASH_SHIFT if parts > 256 else HASH_SHIFT - 1)
    cdef size_t tiles = (n + tile - 1) // tile
    # Were tiles a power of two apart, a part's runs would all compete for the same cache sets.
    cdef size_t gap = tile // parts + 8 if parts > 1 else 0
    partition[0] = Partition(
        suffix,
        hashed,
        part_bits,
        parts,
        tile,
        tile + gap,
        tiles,
        <uint64_t*>allocate((n + tiles * gap) * sizeof(uint64_t)),
        <uint32_t*>allocate(tiles * (parts + 1) * sizeof(uint32_t)),
    )
    return FASTGEN_OK if partition.entries and partition.starts else FASTGEN_NO_MEMORY


cdef void partition_close(Partition* partition) noexcept nogil:
    release(partition.entries)
    release(partition.starts)


cdef int write_entries(const Partition* partition, Points rows, uint64_t* out) noexcept nogil:
    cdef fg_suffix suffix = partition.suffix
    cdef uint64_t value, top = ~(~0ULL >> partition.part_bits), up = 64 - suffix.bits
    cdef size_t i
    if not partition.hashed:
        for i in range(rows.n):
            value = fg_short_suffix(&suffix, rows.rows + i * rows.width + suffix.first)
            out[i] = (value << up ^ -(value & 1)) & top | value
        return check_padding(rows)
    if cube_kernels().entries(&suffix, rows.rows, rows.n, out):
        return FASTGEN_BAD_PADDING
    for i in range(rows.n if suffix.key_words else 0):
        out[i] = out[i] >> HASH_SHIFT << HASH_SHIFT | i
    return FASTGEN_OK


cdef inline void append_to_part(
    uint64_t entry, unsigned shift, uint32_t* cursors, uint64_t* out
) noexcept nogil:
    cdef uint32_t place = cursors[entry >> shift]
    cursors[entry >> shift] = place + 1
    out[place] = entry


cdef void sort_by_part(
    const uint64_t* entries, Points rows, unsigned part_bits, uint32_t* starts, uint64_t* out
) noexcept nogil:
    cdef uint32_t[MOST_PARTS] cursors
    cdef size_t i, j, parts = 1 << part_bits, count = rows.n
    cdef unsigned shift = 64 - part_bits
    memset(cursors, 0, parts * sizeof(uint32_t))
    for i in range(count // 8):
        prefetch(out + 8 * i)
        for j in range(8):
            cursors[entries[8 * i + j] >> shift] += 1
    for i in range(count // 8 * 8, count):
        cursors[entries[i] >> shift] += 1
    for j in range(parts):
        starts[j + 1] = starts[j] + cursors[j]
        cursors[j] = starts[j]
    for i in range(count // 8):
        prefetch(rows.rows + count * rows.width + 8 * i)  # The next tile arrives meanwhile.
        for j in range(8):
            append_to_part(entries[8 * i + j], shift, cursors, out)
    for i in range(count // 8 * 8, count):
        append_to_part(entries[i], shift, cursors, out)


cdef int partition_tiles(
    Partition* partition, Points points, size_t start, size_t stop, uint64_t** scratch
) noexcept nogil:
    """Fill tiles start..stop. `scratch` belongs to the calling thread, which releases it."""
    cdef size_t tile, first
    cdef uint64_t* out
    cdef uint32_t* starts
    cdef Points rows
    if partition.parts > 1 and scratch[0] == NULL:
        scratch[0] = <uint64_t*>allocate(partition.tile * sizeof(uint64_t))
        if scratch[0] == NULL:
            return FASTGEN_NO_MEMORY
    for tile in range(start, stop):
        first = tile * partition.tile
        rows = points_between(points, first, min(first + partition.tile, points.n))
        out = partition.entries + tile * partition.tile_stride
        starts = partition.starts + tile * (partition.parts + 1)
        starts[0], starts[1] = 0, rows.n
        if write_entries(partition, rows, scratch[0] if partition.parts > 1 else out):
            return FASTGEN_BAD_PADDING
        if partition.parts > 1:
            sort_by_part(scratch[0], rows, partition.part_bits, starts, out)
    return FASTGEN_OK
