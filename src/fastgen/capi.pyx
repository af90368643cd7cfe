"""The embedding surface: argument checks in front of the core's kernels. See fastgen.h."""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport int64_t, uint64_t, uint8_t

from fastgen._core cimport MAX_D, has_padding, label_points, points_at, row_width
from fastgen._native.kernels.cube.api cimport uint128_t
from fastgen.hypercube._census cimport (
    Census,
    census_close,
    census_mark,
    census_open,
    census_read,
    census_take,
)
from fastgen.hypercube._enumerate cimport MOST_REDRAWN_BITS, count_blocks, enumerate_blocks
from fastgen.hypercube._formulas cimport compute_risks, count_pairs
from fastgen.hypercube._supremum cimport compute_sup_deviation
from fastgen.hypercube._table cimport Occupancy
from fastgen.hypercube._tally cimport (
    Tally,
    tally_copy,
    tally_free,
    tally_new,
    tally_pairs,
    tally_read,
    tally_update,
)
from fastgen._native.tables cimport nearest_distances


cdef extern from "fastgen.h":
    enum:
        FASTGEN_API_VERSION


cdef extern from * nogil:
    int ones_in "__builtin_popcountll"(unsigned long long word)


cdef enum Quantity:
    PAIR_COUNTS
    RISKS
    SUP_DEVIATION


cdef inline bint is_word_pointer(const void* pointer) noexcept nogil:
    return pointer != NULL and <size_t>pointer % 8 == 0


cdef inline bint are_rows(const uint64_t* words, size_t n, size_t width) noexcept nogil:
    # No memory holds 2^56 words, and sizes derived from fewer cannot overflow.
    return is_word_pointer(words) and n and width and <uint128_t>n * width < 1ULL << 56


cdef inline bint is_cube(size_t d, size_t k) noexcept nogil:
    return 1 <= d <= MAX_D and k <= 2 * d


cdef inline bint is_sample(const uint64_t* words, size_t n, size_t d, size_t k) noexcept nogil:
    return is_cube(d, k) and are_rows(words, n, row_width(d))


cdef inline int narrow_counts(const uint128_t* counts, uint64_t* out) noexcept nogil:
    out[0], out[1] = <uint64_t>counts[0], <uint64_t>counts[1]
    return FASTGEN_OVERFLOW if (counts[0] | counts[1]) >> 64 else FASTGEN_OK


cdef int of_table(const Occupancy* table, Quantity quantity, void* out) noexcept nogil:
    cdef uint128_t[2] counts
    if quantity == PAIR_COUNTS:
        count_pairs(table, counts)
        return narrow_counts(counts, <uint64_t*>out)
    if quantity == SUP_DEVIATION:
        return compute_sup_deviation(table, False, <double*>out)
    compute_risks(table, False, <double*>out)
    return FASTGEN_OK


cdef int of_sample(
    const uint64_t* words, size_t n, size_t d, size_t k, Quantity quantity, void* out
) noexcept nogil:
    if not (is_sample(words, n, d, k) and is_word_pointer(out)):
        return FASTGEN_BAD_ARGUMENT
    cdef Census census
    cdef Occupancy table
    cdef int status = census_open(&census, points_at(words, n, d), k, 1, False)
    status = status or census_take(&census) or census_read(&census, &table)
    status = status or of_table(&table, quantity, out)
    census_close(&census)
    return status


cdef int of_tracker(fastgen_tracker* tracker, Quantity quantity, double* out) noexcept nogil:
    cdef Occupancy table
    if tracker == NULL or not is_word_pointer(out) or not (<Tally*>tracker).n:
        return FASTGEN_BAD_ARGUMENT
    return tally_read(<Tally*>tracker, &table) or of_table(&table, quantity, out)


cdef inline int update(
    fastgen_tracker* tracker, const uint64_t* old, size_t removed, const uint64_t* new, size_t added
) noexcept nogil:
    cdef Tally* tally = <Tally*>tracker
    if tally == NULL or not is_word_pointer(old):
        return FASTGEN_BAD_ARGUMENT
    if not are_rows(new, removed | added, row_width(tally.d)):
        return FASTGEN_BAD_ARGUMENT
    return tally_update(tally, old, removed, new, added)


cdef int fastgen_api_version() noexcept nogil:
    return FASTGEN_API_VERSION


cdef int fastgen_labels(const uint64_t* words, size_t n, size_t d, uint8_t* out) noexcept nogil:
    if not is_sample(words, n, d, 0) or out == NULL:
        return FASTGEN_BAD_ARGUMENT
    return label_points(points_at(words, n, d), out)


cdef int fastgen_has_antipode(
    const uint64_t* words, size_t n, size_t d, uint8_t* out
) noexcept nogil:
    if not is_sample(words, n, d, 0) or out == NULL:
        return FASTGEN_BAD_ARGUMENT
    cdef Census census
    cdef int status = census_open(&census, points_at(words, n, d), 0, 1, True)
    status = status or census_take(&census) or census_mark(&census, 0, n, out)
    census_close(&census)
    return status


cdef int fastgen_pair_counts(
    const uint64_t* words, size_t n, size_t d, size_t k, uint64_t* out
) noexcept nogil:
    return of_sample(words, n, d, k, PAIR_COUNTS, out)


cdef int fastgen_risks(
    const uint64_t* words, size_t n, size_t d, size_t k, double* out
) noexcept nogil:
    return of_sample(words, n, d, k, RISKS, out)


cdef int fastgen_sup_deviation(
    const uint64_t* words, size_t n, size_t d, size_t k, double* out
) noexcept nogil:
    return of_sample(words, n, d, k, SUP_DEVIATION, out)


