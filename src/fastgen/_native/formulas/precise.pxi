"""Numbers of two words, which keep the digits of a value near 1.

Exact operations add no error, so a bound such as 1/4 comes back as it is.
"""

cdef struct Precise:  # (high + low ± error) * 2**exponent
    double high
    double low
    double error
    double exponent

cdef enum Direction:  # An upper bound is rounded UP, and a lower bound DOWN.
    DOWN = -1
    NEAREST = 0
    UP = 1

# Four roundings, which covers each short sum below and the C library's elementary functions.
cdef const double FEW_ROUNDINGS = 2.0 ** -51
# Below this, three terms of a series are exact to the last digit of the second word.
cdef const double SERIES_LIMIT = 2.0 ** -20
# Added to the error where digits may have underflowed.
cdef const double UNDERFLOW = 2.0 ** -1070
# ln 2 - M_LN2.
cdef const double LN2_LOW = 2.3190468138462996e-17
# Exponents stop here, so that sums of a few stay finite.
cdef const double LARGEST_EXPONENT = 1e307


cdef inline double shifted(double value, double exponent) noexcept nogil:
    """value * 2**exponent, for any whole exponent."""
    if fabs(exponent) < 1000:
        return value * two_to(exponent)
    return ldexp(value, <int>min(max(exponent, -4000.0), 4000.0))


cdef inline double _sum_error(double a, double b, double total) noexcept nogil:
    """a + b - total, exactly, where total is their rounded sum."""
    cdef double part = total - a
    return (a - (total - part)) + (b - part)


cdef inline Precise precise(double high, double low, double error, double exponent) noexcept nogil:
    """The number, with its larger word or its error scaled into [1/2, 1) unless subnormal."""
    cdef double total = high + low, lost = _sum_error(high, low, total)
    cdef double shift = exponent_field(max(fabs(total), error)) - 1022, scale = two_to(-shift)
    cdef Precise made = Precise(total * scale, lost * scale, error * scale, exponent + shift)
    if (lost or error) and fabs(made.low) + made.error < 1e-280:
        made.error += UNDERFLOW
    return made


cdef inline Precise _with_low_sum(
    double high, double a, double b, double c, double error, double exponent
) noexcept nogil:
    """Like `precise`, with a + b + c for the low word."""
    cdef double part = b + c, low = a + part
    error += fabs(_sum_error(b, c, part)) + fabs(_sum_error(a, part, low))
    return precise(high, low, error * (1 + 2 * FEW_ROUNDINGS), exponent)


cdef Precise precise_float(double value, double relative_error) noexcept nogil:
    return precise(value, 0, fabs(value) * relative_error, 0)


cdef Precise precise_int(value):
    """An int of any size."""
    shift = value.bit_length() - 53
    if shift <= 0:
        return precise(value, 0, 0, 0)
    top = ((value >> (shift - 1)) + 1) >> 1
    rest = value - (top << shift)
    cut = max(rest.bit_length() - 53, 0)
    cdef double low = shifted(rest >> cut, cut - shift)
    cdef bint inexact = rest and (shift > 900 or rest >> cut << cut != rest)
    return precise(top, low, fabs(low) * FEW_ROUNDINGS + UNDERFLOW if inexact else 0, shift)


cdef Precise precise_sum(Precise a, Precise b, double sign) noexcept nogil:
    """a + sign * b."""
    if b.high == 0 and b.error == 0:
        return a
    if a.high == 0 and a.error == 0:
        return Precise(sign * b.high, sign * b.low, b.error, b.exponent)
    cdef double exponent = max(a.exponent, b.exponent)
    cdef double x = shifted(1, a.exponent - exponent), y = shifted(sign, b.exponent - exponent)
    cdef double high = a.high * x + b.high * y, lost = _sum_error(a.high * x, b.high * y, high)
    cdef double error = a.error * x + fabs(b.error * y)
    if fabs(a.exponent - b.exponent) > 800:
        error += UNDERFLOW
    return _with_low_sum(high, lost, a.low * x, b.low * y, error, exponent)


cdef Precise precise_product(Precise a, Precise b) noexcept nogil:
    cdef double high = a.high * b.high, lost = fma(a.high, b.high, -high)
    cdef double left = a.high * b.low, right = a.low * b.high
    cdef double error = a.error * (fabs(b.high) + b.error) + b.error * fabs(a.high)
    error += fabs(fma(a.high, b.low, -left)) + fabs(fma(a.low, b.high, -right))
    error += fabs(a.low * b.low) + (UNDERFLOW if a.low and b.low else 0)
    return _with_low_sum(high, lost, left, right, error, a.exponent + b.exponent)


