"""`compare`: intervals, wins and ranks for many models."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastgen._evaluation._leaderboard import Leaderboard, pair_level
from fastgen._evaluation._reading import Options, read_scores
from fastgen._evaluation._setting import require_distinct
from fastgen._util.arguments import require_memory, small_failure_probability

_BYTES_PER_PAIR = 3


def compare(
    scores: Any,
    higher_is_better: bool | None = None,
    delta: float = 0.05,
    score_range: tuple[float, float] | None = None,
    names: Iterable[object] | None = None,
    groups: Any = None,
    max_group_size: int | None = None,
    strata: Any = None,
    weights: str = "examples",
    missing: str = "refuse",
    *,
    workers: int | None = None,
    progress: bool | None = None,
) -> Leaderboard:
    """Which models are better, by how much, and which could be best, with finite-sample proof.

    Each pair is judged by its differences on the same examples: by the exact sign test for 0/1
    scores, and by Gaffke's bound for others. The examples must be i.i.d., unless `groups` or
    `strata` say otherwise, and the models chosen without looking at them.

    Parameters
    ----------
    scores : array_like, DataFrame, BitMatrix or Results
        One row for each test example and one column for each model.
    higher_is_better : bool
        True for scores such as accuracy, False for losses. It must be given, unless the files of a
        `Results` state it.
    delta : float
        The chance that any one of the result's three statements is wrong, below 0.5.
    score_range : (float, float), optional
        The least and greatest score that could occur, not those that did. 0/1 scores need none.
    names : list, optional
        The models' names; a frame's column names by default.
    groups : array_like, optional
        A label for each row. Rows with one label, such as tries at one question, may depend on each
        other. Each group then counts once in the mean.
    max_group_size : int, optional
        The most rows that a group could have. With it, each example counts once in the mean.
    strata : array_like, optional
        A label for each row, if a fixed number of rows or groups came from each subject or task.
    weights : {"examples", "equal"}
        Pool the strata, or average their means (the macro average).
    missing : {"refuse", "worst", "unknown", "drop"}
        Refuse missing scores; count each as the worst; give bounds that hold whatever they were; or
        leave out their rows, which is valid only if they are missing at random.
    workers : int, optional
    progress : bool, optional

    Returns
    -------
    Leaderboard

    References
    ----------
    `fastgen.concentration.mean_interval` gives the sources of Gaffke's bound.

    Examples
    --------
    >>> import numpy as np
    >>> correct = np.arange(200)[:, None] < [180, 178, 150]
    >>> result = compare(correct, higher_is_better=True, names=["large", "tuned", "small"])
    >>> result.could_be_best.tolist(), result.rank_low.tolist(), result.rank_high.tolist()
    ([True, True, False], [1, 1, 3], [2, 2, 3])
    >>> [round(end, 3) for end in result.difference("large", "small")]
    [0.088, 0.22]
    """
    delta = small_failure_probability(delta)
    options = Options(
        higher_is_better, score_range, names, groups, max_group_size, strata, weights, missing
    )
    table = read_scores(scores, options, paired=True, workers=workers)
    m = table.m
    require_memory(
        _BYTES_PER_PAIR * m * m, f"comparing {m:,} models", "; is the table's shape transposed?"
    )
    labels = table.names or tuple(map(str, range(m)))
    require_distinct(labels)
    table = table.kept()
    mean, low, high = table.ends(math.log(2 * m) - math.log(delta), "both", workers)
    # Only a best model's own m − 1 comparisons can rule it out wrongly.
    levels = pair_level(m, delta), math.log(max(m - 1, 1)) - math.log(delta)
    beats, rules_out = table.lower.wins(table.upper, levels, workers, progress)
    if not table.setting.higher_is_better:
        beats, rules_out = beats.T, rules_out.T
    better, worse = (beats.view(np.uint8).sum(axis, dtype=np.uint32) for axis in (0, 1))
    rank_low, rank_high = 1 + better.astype(np.int64), m - worse.astype(np.int64)
    could_be_best = ~rules_out.any(axis=0)
    return Leaderboard(
        labels, mean, low, high, beats, rank_low, rank_high, could_be_best, delta, table.n, table
    )
