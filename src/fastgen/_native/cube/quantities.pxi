# One entry point to every value of an occupancy table, for callers in C.


cdef int compute(const Occupancy* occupancy, Quantity quantity, void* out) noexcept nogil:
    cdef Redraw redraw = redraw_of(occupancy.k)
    if quantity == SUP_DEVIATION:
        return compute_sup_deviation(occupancy, &redraw, False, <double*>out)
    if quantity == PAIR_COUNTS:
        count_pairs(occupancy, <uint128_t*>out)
    elif quantity == ERRORS:
        errors_without_redraws(occupancy, <uint64_t*>out)
    else:
        compute_risks(occupancy, &redraw, False, <double*>out)
    return FASTGEN_OK
