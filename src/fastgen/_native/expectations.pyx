"""Numbers that neither overflow nor underflow, and that know their own rounding error.

A `Wide` stands for (high + low ± error) * 2**exponent. The second word keeps the digits of a value
near 1, which its logarithm needs. Exact operations add no error, so a bound such as 1/4 comes back
as it is, and any other is rounded away from the truth.
"""

cimport cython
from libc.float cimport DBL_MAX
from libc.math cimport (
    INFINITY,
    M_LN2,
    exp,
    expm1,
    fabs,
    floor,
    fma,
    frexp,
    ldexp,
    log,
    log1p,
    nextafter,
    sqrt,
)

# Four roundings, which covers each short sum below and the C library's elementary functions.
cdef double SLIP = 2.0 ** -51
# Below this, three terms of a series are exact to the last digit of the second word.
cdef double SMALL = 2.0 ** -20
cdef double TINY = 2.0 ** -1070
# What M_LN2 lacks of ln 2.
cdef double LN2_LOW = 2.3190468138462996e-17
# Exponents stop here, so that sums of a few stay finite.
cdef double FARTHEST = 1e307


cdef inline double _scaled(double value, double exponent) noexcept:
    return ldexp(value, <int>min(max(exponent, -4000.0), 4000.0))


cdef inline double _lost(double a, double b, double total) noexcept:
    """a + b - total, exactly, where total is their rounded sum."""
    cdef double part = total - a
    return (a - (total - part)) + (b - part)


cdef Wide _make(double high, double low, double error, double exponent):
    cdef Wide made = Wide.__new__(Wide)
    cdef double total = high + low, lost = _lost(high, low, total)
    cdef int shift
    frexp(max(fabs(total), error), &shift)
    made.high, made.low = ldexp(total, -shift), ldexp(lost, -shift)
    made.error, made.exponent = ldexp(error, -shift), exponent + shift
    if (lost or error) and fabs(made.low) + made.error < 1e-280:
        made.error += TINY  # For digits that underflow.
    return made


cdef Wide _gather(double high, double a, double b, double c, double error, double exponent):
    """Like `_make`, with a + b + c for the low word."""
    cdef double part = b + c, low = a + part
    error += fabs(_lost(b, c, part)) + fabs(_lost(a, part, low))
    return _make(high, low, error * (1 + 2 * SLIP), exponent)


cdef Wide _near(double value, double relative_error):
    return _make(value, 0, fabs(value) * relative_error, 0)


cpdef Wide wide(value):
    """An int of any size, or a float, as a Wide."""
    if isinstance(value, Wide):
        return value
    if isinstance(value, float) or value.bit_length() <= 53:
        return _make(value, 0, 0, 0)
    shift = value.bit_length() - 53
    top = ((value >> (shift - 1)) + 1) >> 1
    rest = value - (top << shift)
    cut = max(rest.bit_length() - 53, 0)
    cdef double low = _scaled(rest >> cut, cut - shift)
    cdef bint inexact = rest and (shift > 900 or rest >> cut << cut != rest)
    return _make(top, low, fabs(low) * SLIP + TINY if inexact else 0, shift)


cpdef Wide power_of_two(double exponent):
    return _make(1, 0, 0, exponent)


cdef Wide _sum(Wide a, Wide b, double sign):
    if b.high == 0 and b.error == 0:
        return a
    if a.high == 0 and a.error == 0:
        return _make(sign * b.high, sign * b.low, b.error, b.exponent)
    cdef double exponent = max(a.exponent, b.exponent)
    cdef double x = _scaled(1, a.exponent - exponent), y = _scaled(sign, b.exponent - exponent)
    cdef double high = a.high * x + b.high * y, lost = _lost(a.high * x, b.high * y, high)
    cdef double error = a.error * x + fabs(b.error * y)
    if fabs(a.exponent - b.exponent) > 800:
        error += TINY
    return _gather(high, lost, a.low * x, b.low * y, error, exponent)


cdef Wide _product(Wide a, Wide b):
    cdef double high = a.high * b.high, lost = fma(a.high, b.high, -high)
    cdef double left = a.high * b.low, right = a.low * b.high
    cdef double error = a.error * (fabs(b.high) + b.error) + b.error * fabs(a.high)
    error += fabs(fma(a.high, b.low, -left)) + fabs(fma(a.low, b.high, -right))
    error += fabs(a.low * b.low) + (TINY if a.low and b.low else 0)
    return _gather(high, lost, left, right, error, a.exponent + b.exponent)


