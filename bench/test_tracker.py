"""A replacement and a read: the pair counts against a Numba dict, the risks against those."""

from functools import partial

import numba
import numpy as np
import pytest
from harness import sized

import fastgen.numba as fg
from fastgen import hypercube as hc

STEPS = sized(200_000, 100)
u64 = np.uint64


@numba.njit
def start_tracker(points, d, k):
    tracker = fg.tracker(d, k)
    tracker.add(points)
    return tracker


@numba.njit
def walk_tracker(tracker, removed, added):
    total = 0
    for step in range(len(added)):
        tracker.replace(removed[step], added[step])
        equal, antipodal = tracker.pair_counts()
        total += equal + 3 * antipodal
    return total


@numba.njit
def walk_reading_risks(tracker, removed, added):
    total = 0.0
    for step in range(len(added)):
        tracker.replace(removed[step], added[step])
        total += sum(tracker.risks())
    return total


@numba.njit
def read_risks(tracker):
    return tracker.risks()


@numba.njit(inline="always")
def change(counts, totals, point, amount, d, k):
    """One entry for each pair, with a side's count in each half, so one look-up serves both."""
    suffix = point >> u64(k)
    side = np.int64(suffix & u64(1))
    pair = suffix ^ (u64(-side) >> u64(64 - 2 * d + k))
    both = counts.get(pair, 0)
    own, opposite = both >> 32 * side & 0xFFFFFFFF, both >> 32 * (1 - side) & 0xFFFFFFFF
    totals[0] += amount * (2 * own + amount)
    totals[1] += amount * 2 * opposite
    both += amount << 32 * side
    if both:
        counts[pair] = both
    else:
        del counts[pair]


@numba.njit
def start_dict(points, d, k):
    counts, totals = numba.typed.Dict.empty(u64, np.int64), np.zeros(2, np.int64)
    for point in points:
        change(counts, totals, point, 1, d, k)
    return counts, totals, d, k


@numba.njit
def walk_dict(state, removed, added):
    counts, totals, d, k = state
    total = 0
    for step in range(len(added)):
        change(counts, totals, removed[step], -1, d, k)
        change(counts, totals, added[step], 1, d, k)
        total += totals[0] + 3 * totals[1]
    return total


def sliding_window(d, n, skewed=False):
    """The oldest point gives way to a new one. Walking back then restores the start."""
    stream = hc.Sample.draw(d, n + STEPS // 2, rng=0).words[:, 0]
    if skewed:
        stream = stream[np.random.default_rng(0).zipf(1.3, len(stream)) % len(stream)]
    leaving, coming = stream[: STEPS // 2], stream[n:]
    return stream[:n], np.r_[leaving, coming[::-1]], np.r_[coming, leaving[::-1]]


@pytest.mark.parametrize("name", ["fastgen", "Numba dict"])
@pytest.mark.parametrize(("exponent", "k"), [(2, 30), (4, 30), (4, 50), (4, 58), (6, 30), (7, 30)])
def test_tracker(race, exponent, k, name):
    n = sized(10**exponent, 100)
    points, removed, added = sliding_window(32, n)
    start, walk = (start_tracker, walk_tracker) if name == "fastgen" else (start_dict, walk_dict)
    state = start(points, 32, k)
    case = f"n=1e{exponent}, k={k}, {STEPS:,} replacements"
    race("Tracker", case, name, lambda: walk(state, removed, added), target=3)


@pytest.mark.parametrize("name", ["fastgen", "its own pair counts"])
@pytest.mark.parametrize(
    ("d", "exponent", "k", "kind"),
    [
        (8, 5, 6, "uniform"),
        (4, 6, 4, "uniform"),
        (12, 4, 10, "uniform"),
        (32, 4, 30, "uniform"),
        (16, 6, 3, "Zipf"),
    ],
)
def test_risks(race, d, exponent, k, kind, name):
    points, removed, added = sliding_window(d, sized(10**exponent, 100), kind == "Zipf")
    tracker = start_tracker(points, d, k)
    walk = walk_reading_risks if name == "fastgen" else walk_tracker

    def risks_at_the_end(_):
        assert read_risks(tracker) == fg.risks(points, d, k)
        return read_risks(tracker)

    case = f"d={d}, n=1e{exponent}, k={k}, {kind}, {STEPS:,} replacements"
    call = partial(walk, tracker, removed, added)
    race("Tracker risks", case, name, call, target=1 / 5, answer=risks_at_the_end)
