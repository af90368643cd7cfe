"""The bounds of the paper's section 5, and sharper ones. Here N = 4^d and p = 2^−k.

d, n and k are whole numbers, which broadcast. Upper bounds are rounded up and lower bounds down,
so rounding never makes one false. A vacuous bound is returned as it is. `log=True` gives natural
logarithms, and −inf for a bound that is not positive. docs/corrections.md lists where the paper's
statements had to be changed.
"""

import math
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from fastgen._native.expectations import Wide, power_of_two, wide
from fastgen._util.arguments import whole
from fastgen.hypercube._broadcast import DOWN, UP, broadcast, checked
from fastgen.hypercube._expected_risks import mean_risk, mean_train_risk
from fastgen.hypercube._results import Risks
from fastgen.hypercube._sharp_bounds import supremum_lower, supremum_upper

if TYPE_CHECKING:
    from fastgen.hypercube import Sample

__all__ = [
    "antipodal_pair",
    "deviation_lower",
    "deviation_upper",
    "expected_risks",
    "generalization",
    "interpolator_risk",
    "risks",
    "risks_from_counts",
]

# The float above ln 2; math.log(2) is the one below.
_MASSART = wide(math.nextafter(math.log(2), 1)).sqrt() * 2


def _per_point(count: int, d: int) -> Wide:
    return power_of_two(-2 * d) * count


def _lemma_5_5(d: int, n: int, k: int, equal: Wide, antipodal: Wide, log: bool) -> list[float]:
    """The three bounds, from the pair counts or their means, each divided by n."""
    p = power_of_two(-k)
    train = mean_risk(d, n) if k == 2 * d else p * (1 - p) * antipodal
    return [bound.rounded(UP, log) for bound in (train, p * equal, _per_point(n, d))]


def _lemma_5_6(d: int, n: int, k: int) -> Wide:
    return _MASSART * wide(n * ((2 * d - k) * n + 1)).sqrt() * power_of_two(-k)


def risks(S: "Sample", k: int, *, log: bool = False, workers: int | None = None) -> Risks[float]:
    """Lemma 5.5 (17): upper bounds on the surrogate's risks for this sample.

    They are p(1 − p)·antipodal/n, p·equal/n and n/N, from `S.pair_counts(k)`. The first is false as
    printed at k = 2d, where the exact value is returned.

    Examples
    --------
    >>> from fastgen.hypercube import Sample
    >>> tuple(risks(Sample.from_bits([[0, 1]]), 2))
    (0.25, 0.25, 0.25)
    """
    if not hasattr(S, "pair_counts"):
        raise TypeError(f"S must be a Sample, got {type(S).__name__}")
    counts = S.pair_counts(k, workers=workers)
    return risks_from_counts(S.d, S.n, k, counts.equal, counts.antipodal, log=log)


def risks_from_counts(
    d: int, n: int, k: int, equal: int, antipodal: int, *, log: bool = False
) -> Risks[float]:
    """`risks`, from the ordered pairs of points whose suffixes are `equal` and `antipodal`.

    Examples
    --------
    >>> tuple(risks_from_counts(2, 4, 2, equal=10, antipodal=6))
    (0.28125, 0.625, 0.25)
    """
    d, n, k = checked(d, n, k)
    equal = whole("equal", equal, n, n * n)
    antipodal = whole("antipodal", antipodal, 0, equal)
    return Risks(*_lemma_5_5(d, n, k, wide(equal) / n, wide(antipodal) / n, log))


def expected_risks(d: ArrayLike, n: ArrayLike, k: ArrayLike, *, log: bool = False) -> Risks[Any]:
    """Lemma 5.5 (18): upper bounds on the means of the surrogate's risks.

    They are (n − 1)(1 − p)/N, p + (n − 1)/N and n/N. The first is false as printed at k = 2d, where
    the exact value is returned.

    Examples
    --------
    >>> tuple(expected_risks(2, 3, 1))
    (0.0625, 0.625, 0.1875)
    """

    def at(d: int, n: int, k: int) -> list[float]:
        others = power_of_two(k - 2 * d) * (n - 1)
        return _lemma_5_5(d, n, k, others + 1, others, log)

    return Risks(*broadcast(at, d, n, k, outputs=3))


