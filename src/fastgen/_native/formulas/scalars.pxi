"""Runs the closed forms on one (d, n, k) that has been checked."""


cpdef inline int output_count(Formula formula) noexcept nogil:
    return 3 if formula == MEAN_RISKS or formula == MEAN_RISK_BOUNDS else 1


cdef Values _compute_precisely(
    Formula formula, bint in_logs, Cube cube, Precise n, Precise pairs
) noexcept nogil:
    return compute(formula, in_logs, cube, n, pairs)


cdef Values compute_at(Formula formula, bint in_logs, double d, double n, double k) noexcept nogil:
    """In Quick numbers if they are good enough, for a whole n below LARGEST_QUICK_N."""
    cdef Cube cube = cube_of(d, n, k)
    cdef Quick quick = Quick(n, 0, 0)
    cdef Values values = compute(formula, in_logs, cube, quick, choose_two(quick))
    if nan_if_nan(values.first + values.second + values.third) == 0:
        return values
    cdef Precise size = precise_float(n, 0)
    return _compute_precisely(formula, in_logs, cube, size, choose_two(size))


cdef Values _compute_at_long_int(Formula formula, bint in_logs, double d, n, double k):
    cdef Precise size = precise_int(n), pairs = choose_two(size)
    if abs(n.bit_length() - d) <= 2:  # C(n, 2) is near 4^d, and its leading digits may cancel.
        pairs = precise_int(n * (n - 1) >> 1)
    return _compute_precisely(formula, in_logs, cube_of(d, as_float(size), k), size, pairs)


def evaluate_one(Formula formula, bint in_logs, double d, n, double k):
    """The formula's value, or its three risks."""
    cdef Values values
    if n < LARGEST_QUICK_N and int(float(n)) == n:
        values = compute_at(formula, in_logs, d, n, k)
    else:
        values = _compute_at_long_int(formula, in_logs, d, n, k)
    if output_count(formula) == 1:
        return values.first
    return values.first, values.second, values.third


def risk_bounds(bint in_logs, double d, n, double k, equal, antipodal):
    """Lemma 5.5 (17), from a sample's pair counts."""
    cdef Precise size = precise_int(n)
    cdef Precise equal_share = precise_quotient(precise_int(equal), size)
    cdef Precise antipodal_share = precise_quotient(precise_int(antipodal), size)
    cdef Precise bounds[3]
    lemma_5_5(cube_of(d, as_float(size), k), size, equal_share, antipodal_share, bounds)
    cdef Values values = risk_values(bounds, UP, in_logs)
    return values.first, values.second, values.third
