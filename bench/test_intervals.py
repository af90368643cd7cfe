"""`mean_interval` against a Numba loop of the same bound.

test_certify.py races tall tables against a bare read.
"""

import math
from functools import cache

import harness
import numba
import numpy as np
import pytest

from fastgen.concentration import mean_interval

DELTA = 0.01
POINTS = 8
SHAPES = {
    "short": (100, 1),
    "middling": (10**4, 1),
    "long": (harness.sized(10**6, 20_000), 1),
    "many short": (200, harness.sized(3000, 20)),
    "many middling": (5000, harness.sized(300, 5)),
}
compiled = numba.njit(fastmath=True, error_model="numpy", nogil=True)


@cache
def losses(n, m, law):
    rng = np.random.default_rng(0)
    return rng.beta(*{"even": (2, 3), "skewed": (0.2, 4)}[law], (n, m))


@compiled
def tilt(y, t, s, b):
    """ln M(s), and two derivatives of ln(M(s) / s). Fills b with the tilted weights."""
    first, second, log_m = 1 / (1 - s) - 1 / s, 1 / (1 - s) ** 2 + 1 / s**2, -math.log1p(-s)
    for start in range(0, len(y), 256):
        part, out, product = y[start : start + 256], b[start : start + 256], 1.0
        for i in range(len(part)):
            weight = 1 - part[i] * (1 / t)
            factor = 1 - s * weight
            out[i] = tilted = weight / factor
            first += tilted
            second += tilted * tilted
            product *= factor
        log_m -= math.log(product)
    return log_m, first, second


@compiled
def log_integral(b, s, second, work):
    """ln(K / M(s)), rounded up: the trapezoidal rule along a vertical line, and its tail."""
    step = 2 * math.pi / (math.sqrt(18 * second) + 5.4 * max(1 / s, 1 / (1 - s)))
    total, before, done = 0.5 / s, 1.0, 0
    heights, reals, imaginaries = work[0], work[1], work[2]
    while True:
        for k in range(len(heights)):
            heights[k] = (done + k + 1) * step
            reals[k], imaginaries[k] = 1, -heights[k] / (1 - s)
        for i in range(0, len(b), 4):
            sum1, sum2 = b[i] + b[i + 1], b[i + 2] + b[i + 3]
            pair1, pair2 = b[i] * b[i + 1], b[i + 2] * b[i + 3]
            e1, e2 = sum1 + sum2, pair1 + pair2 + sum1 * sum2
            e3, e4 = sum1 * pair2 + sum2 * pair1, pair1 * pair2
            for k in range(len(heights)):
                u, re, im = heights[k], reals[k], imaginaries[k]
                x, y = 1 + u * u * (u * u * e4 - e2), u * (u * u * e3 - e1)
                reals[k], imaginaries[k] = re * x - im * y, re * y + im * x
        for k in range(len(heights)):
            value = 1 / complex(reals[k], imaginaries[k])
            total += (value / complex(s, heights[k])).real
            size = abs(value)
            if done:
                tail = size / ((1 - size / before) * done * step)
                if tail < 5e-4 * total:
                    return math.log((total + tail) * step / math.pi)
            before, done = size, done + 1


@compiled
def lower_end(y, b, level, work):
    """Newton's method from the normal approximation, first on the saddle point's estimate."""
    n, mean, squares = len(y), y.sum() / len(y), 0.0
    for value in y:
        squares += (value - mean) ** 2
    z = math.sqrt(2 * level - math.log(1 + 8 * level))
    gap = math.sqrt(z * z * squares / (n * mean) ** 2 + (level / n) ** 2)
    t, s = mean * math.exp(-gap), min((z * z + 1) / (n * gap), 0.8)
    is_near = False
    while True:
        log_m, first, second = tilt(y, t, s, b)
        change = 0.0
        if first * first < 0.09 * second:
            if is_near:
                excess = log_m + log_integral(b, s, second, work) + level
                if -1e-3 <= excess <= 0:
                    return t
            else:
                excess = log_m + level - first * first / (2 * second)
                excess -= math.log(2 * math.pi * s * s * second) / 2
                is_near = abs(excess) < 0.3
            change = -(excess + 5e-4) / (s * (n + 2) - 1 - s * (1 - s) * first)
            t *= math.exp(change)
        move = (first + change * (n - s * (1 - s) * second)) / second
        s = min(max(s - move, s / 2), (1 + s) / 2)


@numba.njit(fastmath=True, parallel=True)
def numba_ends(table):
    n, m = table.shape
    ends, level = np.empty((2, m)), math.log(2 / DELTA)
    for group in numba.prange((m + 15) // 16):
        y, b, work = np.empty(n), np.zeros(n + -n % 4), np.empty((3, POINTS))
        for j in range(16 * group, min(16 * group + 16, m)):
            is_inside = True
            for i in range(n):
                y[i] = table[i, j]
                is_inside &= 0 <= y[i] <= 1
            ends[0, j] = lower_end(y, b, level, work) if is_inside else -1
            for i in range(n):
                y[i] = 1 - y[i]
            ends[1, j] = 1 - lower_end(y, b, level, work)
    return ends


def ours(table):
    return tuple(mean_interval(table, 0, 1, DELTA, workers=harness.THREADS))


@pytest.mark.parametrize("contender", ["fastgen", "Numba"])
@pytest.mark.parametrize("law", ["even", "skewed"])
@pytest.mark.parametrize("shape", SHAPES)
def test_mean_interval(race, shape, law, contender):
    table = losses(*SHAPES[shape], law)
    call = ours if contender == "fastgen" else numba_ends
    case = f"{table.shape[0]:,} x {table.shape[1]:,}, {law}"
    race("Interval for a mean", case, contender, lambda: call(table), target=2, rtol=1e-3)
