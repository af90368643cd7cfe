"""`certify` against the same intervals from NumPy and SciPy, and against a bare read.

test_intervals.py races the bound for real losses against a Numba loop.
"""

from functools import cache

import harness
import numpy as np
import pytest
from scipy import special

import fastgen

DELTA = 0.05
SHAPES = {
    "small": (378, 59),
    "tall": (harness.sized(10**6, 3000), 30),
    "wide": (200, harness.sized(10**5, 300)),
}


@cache
def table(shape, kind):
    rng = np.random.default_rng(0)
    n, m = SHAPES[shape]
    uniform, risks = rng.random((n, m)), rng.uniform(0.1, 0.5, m)
    return uniform < risks if kind == "bool" else uniform * 2 * risks


def ours(losses):
    result = fastgen.certify(losses, DELTA, (0, 1), workers=harness.THREADS)
    return result.low, result.high


def binomial_peer(losses):
    n, m = losses.shape
    # Adding bytes 255 rows at a time, in long runs, is several times quicker than sum(axis=0).
    octets, fold = losses.view(np.uint8), max(1, min(4096 // m, n // 255))
    whole = n - n % (255 * fold)
    runs = octets[:whole].reshape(-1, 255, fold * m).sum(axis=1, dtype=np.uint8)
    errors = runs.reshape(-1, m).sum(axis=0, dtype=np.int64)
    errors += octets[whole:].sum(axis=0, dtype=np.uint8 if n - whole < 256 else np.uint32)
    errors, places = np.unique(errors, return_inverse=True) if m > n else (errors, slice(None))
    low = np.where(errors > 0, special.betaincinv(errors, n - errors + 1, DELTA / 2 / m), 0)
    high = np.where(errors < n, special.betainccinv(errors + 1, n - errors, DELTA / 2 / m), 1)
    return low[places], high[places]


def bare_read(losses):
    """Touches every byte once, at the speed of memory."""
    octets = losses.reshape(-1).view(np.uint8)
    octets[: len(octets) // 8 * 8].view(np.uint64).max()


@pytest.mark.parametrize("contender", ["fastgen", "NumPy and SciPy"])
@pytest.mark.parametrize("shape", SHAPES)
def test_errors(race, shape, contender):
    losses = table(shape, "bool")
    call = ours if contender == "fastgen" else binomial_peer
    case = "{:,} x {:,}, bool".format(*losses.shape)
    race("Certify", case, contender, lambda: call(losses), target=2, rtol=1e-7)


@pytest.mark.parametrize("contender", ["fastgen", "bare read"])
@pytest.mark.parametrize(("kind", "reads"), [("bool", 1.3), ("float64", 3)])
def test_tall_tables_against_memory(race, kind, reads, contender):
    losses = table("tall", kind)
    call = ours if contender == "fastgen" else bare_read
    case = f"{len(losses):,} x {losses.shape[1]}, {kind}, against a bare read"
    race("Certify", case, contender, lambda: call(losses), target=1 / reads)
