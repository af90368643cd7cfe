from typing import Any

import numpy as np
from numpy.typing import NDArray

def pack_block(
    block: NDArray[Any],
    code: tuple[int, int, int, bool],
    out: NDArray[np.uint64],
    row: int,
    word: int,
) -> bool: ...
def distances(
    functions: NDArray[np.uint64],
    n: int,
    signs: NDArray[np.uint64],
    draws: int,
    by_example: bool,
    every: bool,
) -> NDArray[np.int64]: ...
def disagreements(a: NDArray[np.uint64], b: NDArray[np.uint64], n: int) -> NDArray[np.int64]: ...
def grade_wins(
    counts: NDArray[np.int64],
    row_ones: NDArray[np.int64],
    column_ones: NDArray[np.int64],
    leads: NDArray[np.int64],
    out: NDArray[np.uint8],
) -> None: ...
def distance_total(
    functions: NDArray[np.uint64], first: int, count: int, dimension: int
) -> int: ...

EVERY: int
BEST: int
BEST_ABSOLUTE: int
SUM_OF_SQUARES: int
CUT: int

def widen_ranges(
    block: NDArray[Any], lows: NDArray[np.float64], highs: NDArray[np.float64]
) -> None: ...
def signed_sums(
    block: NDArray[Any],
    centres: NDArray[np.float64],
    scale: float,
    signs: NDArray[np.uint64],
    keep: int,
) -> NDArray[np.float64]: ...
def best_sums_in_order(
    block: NDArray[Any],
    centres: NDArray[np.float64],
    scale: float,
    first: int,
    draws: int,
    keep: int,
) -> NDArray[np.float64]: ...
def stump_walks(
    orders: NDArray[np.uint32], signs: NDArray[np.uint64], draws: int
) -> NDArray[np.int64]: ...
def random_rows(key: bytes, count: int, bits: int) -> NDArray[np.uint64]: ...
def transposed(words: NDArray[np.uint64], bits: int) -> NDArray[np.uint64]: ...
def count_true(block: NDArray[np.uint8], totals: NDArray[np.float64]) -> None: ...
