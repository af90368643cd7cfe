"""The lower end of an interval for a mean: the t at which the p-value of gaffke.pxi is alpha.

An upper end is the lower end of the mirrored values. Throughout, `level` is ln(1 / alpha).
"""

from libc.math cimport INFINITY, M_PI, NAN, exp, fabs, log, nextafter, rint, sqrt
from libc.stdlib cimport free, malloc
from libc.string cimport memset

# An end nearer to the range's end than this share of the way to the farthest value is not sought.
cdef double LEAST_END = 1e-30


cdef struct Axis:
    # A value x stands for y = (x - origin) / unit >= 0. For an upper end, `unit` is negative.
    double origin
    double unit


cdef double* _new_scratch(Py_ssize_t n) except NULL:
    """Room for a copy of n values, then for the three arrays of `Terms`."""
    cdef double* scratch = <double*>malloc(4 * (n + WIDTH) * sizeof(double))
    if scratch == NULL:
        raise MemoryError(f"no memory is left for an interval from {n} values")
    return scratch


cdef void _set_bulk(Terms* terms, const Moments* bulk, Axis axis) noexcept nogil:
    cdef double count = bulk.sums[0], offset = bulk.sums[1] / count, span = _span(bulk)
    cdef int k
    for k in range(ORDER + 1):
        terms.sums[k] = bulk.sums[k]
    _shift_powers(terms.sums, -offset)
    terms.sums[1] = 0
    for k in range(2, ORDER + 1):
        if k % 2 == 0:
            terms.sums[k] = max(terms.sums[k], 0.0)
        elif axis.unit > 0:
            terms.sums[k] = -terms.sums[k]
    terms.centre = (bulk.least - axis.origin) / axis.unit + offset * (span / axis.unit)
    terms.span = span / fabs(axis.unit)
    terms.reach = max(offset, (bulk.greatest - bulk.least) / span - offset) * (1 + 1e-9)
    terms.noise = 1e-12 * count * (offset + 1e-3)
    if bulk.least == bulk.greatest:
        terms.span = 0


cdef void _set_listed(
    Terms* terms,
    const double* values,
    const double* shares,
    Py_ssize_t n,
    Axis axis,
    double* scratch,
) noexcept nogil:
    cdef Py_ssize_t listed = (n + WIDTH - 1) // WIDTH * WIDTH, i
    cdef double scale = 1 / axis.unit
    terms.listed = listed
    terms.values, terms.shares, terms.tilted = scratch, scratch + listed, scratch + 2 * listed
    for i in range(n):
        terms.values[i] = (values[i] - axis.origin) * scale
        terms.shares[i] = 1 if shares == NULL else shares[i]
    for i in range(n, listed):
        terms.values[i] = terms.shares[i] = 0


cdef inline Terms _no_terms(bint is_bet) noexcept nogil:
    cdef Terms terms
    memset(&terms, 0, sizeof(terms))
    terms.is_bet = is_bet
    return terms


cdef double _first_tilt(double lead, double squares) noexcept nogil:
    """Roughly the saddle point for weights whose sum is -lead and whose squares sum to this."""
    lead = max(lead, 0.0)
    return 1 / max(
        2 * squares / (lead + sqrt(lead * lead + 4 * squares) + 1e-300), 1 + 1 / (lead + 1)
    )


cdef double _start(const Terms* terms, double level, Tilt* at) noexcept nogil:
    """Set t and s to rough values, and return the mean."""
    cdef double count = terms.sums[0], total = count * terms.centre, squares, mean, gap
    cdef Py_ssize_t i
    for i in range(terms.listed):
        count += terms.shares[i]
        total += terms.shares[i] * terms.values[i]
    mean = total / count
    squares = terms.sums[2] * terms.span ** 2 + terms.sums[0] * (terms.centre - mean) ** 2
    for i in range(terms.listed):
        squares += (terms.shares[i] * (terms.values[i] - mean)) ** 2
    squares *= 2 * level if terms.is_bet else max(2 * level - log(1 + 8 * level), 0.1 * level)
    gap = sqrt(squares / (total * total) + (level / count) ** 2)
    at.t = max(mean * exp(-gap), LEAST_END)
    at.s = _first_tilt(
        count * min(mean / at.t - 1, 1e3), squares / (level * mean * mean) + count * gap * gap
    )
    return mean


cdef struct Bracket:
    double low
    double high


cdef void _step(Tilt* at, Bracket* bracket, double excess, double slope) noexcept nogil:
    """Newton's step in ln t towards an `excess` of 0, or else a bisection; s follows t."""
    cdef double t, change, s
    if excess > 0:
        bracket.high = at.t
    else:
        bracket.low = at.t
    t = max(at.t * exp(-excess / slope), LEAST_END)
    if not bracket.low < t < bracket.high:
        t = sqrt(max(bracket.low, LEAST_END) * bracket.high)
    change = log(t / at.t) * (at.shares - at.s * (1 - at.s) * at.second)
    s = at.s - (at.first + change) / at.second
    if at.s / 2 < s < (1 + at.s) / 2:
        at.s = min(s, GREATEST_TILT)
    at.t = t