def interpolator_risk(d: ArrayLike, n: ArrayLike, *, log: bool = False) -> Any:
    """Lemma 5.3: every interpolator's risk is at most n/N.

    Examples
    --------
    >>> interpolator_risk(2, 4)
    0.25
    """
    return broadcast(lambda d, n, _: _per_point(n, d).rounded(UP, log), d, n, 0)


def antipodal_pair(d: ArrayLike, n: ArrayLike, *, log: bool = False) -> Any:
    """Lemma A.1: a sample holds an antipodal pair with probability at most C(n, 2)/N.

    Examples
    --------
    >>> antipodal_pair(2, 4)
    0.375
    """
    return broadcast(lambda d, n, _: _per_point(math.comb(n, 2), d).rounded(UP, log), d, n, 0)


def deviation_lower(
    d: ArrayLike, n: ArrayLike, k: ArrayLike = 0, *, sharp: bool = False, log: bool = False
) -> Any:
    """Theorem 5.4 (27): E sup |L_D − L_S| over the interpolators is at least 1 − C(n + 1, 2)/N.

    `sharp=True` gives (p − 2/N)(1 − 2/N)^(n−1) + (1 − 1/N)^(n−1)/N, which is at least
    1 − (2n − 1)/N at k = 0. It also covers the surrogate class at any k, and is 0 at k = 2d.

    Examples
    --------
    >>> deviation_lower(2, 4), round(deviation_lower(2, 4, sharp=True), 4)
    (0.375, 0.6377)
    """

    def at(d: int, n: int, k: int) -> float:
        if k and not sharp:
            raise ValueError(f"Theorem 5.4 covers only k=0; pass sharp=True for k={k}")
        printed = -math.inf if k else (1 - _per_point(math.comb(n + 1, 2), d)).rounded(DOWN, log)
        return max(printed, supremum_lower(d, n, k).rounded(DOWN, log)) if sharp else printed

    return broadcast(at, d, n, k)


def deviation_upper(
    d: ArrayLike, n: ArrayLike, k: ArrayLike, *, sharp: bool = False, log: bool = False
) -> Any:
    """Lemma 5.6: E sup |L_D − L_S| over the surrogates is at most 2p·√(ln 2·n((2d − k)n + 1)).

    `sharp=True` gives the least of the three bounds in docs/proofs.md. It is at most √p for any n.

    Examples
    --------
    >>> round(deviation_upper(10, 100, 8), 2), round(deviation_upper(10, 100, 8, sharp=True), 4)
    (2.25, 0.0077)
    """
    bound = supremum_upper if sharp else _lemma_5_6
    return broadcast(lambda d, n, k: bound(d, n, k).rounded(UP, log), d, n, k)


def generalization(
    d: ArrayLike, n: ArrayLike, k: ArrayLike, *, sharp: bool = False, log: bool = False
) -> Any:
    """Theorem 5.7: the interpolator's E[L_D − L_S] is at most (n − 1)/N + `deviation_upper`.

    `sharp=True` adds the exact E L_S(Q) to the sharp `deviation_upper`.

    Examples
    --------
    >>> f"{generalization(32, 1000, 20):.3g}, {generalization(32, 1000, 20, sharp=True):.3g}"
    '0.0105, 9.54e-07'
    """

    def at(d: int, n: int, k: int) -> float:
        if sharp:
            return (mean_train_risk(d, n, k) + supremum_upper(d, n, k)).rounded(UP, log)
        return (_per_point(n - 1, d) + _lemma_5_6(d, n, k)).rounded(UP, log)

    return broadcast(at, d, n, k)