cdef Wide _quotient(Wide a, Wide b):
    cdef double high = a.high / b.high, lost = fma(-high, b.high, a.high)
    cdef double error = a.error + fabs(high) * b.error
    error += 2 * SLIP * (error + fabs(lost) + fabs(a.low) + fabs(high * b.low))
    return _make(
        high,
        (lost + a.low - high * b.low) / b.high,
        error / (fabs(b.high) - b.error),
        a.exponent - b.exponent,
    )


@cython.final
@cython.freelist(16)
cdef class Wide:
    cdef double high, low, error, exponent

    def __add__(self, other):
        return _sum(self, wide(other), 1)

    def __sub__(self, other):
        return _sum(self, wide(other), -1)

    def __rsub__(self, other):
        return _sum(wide(other), self, -1)

    def __mul__(self, other):
        return _product(self, wide(other))

    def __truediv__(self, other):
        return _quotient(self, wide(other))

    def __lt__(self, other):
        return _sum(self, wide(other), -1).high < 0

    def __float__(self):
        return self._value()

    cdef inline double _value(self) noexcept:
        return _scaled(self.high, self.exponent)

    cdef inline double _doubt(self) noexcept:
        """The relative error of `_value`, and of one function of it."""
        return SLIP + (self.error / fabs(self.high) if self.high else 0)

    def sqrt(self):
        """The square root of a number that is well above its error, or exactly 0."""
        if self.high == 0:
            return self
        cdef double half = floor(self.exponent / 2), scale = 1 + (self.exponent - 2 * half)
        cdef double root = sqrt(self.high * scale), lost = fma(-root, root, self.high * scale)
        cdef double error = self.error + SLIP * (fabs(lost) + fabs(self.low))
        return _make(root, (lost + self.low * scale) / (2 * root), error * scale / root, half)

    def decay_rate(self):
        """-ln(1 - x), for 0 <= x <= 1/2."""
        cdef double x = self._value()
        if x >= SMALL:
            return _near(-log1p(-x), self._doubt() + self.error / self.high)
        cdef Wide series = _near(1 / 2. + x * (1 / 3. + x / 4), self._doubt())
        return _sum(self, _product(_product(self, self), series), 1)

    cpdef Wide decayed(self):
        """1 - exp(-x), for x >= 0."""
        cdef double x = self._value()
        if x > 0.5:
            return _sum(_near(1, 0), self.surviving(), -1)
        if x >= SMALL:
            return _near(-expm1(-x), self._doubt())
        cdef Wide series = _near(1 / 2. - x * (1 / 6. - x / 24), self._doubt())
        return _sum(self, _product(_product(self, self), series), -1)

    cpdef Wide surviving(self):
        """exp(-x), for x >= 0."""
        cdef double x = self._value()
        if x <= 0.5:
            return _sum(_near(1, 0), self.decayed(), -1)
        cdef double halvings = floor(min(x / M_LN2, FARTHEST))
        if x > 1e12:
            # Only the logarithm is representable, and the padding in `logarithm` covers its error.
            return _make(2 ** max(halvings - x / M_LN2, -1.0), 0, SLIP, -halvings)
        cdef double rest = fma(-halvings, M_LN2, x) - halvings * LN2_LOW
        cdef double value = exp(-rest - _scaled(self.low, self.exponent))
        cdef double doubt = SLIP + expm1(_scaled(self.error, self.exponent))
        return _make(value, 0, value * doubt, -halvings)

    def rounded(self, int direction, bint logarithm):
        """A float at or above the number (+1), at or below it (-1), or nearest to it (0)."""
        if logarithm:
            return self.logarithm(direction)
        cdef double rest = self.low + direction * self.error, total = self.high + rest
        if direction * _lost(self.high, rest, total) > 0:
            total = nextafter(total, direction * INFINITY)
        cdef double value = _scaled(total, self.exponent)
        if fabs(value) > DBL_MAX:
            return nextafter(value, 0) if direction * value < 0 else value
        if direction * (total - _scaled(value, -self.exponent)) > 0:
            return nextafter(value, direction * INFINITY)
        return value

    cpdef double logarithm(self, int direction) noexcept:
        """The natural logarithm, rounded like `rounded`; -inf if the number is not positive."""
        cdef double rest = self.low + direction * self.error, value
        if self.high + rest <= 0 or (self.exponent < 1 - FARTHEST / 2 and direction <= 0):
            return -INFINITY
        if 0 <= self.exponent <= 1:
            value = log1p(self._value() - 1 + _scaled(rest, self.exponent))
        else:
            value = log(self.high + rest) + self.exponent * M_LN2
        return value + direction * fabs(value) * 8 * SLIP
