"""Exact means over uniform samples. Here N = 4^d, p = 2^−k and r = 1 − p."""

from fractions import Fraction
from typing import Any

from numpy.typing import ArrayLike

from fastgen._native.expectations import Wide, power_of_two, wide
from fastgen.hypercube._broadcast import CHEAP_BITS, MAX_BITS, NEAREST, broadcast, require_rational
from fastgen.hypercube._results import Risks


def missed(bits: int, n: int) -> Wide:
    """(1 − 2^−bits)^n: the chance that n draws all miss one of 2^bits values."""
    if bits * n <= CHEAP_BITS:
        return power_of_two(-bits * n) * wide(((1 << bits) - 1) ** n if n else 1)
    return (power_of_two(-bits).decay_rate() * n).surviving()


def hit(bits: int, n: int) -> Wide:
    """1 − `missed`, without cancellation."""
    if bits * n <= CHEAP_BITS:
        return power_of_two(-bits * n) * wide((1 << bits * n) - ((1 << bits) - 1) ** n)
    return (power_of_two(-bits).decay_rate() * n).decayed()


def mean_risk(d: int, n: int) -> Wide:
    """e(n) = (1 − 1/N)^n − (1 − 2/N)^n: a point is not drawn, and its antipode is."""
    if n <= 1:
        return power_of_two(-2 * d) * n
    if 2 * d * n <= CHEAP_BITS:
        return power_of_two(-2 * d * n) * wide((4**d - 1) ** n - (4**d - 2) ** n)
    share = power_of_two(-2 * d)
    return missed(2 * d, n) * ((share / (1 - share)).decay_rate() * n).decayed()


def mean_train_risk(d: int, n: int, k: int) -> Wide:
    """E L_S(Q)."""
    return mean_risk(d, n) if k == 2 * d else mean_risk(d, n - 1) * (1 - power_of_two(-k))


def _in_floats(d: int, n: int, k: int, log: bool) -> tuple[float, ...]:
    population = mean_risk(d, n).rounded(NEAREST, log)
    if k == 2 * d:
        return (population,) * 3
    others, p = mean_risk(d, n - 1), power_of_two(-k)
    train, antipodal = others * (1 - p), others + p * missed(2 * d - 1, n - 1)
    return train.rounded(NEAREST, log), antipodal.rounded(NEAREST, log), population


def _in_fractions(d: int, n: int, k: int) -> tuple[Fraction, ...]:
    one, two, r = 1 - Fraction(1, 4**d), 1 - Fraction(2, 4**d), 1 - Fraction(1, 2**k)
    a, b = one ** (n - 1), two ** (n - 1)
    population = a * one - b * two
    return (population,) * 3 if k == 2 * d else (r * (a - b), a - r * b, population)


def expected_risks(
    d: ArrayLike,
    n: ArrayLike,
    k: ArrayLike,
    *,
    exact: bool = False,
    log: bool = False,
    max_bits: int = MAX_BITS,
) -> Risks[Any]:
    """The exact means of the surrogate's three risks over uniform samples.

    With e(n) = (1 − 1/N)^n − (1 − 2/N)^n they are r·e(n − 1), e(n − 1) + p(1 − 2/N)^(n−1) and e(n).
    At k = 2d all are e(n). Lemma 5.5 (18) bounds them, and docs/proofs.md derives them.

    Parameters
    ----------
    d, n, k : array_like
        Whole numbers, which broadcast. k = 0 gives the interpolator's risks.
    exact : bool
        Return Fractions, which take about 2dn bits each.
    log : bool
        Return natural logarithms, which do not underflow.
    max_bits : int
        `exact=True` refuses longer numbers than this.

    Examples
    --------
    >>> tuple(expected_risks(1, 2, 1))
    (0.125, 0.5, 0.3125)
    >>> expected_risks(1, 2, 1, exact=True).population
    Fraction(5, 16)
    """

    def at(d: int, n: int, k: int) -> tuple[Any, ...]:
        if not exact:
            return _in_floats(d, n, k, log)
        require_rational(2 * d * n, max_bits, log)
        return _in_fractions(d, n, k)

    return Risks(*broadcast(at, d, n, k, outputs=3))