cdef Precise precise_quotient(Precise a, Precise b) noexcept nogil:
    cdef double high = a.high / b.high, lost = fma(-high, b.high, a.high)
    cdef double error = a.error + fabs(high) * b.error
    error += 2 * FEW_ROUNDINGS * (error + fabs(lost) + fabs(a.low) + fabs(high * b.low))
    return precise(
        high,
        (lost + a.low - high * b.low) / b.high,
        error / (fabs(b.high) - b.error),
        a.exponent - b.exponent,
    )


cdef Precise precise_root(Precise a) noexcept nogil:
    """The square root of a number that is well above its error."""
    cdef double half = floor(a.exponent / 2), scale = 1 + (a.exponent - 2 * half)
    cdef double root = sqrt(a.high * scale), lost = fma(-root, root, a.high * scale)
    cdef double error = a.error + FEW_ROUNDINGS * (fabs(lost) + fabs(a.low))
    return precise(root, (lost + a.low * scale) / (2 * root), error * scale / root, half)


cdef inline double _function_error(Precise a) noexcept nogil:
    """The relative error of `a` as one float, and of one well-conditioned function of that."""
    return FEW_ROUNDINGS + (a.error / fabs(a.high) if a.high else 0)


cdef Precise precise_rate(double bits, bint one_taken) noexcept nogil:
    """-ln(1 - x), where x is 1/2**bits or 1/(2**bits - 1), and at most 1/2."""
    cdef Precise a = precise(1, 0, 0, -bits)
    if one_taken:
        a = precise_quotient(a, precise_sum(precise_float(1, 0), a, -1))
    cdef double x = shifted(a.high, a.exponent)
    if x >= SERIES_LIMIT:
        return precise_float(-log1p(-x), _function_error(a) + a.error / a.high)
    cdef Precise series = precise_float(1 / 2. + x * (1 / 3. + x / 4), _function_error(a))
    return precise_sum(a, precise_product(precise_product(a, a), series), 1)


cdef Precise _one_minus_exp(Precise a, double x) noexcept nogil:
    """1 - exp(-a), where x is `a` as a float in [0, 1/2]."""
    if x >= SERIES_LIMIT:
        return precise_float(-expm1(-x), _function_error(a))
    cdef Precise series = precise_float(1 / 2. - x * (1 / 6. - x / 24), _function_error(a))
    return precise_sum(a, precise_product(precise_product(a, a), series), -1)


cdef Precise _exp(Precise a, double x) noexcept nogil:
    """exp(-a), where x is `a` as a float above 1/2."""
    cdef double halvings = floor(min(x / M_LN2, LARGEST_EXPONENT))
    if x > 1e12:
        # Only the logarithm is representable, and `padded_log` covers its error.
        return precise(2 ** max(halvings - x / M_LN2, -1.0), 0, FEW_ROUNDINGS, -halvings)
    cdef double rest = fma(-halvings, M_LN2, x) - halvings * LN2_LOW
    cdef double value = exp(-rest - shifted(a.low, a.exponent))
    cdef double error = FEW_ROUNDINGS + expm1(shifted(a.error, a.exponent))
    return precise(value, 0, value * error, -halvings)


cdef void precise_decay(Precise a, Precise* left, Precise* gone) noexcept nogil:
    """exp(-a) and 1 - exp(-a), for a >= 0."""
    cdef double x = shifted(a.high, a.exponent)
    if x > 0.5:
        left[0] = _exp(a, x)
        gone[0] = precise_sum(precise_float(1, 0), left[0], -1)
    else:
        gone[0] = _one_minus_exp(a, x)
        left[0] = precise_sum(precise_float(1, 0), gone[0], -1)


cdef double precise_rounded(Precise a, Direction direction) noexcept nogil:
    """A float at or above `a`, at or below it, or nearest to it."""
    cdef double sign = <int>direction, rest = a.low + sign * a.error, total = a.high + rest
    if sign * _sum_error(a.high, rest, total) > 0:
        total = nextafter(total, sign * INFINITY)
    cdef double value = shifted(total, a.exponent)
    if fabs(value) > DBL_MAX:
        return nextafter(value, 0) if sign * value < 0 else value
    if sign * (total - shifted(value, -a.exponent)) > 0:
        return nextafter(value, sign * INFINITY)
    return value


cdef inline double padded_log(double value, Direction direction) noexcept nogil:
    """A logarithm, moved outward by more than the error of computing it."""
    return value if direction == NEAREST else value + <int>direction * fabs(value) * 2.0 ** -48


cdef double precise_log(Precise a, Direction direction) noexcept nogil:
    """ln a, rounded like `precise_rounded`; -inf if `a` is not positive."""
    cdef double rest = a.low + <int>direction * a.error
    if a.high + rest <= 0 or (a.exponent < 1 - LARGEST_EXPONENT / 2 and direction != UP):
        return -INFINITY
    if 0 <= a.exponent <= 1:
        rest = shifted(a.high, a.exponent) - 1 + shifted(rest, a.exponent)
        return padded_log(log1p(rest), direction)
    return padded_log(log(a.high + rest) + a.exponent * M_LN2, direction)