cdef int fastgen_enumeration_blocks(size_t n, size_t k, uint64_t* out) noexcept nogil:
    if not n or <uint128_t>n * k > MOST_REDRAWN_BITS or not is_word_pointer(out):
        return FASTGEN_BAD_ARGUMENT
    out[0] = count_blocks(n, k)
    return FASTGEN_OK


cdef int fastgen_enumerate(
    const uint64_t* words, size_t n, size_t d, size_t k, uint64_t start, uint64_t stop,
    uint64_t* out,
) noexcept nogil:
    cdef uint64_t blocks = 0
    if not is_sample(words, n, d, k) or fastgen_enumeration_blocks(n, k, &blocks):
        return FASTGEN_BAD_ARGUMENT
    if not (start <= stop <= blocks and is_word_pointer(out)):
        return FASTGEN_BAD_ARGUMENT
    return enumerate_blocks(points_at(words, n, d), k, start, stop, out)


cdef int fastgen_tracker_new(size_t d, size_t k, fastgen_tracker** out) noexcept nogil:
    if not (is_cube(d, k) and is_word_pointer(out)):
        return FASTGEN_BAD_ARGUMENT
    out[0] = <fastgen_tracker*>tally_new(d, k)
    return FASTGEN_NO_MEMORY if out[0] == NULL else FASTGEN_OK


cdef int fastgen_tracker_copy(const fastgen_tracker* tracker, fastgen_tracker** out) noexcept nogil:
    if tracker == NULL or not is_word_pointer(out):
        return FASTGEN_BAD_ARGUMENT
    out[0] = <fastgen_tracker*>tally_copy(<const Tally*>tracker)
    return FASTGEN_NO_MEMORY if out[0] == NULL else FASTGEN_OK


cdef void fastgen_tracker_free(fastgen_tracker* tracker) noexcept nogil:
    tally_free(<Tally*>tracker)


cdef int fastgen_tracker_add(
    fastgen_tracker* tracker, const uint64_t* words, size_t n
) noexcept nogil:
    return update(tracker, words, 0, words, n)


cdef int fastgen_tracker_remove(
    fastgen_tracker* tracker, const uint64_t* words, size_t n
) noexcept nogil:
    return update(tracker, words, n, words, 0)


cdef int fastgen_tracker_replace(
    fastgen_tracker* tracker, const uint64_t* removed, const uint64_t* added, size_t n
) noexcept nogil:
    return update(tracker, removed, n, added, n)


cdef int fastgen_tracker_size(const fastgen_tracker* tracker, uint64_t* out) noexcept nogil:
    if tracker == NULL or not is_word_pointer(out):
        return FASTGEN_BAD_ARGUMENT
    out[0] = (<const Tally*>tracker).n
    return FASTGEN_OK


cdef int fastgen_tracker_pair_counts(const fastgen_tracker* tracker, uint64_t* out) noexcept nogil:
    cdef uint128_t[2] counts
    if tracker == NULL or not is_word_pointer(out):
        return FASTGEN_BAD_ARGUMENT
    tally_pairs(<const Tally*>tracker, counts)
    return narrow_counts(counts, out)


cdef int fastgen_tracker_risks(fastgen_tracker* tracker, double* out) noexcept nogil:
    return of_tracker(tracker, RISKS, out)


cdef int fastgen_tracker_sup_deviation(fastgen_tracker* tracker, double* out) noexcept nogil:
    return of_tracker(tracker, SUP_DEVIATION, out)


cdef int fastgen_rademacher_suprema(
    const uint64_t* functions, size_t m, const uint64_t* signs, size_t draws, size_t n, int64_t* out
) noexcept nogil:
    cdef size_t t, j, width = n // 64 + (n % 64 != 0)
    if not (are_rows(functions, m, width) and are_rows(signs, draws, width)):
        return FASTGEN_BAD_ARGUMENT
    if not is_word_pointer(out):
        return FASTGEN_BAD_ARGUMENT
    if has_padding(functions, m, n) or has_padding(signs, draws, n):
        return FASTGEN_BAD_PADDING
    if nearest_distances(functions, m, signs, draws, n, <uint64_t*>out):
        return FASTGEN_NO_MEMORY
    for t in range(draws):  # <e, h> is the number of + signs, less their Hamming distance from h.
        out[t] = -out[t]
        for j in range(width):
            out[t] += ones_in(signs[t * width + j])
    return FASTGEN_OK


# In the order of fastgen_api's fields, which tests/embedding/test_signatures.py holds to this list.
cdef void* TABLE[19]
TABLE[:] = [
    <void*>fastgen_api_version,
    <void*>fastgen_labels,
    <void*>fastgen_has_antipode,
    <void*>fastgen_pair_counts,
    <void*>fastgen_risks,
    <void*>fastgen_sup_deviation,
    <void*>fastgen_enumeration_blocks,
    <void*>fastgen_enumerate,
    <void*>fastgen_tracker_new,
    <void*>fastgen_tracker_copy,
    <void*>fastgen_tracker_free,
    <void*>fastgen_tracker_add,
    <void*>fastgen_tracker_remove,
    <void*>fastgen_tracker_replace,
    <void*>fastgen_tracker_size,
    <void*>fastgen_tracker_pair_counts,
    <void*>fastgen_tracker_risks,
    <void*>fastgen_tracker_sup_deviation,
    <void*>fastgen_rademacher_suprema,
]
table = PyCapsule_New(TABLE, "fastgen.capi.table", NULL)
