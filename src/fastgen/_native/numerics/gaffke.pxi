"""Upper bounds on the p-value of "the mean is at most t": Gaffke's, and the best constant bet's.

Values y >= 0 give weights w = share * (1 - y / t), and M(s) is the product of 1 / (1 - s w).
The bet's p-value is the least M(s) over 0 <= s <= 1. Gaffke's adds one weight of 1, and is the
integral of M(s) / s along a vertical line. docs/proofs-intervals.md derives every bound used here.
"""

from libc.math cimport INFINITY, M_PI, atan, cos, exp, fabs, log, log1p, sin, sqrt

cdef enum:
    # Listed values are read this many at a time, and so are the points of the line.
    WIDTH = 8

# At s = 1 a value of 0 would make M infinite.
cdef double GREATEST_TILT = 1 - 1e-12


cdef struct Terms:
    bint is_bet
    # The values that are listed one by one, padded with shares of 0 to a multiple of WIDTH.
    Py_ssize_t listed
    double* values
    double* shares
    double* tilted  # w / (1 - s w), at the s last given to `_tilt`
    # The rest are the bulk. It is known by the power sums of (centre - y) / span, whose size is at
    # most `reach`. `noise` bounds their rounding error.
    double centre
    double span
    double reach
    double noise
    double sums[ORDER + 1]


cdef struct Tilt:
    double t
    double s
    double log_m  # ln M(s), short of the bulk's remainder
    double first  # its first two derivatives in s; for Gaffke's bound, those of ln(M(s) / s)
    double second
    double shares  # the sum of share / (1 - s w)
    double slope  # the derivative of ln M(s) in ln t


cdef inline double _remainder(const Terms* terms, double size) noexcept nogil:
    """How far the bulk's series may be from its sum, at an argument of this modulus."""
    cdef double ratio = size * terms.reach, cube = size * size * size, growth = 1 + 2 * size
    if ratio >= 1:
        return INFINITY
    return (
        cube * cube * terms.sums[ORDER] * ratio / ((ORDER + 1) * (1 - ratio))
        + terms.noise * size * growth * (growth * growth) * (growth * growth)
    )


cdef inline double _rounding(const Terms* terms) noexcept nogil:
    """A bound on the rounding error of ln M. Each value adds a few units in the last place."""
    return 1e-11 + 1e-14 * (terms.listed + terms.sums[0])


cdef void _tilt_listed(const Terms* terms, Tilt* at) noexcept nogil:
    cdef double firsts[WIDTH]
    cdef double seconds[WIDTH]
    cdef double shares[WIDTH]
    cdef double products[WIDTH]
    cdef double s = at.s, scale = 1 / at.t, weight, inverse, share, b
    cdef Py_ssize_t start = 0, stop
    cdef int lane
    for lane in range(WIDTH):
        firsts[lane] = seconds[lane] = shares[lane] = 0
        products[lane] = 1
    while start < terms.listed:
        # Eight factors between 1e-31 and 1e12 cannot take a product out of range.
        stop = min(start + 8 * WIDTH, terms.listed)
        while start < stop:
            for lane in range(WIDTH):
                share = terms.shares[start + lane]
                weight = share * (1 - terms.values[start + lane] * scale)
                inverse = 1 / (1 - s * weight)
                b = weight * inverse
                terms.tilted[start + lane] = b
                firsts[lane] += b
                seconds[lane] += b * b
                shares[lane] += share * inverse
                products[lane] *= inverse
            start += WIDTH
        for lane in range(WIDTH):
            if not 1e-30 < products[lane] < 1e30:
                at.log_m += log(products[lane])
                products[lane] = 1
    for lane in range(WIDTH):
        at.first += firsts[lane]
        at.second += seconds[lane]
        at.shares += shares[lane]
    for lane in range(1, WIDTH):
        products[0] *= products[lane]
    at.log_m += log(products[0])


cdef void _tilt_bulk(const Terms* terms, Tilt* at) noexcept nogil:
    # 1 - s w = (1 - s gap)(1 - z e), where e = (centre - y) / span.
    cdef double count = terms.sums[0], gap = 1 - terms.centre / at.t, inverse = 1 / (1 - at.s * gap)
    cdef double z = at.s * inverse * terms.span / at.t, b = gap * inverse
    cdef double speed = inverse * inverse * terms.span / at.t, value = 0, first = 0, second = 0
    cdef int k
    for k in range(ORDER, 1, -1):
        value = value * z + terms.sums[k] / k
        first = first * z + terms.sums[k]
        second = second * z + terms.sums[k] * (k - 1)
    first *= z * speed
    at.log_m += value * z * z - count * quick_log1p(-at.s * gap)
    at.first += count * b + first
    at.second += max(count * b * b + second * speed * speed + 2 * b * first, 0.0)
    at.shares += count + at.s * (count * b + first)


cdef void _tilt(const Terms* terms, Tilt* at) noexcept nogil:
    """Fill in `at` from its t and s."""
    cdef double extra = 1 / (1 - at.s)
    at.log_m = at.first = at.second = at.shares = 0
    if terms.listed:
        _tilt_listed(terms, at)
    if terms.sums[0]:
        _tilt_bulk(terms, at)
    at.slope = at.s * (at.shares - at.first)
    if not terms.is_bet:
        at.log_m += log(extra)
        at.first += extra - 1 / at.s
        at.second += extra * extra + 1 / (at.s * at.s)


