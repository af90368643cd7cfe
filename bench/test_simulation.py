"""Simulation against a Numba loop and batched NumPy.

The peers draw from quicker generators than PCG64 and compute the three risks only. fastgen also
finds each trial's supremum. Answers are compared on the samples of fastgen's first trials.
"""

import counting_peers
import numba
import numpy as np
import pytest
from harness import THREADS, sized
from llvmlite import ir
from numba.extending import intrinsic
from replay import first_trials

from fastgen import hypercube as hc

u64 = np.uint64


def powers(n, k):
    exponents = np.arange(n + 1) * np.log1p(-(2.0**-k))
    return np.exp(exponents), -np.expm1(exponents)


def numba_peer(d, n, k):
    """Counts in an array if the suffixes are few, else in a hash table. Sizes are constants."""
    last, direct = u64(2 ** (2 * d - k) - 1), 2 * d - k <= 20
    bits = 2 * d - k - 1 if direct else (4 * n - 1).bit_length()
    miss, hit = powers(n, k)
    cube, suffixes, shares = u64(4**d - 1), 2.0 ** (2 * d - k), 8 * THREADS

    @numba.njit(inline="always")
    def trial(points, keys, counts, used, out):
        found = 0
        for i in range(n):
            suffix = points[i] >> u64(k)
            side = suffix & u64(1)
            place = pair = (suffix ^ (last * side)) >> u64(1)
            if not direct:
                place = pair * u64(0x9E3779B97F4A7C15) >> u64(64 - bits)
                while (counts[place, 0] | counts[place, 1]) and keys[place] != pair:
                    place = (place + u64(1)) & u64(2**bits - 1)
                keys[place] = pair
            used[found] = place
            found += (counts[place, 0] | counts[place, 1]) == 0
            counts[place, side] += 1
        train = antipodal = population = 0.0
        for i in range(found):
            a, b = counts[used[i], 0], counts[used[i], 1]
            counts[used[i], 0] = counts[used[i], 1] = 0
            on_a, on_b = miss[a] * hit[b], miss[b] * hit[a]
            train += a * on_a + b * on_b
            antipodal += b * on_a + a * on_b
            population += on_a + on_b
        out[0], out[1], out[2] = train / n, antipodal / n, population / suffixes

    @numba.njit(parallel=THREADS > 1)
    def run(trials, given):
        out = np.empty((trials, 3))
        for share in numba.prange(shares):
            points, used = np.empty(n, u64), np.empty(n, np.uint32)
            keys, counts = (
                np.empty(1 if direct else 2**bits, u64),
                np.zeros((2**bits, 2), np.uint32),
            )
            for t in range(trials * share // shares, trials * (share + 1) // shares):
                for i in range(n):  # SplitMix64, which vectorises.
                    z = u64(t * n + i + 1) * u64(0x9E3779B97F4A7C15)
                    z = (z ^ z >> u64(30)) * u64(0xBF58476D1CE4E5B9)
                    z = (z ^ z >> u64(27)) * u64(0x94D049BB133111EB)
                    points[i] = (z ^ z >> u64(31)) & cube
                if len(given):
                    points[:] = given[t]
                trial(points, keys, counts, used, out[t])
        return out

    return lambda trials: run(trials, np.empty((0, n), u64)), lambda given: run(len(given), given)


def numpy_peer(d, n, k):
    """Sorts a batch of trials at once, then corrects the all-alone answer at the shared pairs."""
    miss, hit = powers(n, k)
    source = np.random.SFC64(0)

    def evaluate(points):
        keys = counting_peers.keys_of(points.ravel(), d, k)
        keys.reshape(-1, n).sort()
        joined = np.r_[False, (keys[1:] ^ keys[:-1]) <= 1, False]
        joined[::n] = False
        places = np.flatnonzero(joined[1:] | joined[:-1])
        starts = np.flatnonzero(~joined[places])
        b = np.add.reduceat(keys[places] & 1, starts, dtype=np.int64)
        a = np.diff(starts, append=len(places)) - b
        on_a, on_b, alone = miss[a] * hit[b], miss[b] * hit[a], (a + b) * hit[1]
        terms = a * on_a + b * on_b, b * on_a + a * on_b - alone, on_a + on_b - alone
        sums = np.array([np.bincount(places[starts] // n, term, len(points)) for term in terms]).T
        return (sums + n * hit[1] * np.array([0, 1, 1])) / [n, n, 2.0 ** (2 * d - k)]

    def run(trials):
        batch = max(1, 2**16 // n)
        shapes = ((min(batch, trials - t), n) for t in range(0, trials, batch))
        return np.concatenate([evaluate(source.random_raw(s) & u64(4**d - 1)) for s in shapes])

    return run, evaluate


@pytest.mark.parametrize("name", ["fastgen", "Numba", "batched NumPy"])
@pytest.mark.parametrize(
    ("d", "n", "k", "trials"),
    [
        (32, 20, 20, 10**6),
        (8, 20, 4, 10**6),
        (5, 20, 3, 10**6),
        (32, 10**5, 30, 100),
        (12, 10**5, 6, 100),
    ],
)
def test_simulation(race, d, n, k, trials, name):
    case = f"d={d}, n={n:,}, k={k}, {trials:,} trials"
    n, trials = sized(n, min(n, 3000)), sized(trials, 100)
    given = np.array(first_trials(d, n, max(1, 2000 // n), rng=0), u64)
    if name == "fastgen":
        run = lambda trials: hc.simulate(d, n, k, trials, rng=0, workers=THREADS)  # noqa: E731
        answer = lambda got: np.c_[got.train, got.antipodal, got.population][: len(given)]  # noqa: E731
    else:
        run, evaluate = (numba_peer if name == "Numba" else numpy_peer)(d, n, k)
        answer = lambda _: evaluate(given)  # noqa: E731
    race("Simulation", case, name, lambda: run(trials), target=3, answer=answer, rtol=1e-9)


@intrinsic
def high_product(_typing, x, y):
    def generate(_context, builder, _signature, values):
        product = builder.mul(*(builder.zext(value, ir.IntType(128)) for value in values))
        return builder.trunc(builder.lshr(product, product.type(64)), ir.IntType(64))

    return x(x, y), generate


@numba.njit(inline="always")
def pcg64_step(high, low):
    """The next state, and its word."""
    factor_high, factor_low = u64(0x2360ED051FC65DA4), u64(0x4385DF649FCCF645)
    high = high * factor_low + low * factor_high + high_product(low, factor_low)
    low = low * factor_low + u64(1)
    high += u64(low == u64(0))
    folded, turn = high ^ low, high >> u64(58)
    return high, low, folded >> turn | folded << (-turn & u64(63))


@numba.njit
def bare_draws_and_increments(points):
    """Two PCG64 streams, whose multiplications overlap, and 2^18 counters that nobody reads."""
    counts = np.zeros(1 << 18, np.uint8)
    a, b, c, d = u64(1), u64(2), u64(3), u64(4)
    for _ in range(points // 2):
        a, b, first = pcg64_step(a, b)
        c, d, second = pcg64_step(c, d)
        counts[first >> u64(46)] += np.uint8(1)
        counts[second >> u64(46)] += np.uint8(1)
    return counts


@pytest.mark.parametrize("name", ["fastgen", "bare draws and increments"])
@pytest.mark.parametrize(("d", "k"), [(32, 30), (12, 6)])
def test_simulation_at_the_limit(race, d, k, name):
    """Seeds fix the generator, so no simulation can cost less than this floor."""
    n, trials = sized(10**5, 3000), 100
    call = {
        "fastgen": lambda: hc.simulate(d, n, k, trials, rng=0, workers=1),
        "bare draws and increments": lambda: bare_draws_and_increments(n * trials),
    }[name]
    case = f"d={d}, n=100,000, k={k}, {trials} trials, one thread"
    race("Simulation at the limit", case, name, call, target=1 / 1.3, answer=lambda _: None)
