from libc.stdint cimport uint32_t, uint64_t

from fastgen._core cimport Points
from fastgen._native.kernels.cube.api cimport fg_suffix
from fastgen._native.memory cimport prefetch


cdef enum:
    MOST_PART_BITS = 10
    TILES_AHEAD = 4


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


cdef inline Run first_read_of(const Partition* partition, size_t tile, size_t part) noexcept nogil:
    """`run_of`, fetching a later run: they are too short for the hardware to see them coming."""
    cdef Run later
    cdef size_t line
    if partition.parts > 1 and tile + TILES_AHEAD < partition.tiles:
        if tile + 2 * TILES_AHEAD < partition.tiles:
            prefetch(partition.starts + (tile + 2 * TILES_AHEAD) * (partition.parts + 1) + part)
        later = run_of(partition, tile + TILES_AHEAD, part)
        for line in range(min(later.count // 8 + 1, 24)):
            prefetch(later.entries + 8 * line)
    return run_of(partition, tile, part)


cdef int partition_open(
    Partition* partition, fg_suffix suffix, size_t n, unsigned part_bits, bint hashed
) noexcept nogil
cdef void partition_close(Partition* partition) noexcept nogil
cdef int partition_tiles(
    Partition* partition, Points points, size_t start, size_t stop, uint64_t** scratch
) noexcept nogil
