"""Bounds on the surrogate class's expected supremum, proved in docs/proofs.md.

Here M = 2^(2d−k), p = 2^−k, and C ~ Binomial(n, 1/M) counts the points that share one suffix.
"""

import math

from fastgen._native.expectations import Wide, power_of_two, wide
from fastgen._native.special import top_deviation
from fastgen.hypercube._broadcast import DOWN, NEAREST
from fastgen.hypercube._expected_risks import hit, missed

# From this mean on, the normal comparison is within 1e-5 of the binomial value, and far quicker.
_NORMAL_MEAN = 2.0**36
# With a smaller mean than that, more trials than these change no digit of C's distribution.
_POISSON_TRIALS = 2**200


def supremum_lower(d: int, n: int, k: int) -> Wide:
    """E L_S̄(Q) − E L_D(Q), the mean deviation of the surrogate trained on the antipodes."""
    if k == 2 * d:
        return wide(0)
    share = power_of_two(-2 * d)
    return (power_of_two(-k) - share * 2) * missed(2 * d - 1, n - 1) + share * missed(2 * d, n - 1)


def _normal_top_deviation(variance: Wide, log_share: float) -> Wide:
    """Like `top_deviation`, since 1 + σ|Z| + Z²/3 dominates |C − E C| for a standard normal Z."""
    from scipy.special import erfcx, ndtri_exp

    z = -float(ndtri_exp(log_share - math.log(2)))
    beyond = math.sqrt(2 / math.pi) / float(erfcx(z / math.sqrt(2)))
    # The last factor covers the error of ndtri_exp.
    return (variance.sqrt() * beyond + (4 + z * beyond) / 3) * (1 + 1e-11)


def supremum_upper(d: int, n: int, k: int) -> Wide:
    """The least of the largest loss, the Cauchy–Schwarz bound and the threshold bound."""
    if k == 2 * d:
        return wide(0)
    p, suffix = power_of_two(-k), power_of_two(k - 2 * d)
    largest_loss, mean = hit(k, n), suffix * n
    log_share = min((p * mean / largest_loss).logarithm(DOWN), 0.0)
    if mean < _NORMAL_MEAN:
        trials = min(n, _POISSON_TRIALS)
        top = wide(top_deviation(trials, float(mean), mean.logarithm(NEAREST), log_share))
    else:
        top = _normal_top_deviation(mean * (1 - suffix), log_share)
    threshold = top * min(p, largest_loss / mean)
    return min(largest_loss, (p * (1 - suffix)).sqrt(), threshold)
