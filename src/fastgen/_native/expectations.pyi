from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGEST_D: int

class Formula(IntEnum):
    MEAN_RISKS = 0
    MEAN_RISK_BOUNDS = 1
    INTERPOLATOR_RISK = 2
    PAIR_BOUND = 3
    MEAN_PAIRS = 4
    DEVIATION_LOWER = 5
    SHARP_DEVIATION_LOWER = 6
    DEVIATION_UPPER = 7
    GENERALIZATION = 8

def output_count(formula: Formula) -> int: ...
def evaluate_one(formula: Formula, in_logs: bool, d: int, n: int, k: int) -> Any: ...
def evaluate_block(formula: Formula, in_logs: bool, arrays: tuple[NDArray[Any], ...]) -> bool: ...
def risk_bounds(
    in_logs: bool, d: int, n: int, k: int, equal: int, antipodal: int
) -> tuple[float, float, float]: ...
def sharp_upper(with_train_risk: bool, in_logs: bool, d: int, n: int, k: int) -> float: ...
def pair_series(
    table: NDArray[np.float64], load: NDArray[np.float64], share: NDArray[np.float64]
) -> NDArray[np.float64]: ...