cdef double _solve(
    const Terms* terms, double level, double mean, Tilt* at, bint may_refuse
) noexcept nogil:
    """A t whose p-value is proved at most alpha, and is all but alpha. The search starts at `at`.

    With `may_refuse`, the answer is NaN if the bulk's power sums say too little.
    """
    cdef double ceiling = mean if terms.is_bet else 1, proved = 0
    cdef double excess, slack, slope, tolerance, window, last_t = 0, last_excess = 0
    cdef Bracket bracket = Bracket(0, ceiling)
    cdef int attempt
    # The saddle point approximation brings t near at little cost.
    for _ in range(60):
        _find_saddle(terms, at, 0.3)
        excess = at.log_m + level
        if at.s < GREATEST_TILT:
            excess -= at.first * at.first / (2 * at.second)
        if not terms.is_bet:
            excess -= log(2 * M_PI * at.s * at.s * at.second) / 2
        if at.t == LEAST_END and excess > 0:
            break
        _step(at, &bracket, excess, at.slope)
        if fabs(excess) < 0.3:
            break

    bracket = Bracket(0, ceiling)
    for attempt in range(40):
        _find_saddle(terms, at, 1e-5 if terms.is_bet else 0.1)
        # An error of this size in ln p moves the end by about 1e-4 of its distance from the mean.
        tolerance = 1e-4 * min(max(at.slope * (mean / at.t - 1), 0.2), 50.0)
        if terms.is_bet:
            tolerance *= 1e-6
        excess, slack = _log_p_value(terms, at, tolerance)
        if may_refuse and not slack < (1000 if terms.is_bet else 3) * tolerance:
            return NAN
        excess += level
        if excess <= 0:
            proved = max(proved, at.t)
        # Later attempts ask for less, so that the search ends even if rounding blurs the bound.
        window = 2 * tolerance * (1 + attempt * attempt * attempt // 27)
        if -window <= excess <= 0 or (at.t == LEAST_END and excess > 0):
            break
        slope = (excess - last_excess) / log(at.t / last_t) if last_t else 0
        last_t, last_excess = at.t, excess
        if not at.slope / 2 < slope < 2 * at.slope:
            slope = at.slope
        _step(at, &bracket, excess + window / 2, slope)
    return proved


cdef double _end_of_parts(
    const Moments* bulk,
    const double* values,
    const double* shares,
    Py_ssize_t n,
    Axis axis,
    double level,
    bint is_bet,
    double* scratch,
) noexcept nogil:
    """The end, as a y, for a bulk and n more values."""
    cdef Terms terms = _no_terms(is_bet)
    cdef Tilt at
    if bulk.sums[0]:
        _set_bulk(&terms, bulk, axis)
    _set_listed(&terms, values, shares, n, axis, scratch)
    return _solve(&terms, level, _start(&terms, level, &at), &at, False)


cdef double _end_of_whole(
    const Moments* whole,
    const double* values,
    Py_ssize_t n,
    Axis axis,
    double level,
    bint is_bet,
    double* scratch,
) noexcept nogil:
    """The end, as a y, from the power sums; or else from the n values behind them, if n > 0."""
    cdef Terms terms = _no_terms(is_bet)
    cdef Tilt at
    cdef double count = whole.sums[0], end, mean, hits = count
    cdef double near = whole.least if axis.unit > 0 else whole.greatest
    cdef double far = whole.greatest if axis.unit > 0 else whole.least
    if not (is_bet or whole.mixed) and (near == axis.origin or near == far):
        if near != far:
            hits = rint(whole.sums[1] * (_span(whole) / (whole.greatest - whole.least)))
            hits = hits if axis.unit > 0 else count - hits
        return binomial_low(hits, count, level) * ((far - axis.origin) / axis.unit)
    _set_bulk(&terms, whole, axis)
    mean = _start(&terms, level, &at)
    end = _solve(&terms, level, mean, &at, True)
    if end == end or n == 0:
        return end
    terms = _no_terms(is_bet)
    _set_listed(&terms, values, NULL, n, axis, scratch)
    return _solve(&terms, level, mean, &at, False)


cdef double _unscaled(double end, Axis axis) noexcept nogil:
    """The x that `end` stands for, rounded towards the origin."""
    cdef double distance = end * fabs(axis.unit) * (1 - 2e-15) - 5e-324, x
    if distance <= 0:
        return axis.origin
    x = axis.origin + (distance if axis.unit > 0 else -distance)
    return nextafter(x, axis.origin) if fabs(x - axis.origin) > distance else x


def mean_ends(
    const double[:, ::1] bulks,
    const double[:, :] listed,
    const double[::1] shares,
    double origin,
    bint is_upper,
    double level,
    bint is_bet,
    double[::1] ends,
):
    """Set one end for each column, whose values are its row of `bulks` and its column of `listed`.

    `origin` is that end of the range. `shares` may be None, and must be if there is a bulk. An end
    is NaN if nothing is listed and the bulk's power sums do not give it closely enough.
    """
    cdef Py_ssize_t n = listed.shape[0], m = ends.shape[0], i, j
    cdef const Moments* bulk = _as_moments(bulks, m)
    if listed.shape[1] != m or (shares is not None and shares.shape[0] != n):
        raise ValueError("listed must have one column for each end, and one row for each share")
    cdef const double* sizes = NULL if shares is None else &shares[0]
    cdef double* values = _new_scratch(n)
    cdef double* scratch = values + n
    cdef Moments whole
    cdef Axis axis
    cdef double far, end
    with nogil:
        for j in range(m):
            for i in range(n):
                values[i] = listed[i, j]
            whole = _moments_of(values, n) if n else bulk[j]
            if bulk[j].sums[0]:
                _widen(&whole, bulk[j].least, bulk[j].greatest)
            far = origin - whole.least if is_upper else whole.greatest - origin
            axis = Axis(origin, max(far, LEAST_SPAN) * (-1 if is_upper else 1))
            if far <= 0:
                end = 0
            elif sizes != NULL or (n and bulk[j].sums[0]):
                end = _end_of_parts(bulk + j, values, sizes, n, axis, level, is_bet, scratch)
            else:
                end = _end_of_whole(&whole, values, n, axis, level, is_bet, scratch)
            ends[j] = _unscaled(end, axis) if end == end else NAN
    free(values)
