"""The bounds for a mean by their definitions: slow, and free of the library's code."""

import numpy as np
from scipy import optimize

# Reference intervals for a difference of 0/1 scores: n, wins, losses, alpha, low, high.
DIFFERENCES = [
    (10, 0, 0, 0.025, -0.308497107819, 0.308497107819),
    (10, 3, 1, 0.025, -0.296219194819, 0.614255143447),
    (100, 15, 5, 0.025, 0.003569940574, 0.197390688614),
    (1000, 35, 5, 0.025, 0.017155422972, 0.044008115065),
    (378, 40, 12, 1e-5, -0.008536021348, 0.163743369838),
    (2000, 120, 60, 5e-5, 0.003673426158, 0.057373039718),
]


def gaffke_p(weights):
    """P(Σ weight × exponential >= 0), by a recursion of positive terms, a diagonal at a time."""
    p, q = weights[weights > 0], -weights[weights < 0]
    if not len(q) or not len(p):
        return float(len(p) > 0)
    diagonal = np.zeros(len(p) + 1)
    for total in range(1, len(p) + len(q) + 1):
        diagonal[1:total][total - 2 : total - 1] = 1
        i = np.arange(max(1, total - len(q)), min(len(p), total - 1) + 1)
        up, down = p[i - 1], q[total - i - 1]
        diagonal[i] = (up * diagonal[i] + down * diagonal[i - 1]) / (up + down)
    return diagonal[-1]


def bet_p(weights):
    """The least 1 / Π(1 - s × weight) over s in [0, 1]."""

    def slope(s):
        return np.sum(weights / (1 - s * weights))

    s = 1 - 1e-14
    if slope(0) >= 0:
        return 1.0
    if slope(s) > 0:
        s = optimize.brentq(slope, 0, s, xtol=1e-14)
    return np.exp(-np.log1p(-s * weights).sum())


def p_value(distances, t, shares=1.0, bet=False):
    """The p-value of "the mean of these non-negative values is at most t"."""
    weights = shares * (1 - np.asarray(distances, float) / t)
    return bet_p(weights) if bet else gaffke_p(np.append(weights, 1.0))


def lower_end(distances, alpha, shares=1.0, bet=False):
    def excess(log_t):
        return np.log(p_value(distances, np.exp(log_t), shares, bet) + 1e-320) - np.log(alpha)

    top = np.max(distances)
    if top == 0 or excess(np.log(top) - 80) > 0:
        return 0.0
    return np.exp(optimize.brentq(excess, np.log(top) - 80, np.log(top), xtol=1e-13))
