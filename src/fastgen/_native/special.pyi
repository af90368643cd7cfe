import numpy as np
from numpy.typing import NDArray

# (errors, n, p) to ln P(Binomial(n, p) <= errors).
log_lower_tail: np.ufunc
# (errors, n, level) to the Clopper–Pearson end that fails with probability exp(-level).
lower_end: np.ufunc
upper_end: np.ufunc

def top_deviation(n: float, mean: float, log_mean: float, log_share: float) -> float: ...

# (unbiased variance, n, level) to the empirical Bernstein radius.
bernstein_radius: np.ufunc

def moments(values: NDArray[np.float64]) -> tuple[float, float, float, float]: ...
def mean_margins(mean: float, variance: float, n: float, level: float) -> tuple[float, float]: ...
def union_ends(
    sums: NDArray[np.float64],
    n: float,
    level: float,
    ends: NDArray[np.float64],
    start: int,
    stop: int,
) -> None: ...
