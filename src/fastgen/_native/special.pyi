from typing import Any

import numpy as np
from numpy.typing import NDArray

# (errors, n, p) to ln P(Binomial(n, p) <= errors).
log_lower_tail: np.ufunc
# (errors, n, level) to the Clopper–Pearson end that fails with probability exp(-level).
lower_end: np.ufunc
upper_end: np.ufunc
# The same for the best constant bet, whose end solves n * kl = level.
entropy_lower_end: np.ufunc

def top_deviation(n: float, mean: float, log_mean: float, log_share: float) -> float: ...

# (wins, losses, n, level) to the lower end for the mean of differences of 0/1 scores.
paired_lower_end: np.ufunc

def fill_critical_wins(
    totals: NDArray[np.int64], level: float, critical: NDArray[np.int64]
) -> None: ...
def fill_moments(block: NDArray[Any], moments: NDArray[np.float64]) -> None: ...
def describe_moments(moments: NDArray[np.float64], found: NDArray[np.float64]) -> None: ...
def moments_within(moments: NDArray[np.float64], low: float, high: float) -> bool: ...
def merge_moments(moments: NDArray[np.float64], parts: NDArray[np.float64]) -> None: ...
def mean_ends(
    wholes: NDArray[np.float64],
    bulks: NDArray[np.float64] | None,
    listed: NDArray[np.float64] | None,
    shares: NDArray[np.float64] | None,
    low: float,
    high: float,
    level: float,
    is_bet: bool,
    ends: NDArray[np.float64],
) -> None: ...
def decide_pairs(
    left: NDArray[np.float64],
    right: NDArray[np.float64],
    left_sums: NDArray[np.float64],
    right_sums: NDArray[np.float64],
    gram: NDArray[np.float64],
    top: float,
    levels: NDArray[np.float64],
    is_bet: bool,
    wins: NDArray[np.uint8],
) -> None: ...
def fill_normals(out: NDArray[np.float64], key: bytes) -> None: ...