cdef void _find_saddle(const Terms* terms, Tilt* at, double precision) noexcept nogil:
    """Move s to within `precision` standard deviations of where `first` is 0. Any s is valid."""
    cdef double low = 0, high = 1, s
    for _ in range(100):
        _tilt(terms, at)
        if at.first * at.first <= precision * precision * at.second:
            return
        if at.first > 0:
            high = at.s
        elif at.s < GREATEST_TILT:
            low = at.s
        else:
            return
        s = at.s - at.first / at.second
        if terms.is_bet and high == 1 and s >= GREATEST_TILT:
            s = GREATEST_TILT
        elif not low < s < high or (at.s == GREATEST_TILT and s > 1 - 1e-9):
            s = (low + high) / 2
        at.s = min(s, GREATEST_TILT)
    _tilt(terms, at)


cdef void _multiply_listed(
    const Terms* terms, double step, int first, double* reals, double* imaginaries
) noexcept nogil:
    """The listed values' part of M(s) / M(s + iu), at WIDTH heights u from `first` steps up."""
    cdef double heights[WIDTH]
    cdef double res[WIDTH]
    cdef double ims[WIDTH]
    cdef double b, re, turn
    cdef Py_ssize_t i
    cdef int lane
    for lane in range(WIDTH):
        heights[lane], res[lane], ims[lane] = (first + lane) * step, 1, 0
    for i in range(terms.listed):
        b = terms.tilted[i]
        for lane in range(WIDTH):
            re, turn = res[lane], heights[lane] * b
            res[lane] = re + ims[lane] * turn
            ims[lane] = ims[lane] - re * turn
    for lane in range(WIDTH):
        reals[lane], imaginaries[lane] = res[lane], ims[lane]


cdef (double, double, double) _log_bulk(
    const Terms* terms, const Tilt* at, double height
) noexcept nogil:
    """The bulk's part of ln M(s + iu), less a constant: real part, imaginary part, and error."""
    cdef double gap = 1 - terms.centre / at.t, inverse = 1 / (1 - at.s * gap)
    cdef double turn = height * gap * inverse, scale = terms.span / at.t * inverse
    cdef double x, y, re = 0, im = 0
    cdef int k
    scale /= 1 + turn * turn
    x, y = (at.s - height * turn) * scale, (height + at.s * turn) * scale
    for k in range(ORDER, 0, -1):
        re += terms.sums[k] / k
        re, im = re * x - im * y, re * y + im * x
    return (
        re - terms.sums[0] * quick_log1p(turn * turn) / 2,
        im + terms.sums[0] * atan(turn),
        _remainder(terms, sqrt(x * x + y * y)),
    )


cdef (double, double) _log_p_value(
    const Terms* terms, const Tilt* at, double tolerance
) noexcept nogil:
    """An upper bound on ln p, and about how far above ln p it may be. `at` is freshly tilted."""
    cdef double base = 0, error = 0, re, im
    if terms.sums[0]:
        base, im, error = _log_bulk(terms, at, 0)
    if terms.is_bet or error == INFINITY:
        return at.log_m + error + _rounding(terms), error

    # The trapezoidal rule adds the tails at multiples of `period`, which is chosen to make them
    # small. All sums are in units of M(s) * step / pi.
    cdef double s = at.s, extra = 1 / (1 - s), exponent = 1 - log(tolerance)
    cdef double period = sqrt(2 * exponent * at.second) + 0.6 * exponent * max(extra, 1 / s)
    cdef double step = 2 * M_PI / period, total = 0.5 / s, doubt = total * (exp(error) - 1)
    cdef double best = exp(error) * M_PI / step, slack = INFINITY
    cdef double u, x, y, size, spread = 1, least_before = 0, decay, tail
    cdef double reals[WIDTH]
    cdef double imaginaries[WIDTH]
    cdef int k, most = <int>max(512.0, min(30000.0, 4e8 / (terms.listed + 1)))
    for k in range(1, most + 1):
        if (k - 1) % WIDTH == 0:
            _multiply_listed(terms, step, k, reals, imaginaries)
        u, x, y = k * step, reals[(k - 1) % WIDTH], imaginaries[(k - 1) % WIDTH]
        x, y = x + y * u * extra, y - x * u * extra
        size = 1 / sqrt(x * x + y * y)
        x, y = x * size, -y * size
        if terms.sums[0]:
            re, im, error = _log_bulk(terms, at, u)
            size, spread = size * exp(re - base), exp(error)
            re, im = cos(im), sin(im)
            x, y = x * re - y * im, x * im + y * re
        # The point's value is size * (x + iy), to within a factor of `spread`.
        if not size * spread < INFINITY or x != x:
            break
        total += size * (x * s + y * u) / (s * s + u * u)
        doubt += size * (spread - 1 + 1e-9) / sqrt(s * s + u * u)
        # |M| falls at least as fast as u ** -decay from here on.
        decay = (1 - size * spread / least_before) * (k - 1) if least_before else 0
        if decay > 0.5 * (k - 1) and k > 1:
            decay = log(least_before / (size * spread)) * (k - 1)
        least_before = size / spread
        if decay > 0:
            tail = size * spread / (decay * step)
            if 0 < total + doubt + tail < best:
                best, slack = total + doubt + tail, doubt + tail
            if tail < tolerance * total:
                break
    return at.log_m + log(best * step / M_PI) + _rounding(terms), slack / best
