"""Each statement fails at most `DELTA` of the time, on tables whose true means are known."""

import numpy as np
import pytest
from scipy import stats

from fastgen import compare, gate

DELTA, TRIALS = 0.3, 150
# More misses than this would come by chance once in a thousand seeds.
MOST_MISSES = stats.binom.isf(0.001, TRIALS, DELTA)
GROUPS, STRATA = np.arange(240) // 6, np.arange(240) < 60
MEANS = np.array([0.6, 0.6, 0.6, 0.5])


def tied(rng):
    return rng.random((240, 4)) < MEANS, MEANS, {}


def near_clones(rng):
    flipped = rng.random((240, 4)) < [0.02, 0.02, 0.02, 0.06]
    means = 0.9 - 0.8 * np.array([0.02, 0.02, 0.02, 0.06])
    return (rng.random((240, 1)) < 0.9) ^ flipped, means, {}


def rare_disasters(rng):
    """The first model is ahead on nearly every example, and no better on average."""
    table = 0.5 + rng.uniform(-0.01, 0.01, (240, 4))
    table[:, 0] = np.where(rng.random(240) < 0.01, 0, 0.5 / 0.99)
    return table, np.full(4, 0.5), {}


def groups(rng):
    return (rng.random((40, 4)) < MEANS)[GROUPS], MEANS, {"groups": GROUPS}


def sized_groups(rng):
    """Large groups are the easy ones, so the mean over examples is not that over groups."""
    sizes = rng.choice([1, 5], 60)
    labels = np.repeat(np.arange(60), sizes)
    table = rng.random((60, 4)) < MEANS + np.where(sizes == 5, 0.1, -0.5)[:, None]
    return table[labels], MEANS, {"groups": labels, "max_group_size": 5}


def _by_stratum(rng, strata, small, large):
    return rng.random((len(strata), 4)) < MEANS + np.outer(
        np.where(strata, small, large), [1, -1, 0, 1]
    )


def pooled(rng):
    return _by_stratum(rng, STRATA, 0.3, -0.1), MEANS, {"strata": STRATA}


def macro(rng):
    return _by_stratum(rng, STRATA, 0.3, -0.3), MEANS, {"strata": STRATA, "weights": "equal"}


def groups_in_strata(rng):
    table = _by_stratum(rng, STRATA[::6], 0.3, -0.3)[GROUPS]
    return table, MEANS, {"groups": GROUPS, "strata": STRATA, "weights": "equal"}


def failures_go_missing(rng):
    table = (rng.random((240, 4)) < MEANS) * 1.0
    table[(table[:, 0] == 0) & (rng.random(240) < 0.3), 0] = np.nan
    return table, MEANS, {"missing": "unknown"}


LAWS = [
    tied, near_clones, rare_disasters, groups, sized_groups, pooled, macro, groups_in_strata,
    failures_go_missing,
]  # fmt: skip


def misses(law, **overrides):
    rng, counts = np.random.default_rng(0), np.zeros(4)
    for _ in range(TRIALS):
        table, truth, options = law(rng)
        options = (
            {"higher_is_better": True, "delta": DELTA, "score_range": (0, 1)} | options | overrides
        )
        got, gaps = compare(table, **options), truth[:, None] - truth
        best_rank, worst_rank = 1 + (gaps > 0).sum(axis=0), (gaps >= 0).sum(axis=0)
        low, high = got.difference(0, 3)
        counts += [
            ((truth < got.low) | (truth > got.high)).any(),
            (got.beats & (gaps <= 0)).any()
            or ((best_rank < got.rank_low) | (worst_rank > got.rank_high)).any()
            or not low <= gaps[0, 3] <= high,
            not got.could_be_best[1],
            # Model 1 is a hair more than the margin worse, so it must not pass.
            gate(table[:, 0], table[:, 1], -1e-9, **options).verdict == "pass",
        ]
    return counts


@pytest.mark.parametrize("law", LAWS)
def test_each_statement_holds(law):
    assert (misses(law) <= MOST_MISSES).all()


def test_the_simulation_catches_rows_wrongly_taken_as_independent():
    assert (misses(groups, groups=None)[:3] > MOST_MISSES).all()
