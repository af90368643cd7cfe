"""The VC dimension, the chance of an antipodal pair, and the k that a bound needs. N = 4^d."""

import math
from bisect import bisect_left
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastgen._native.expectations import Wide, power_of_two, wide
from fastgen._util.arguments import real, shown
from fastgen.hypercube import bounds
from fastgen.hypercube._broadcast import CHEAP_BITS, DOWN, NEAREST, broadcast, require_rational
from fastgen.hypercube._expected_risks import mean_train_risk
from fastgen.hypercube._sharp_bounds import supremum_lower

# The series for ln P(no pair) converges while n < 0.6 N. Up to n = N/6 this order suffices.
_ORDER = 24
# On a larger cube, N/6 points avoid a pair with a probability below the least float.
_LARGEST_CROWDED_D = 7


def vc_dimension(d: ArrayLike, n: ArrayLike) -> Any:
    """The VC dimension of the interpolators of n points: exactly min(n, N/2).

    Proposition 5.1 shows that it is at least this.

    Examples
    --------
    >>> vc_dimension(2, [3, 100]).tolist()
    [3, 8]
    """
    return broadcast(lambda d, n, _: n if n.bit_length() < 2 * d else 1 << 2 * d - 1, d, n, 0)


def _samples_with_pair(points: int, n: int) -> int:
    """How many ordered samples from a cube of this many points hold an antipodal pair."""
    free = [1]  # free[m] counts the samples with no pair and m distinct points.
    for _ in range(n):
        steps = enumerate(pairwise([0, *free, 0][: points // 2 + 2]))
        free = [m * same + (points - 2 * m + 2) * fewer for m, (fewer, same) in steps]
    total: int = points**n
    return total - sum(free)


@cache
def _series() -> list[list[int]]:
    """Integers c with −ln P(no pair) = Σ c[j − 1][v]·C(n, v)/(j·N^j), over j >= 1 and v <= j + 1.

    P(no pair) is a polynomial in 1/N, and each coefficient of its logarithm is a polynomial in n of
    degree j + 1. So small n determine them all.
    """
    # N^n P(no pair) has integer coefficients, which its digits in a large enough base spell out.
    base, columns = 1 << 256, []
    for n in range(_ORDER + 2):
        rest, terms = base**n - _samples_with_pair(base, n), [0] * (_ORDER + 2)
        for power in range(n, -1, -1):
            rest, digit = divmod(rest + base // 2, base)
            terms[power] = digit - base // 2
        sums = [0]  # Newton's identities give the logarithm.
        for j in range(1, _ORDER + 1):
            sums.append(-j * terms[j] - sum(sums[i] * terms[j - i] for i in range(1, j)))
        columns.append(sums)
    table = np.array(columns, dtype=object)
    differences = [np.diff(table, v, axis=0)[0] for v in range(_ORDER + 2)]
    return [[differences[v][j] for v in range(j + 2)] for j in range(1, _ORDER + 1)]


def _sparse_pair_probability(d: int, n: int) -> Wide:
    # Each term is below the last by a factor of at least 2**gain.
    gain = 2 * d - math.log2(n) - 0.75
    rows = _series()[: 1 + math.ceil(60 / gain)]
    choices = [math.comb(n, v) for v in range(len(rows) + 2)]
    exponent = wide(0)
    for j, row in enumerate(rows, 1):
        exponent += power_of_two(-2 * d * j) * sum(map(int.__mul__, row, choices)) / j
    return exponent.decayed()


def _crowded_pair_probability(d: int, n: int) -> Wide:
    if d > _LARGEST_CROWDED_D:
        return wide(1)
    half = 4**d // 2
    repeat = np.arange(min(n, half) + 1) / (2 * half)
    fresh = 1 - 2 * repeat[:-1]
    # Starting high keeps the last masses that matter clear of underflow.
    free = np.zeros_like(repeat)
    free[0] = 2.0**900
    # P(no pair) <= 2**(half − n), so later steps change nothing that a float can hold.
    for _ in range(min(n, half + 1100)):
        grown = free[:-1] * fresh
        free *= repeat
        free[1:] += grown
    return 1 - power_of_two(-900) * float(free.sum())


def antipodal_pair_probability(
    d: ArrayLike, n: ArrayLike, *, exact: bool = False, log: bool = False, max_bits: int = 2**12
) -> Any:
    """The probability that a uniform sample holds some point together with its antipode.

    Lemma A.1 bounds it by C(n, 2)/N.

    Parameters
    ----------
    d, n : array_like
    exact : bool
        Return a Fraction, which takes about 2dn bits.
    log : bool
        Return the natural logarithm.
    max_bits : int
        `exact=True` refuses a longer number than this.

    Examples
    --------
    >>> antipodal_pair_probability(1, 3, exact=True)
    Fraction(9, 16)
    >>> round(antipodal_pair_probability(32, 2**32), 6)
    0.393469
    """

    def at(d: int, n: int, _: int) -> Any:
        if exact:
            require_rational(2 * d * n, max_bits, log)
            return Fraction(_samples_with_pair(4**d, n), 4 ** (d * n))
        if 2 * d * n <= CHEAP_BITS and n <= 4:
            chance = power_of_two(-2 * d * n) * _samples_with_pair(4**d, n)
        elif (6 * n).bit_length() <= 2 * d:
            chance = _sparse_pair_probability(d, n)
        else:
            chance = _crowded_pair_probability(d, n)
        return chance.rounded(NEAREST, log)

    return broadcast(at, d, n, 0)


def _sharp_candidates(d: int, n: int, target: float) -> range:
    """The k < 2d at which neither part of the sharp bound is known to exceed `target`."""
    every = range(2 * d)
    start = bisect_left(
        every, True, key=lambda k: supremum_lower(d, n, k).rounded(DOWN, False) <= target
    )
    stop = bisect_left(every, True, key=lambda k: not mean_train_risk(d, n, k) < target)
    return every[start:stop]


def smallest_k(d: ArrayLike, n: ArrayLike, target: ArrayLike, *, sharp: bool = False) -> Any:
    """The least k at which Theorem 5.7, `bounds.generalization`, is at most `target`.

    Raises
    ------
    ValueError
        If no k in 0..2d reaches `target`. The message gives the best bound.

    Examples
    --------
    >>> smallest_k(32, 1000, 0.01), smallest_k(32, 1000, 0.01, sharp=True)
    (21, 7)
    """

    def at(d: int, n: int, _: int, target: Any) -> int:
        target = real("target", target, 0)

        def reaches(k: int) -> bool:
            return bool(bounds.generalization(d, n, k, sharp=sharp) <= target)

        # Both forms are least at k = 2d, but only the printed one falls at every step.
        if not reaches(2 * d):
            best = bounds.generalization(d, n, 2 * d, sharp=sharp)
            raise ValueError(
                f"no k reaches target={target} at d={d}, n={shown(n)}: "
                f"the least bound is {best:.6g}, at k={2 * d}"
            )
        if sharp:
            return next(filter(reaches, _sharp_candidates(d, n, target)), 2 * d)
        return bisect_left(range(2 * d), True, key=reaches)

    return broadcast(at, d, n, 0, target)
