"""Normal draws, and calls to LAPACK that work at any scale and do not hold up Ctrl-C."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fastgen._native.special import fill_normals
from fastgen._util.arrays import Floats
from fastgen._util.parallel import map_tasks

R = TypeVar("R")

# Work that may take longer moves off the calling thread.
LONG_SECONDS = 0.02

# On such a thread, `abandoned` is an event that is set once its caller has left.
_this_thread = threading.local()


def stop_if_abandoned() -> None:
    """Call this between long steps, so that work does not run on unseen after Ctrl-C."""
    if hasattr(_this_thread, "abandoned") and _this_thread.abandoned.is_set():
        raise CancelledError


def normals(rng: np.random.Generator, *shape: int) -> Floats:
    """Independent standard normal draws."""
    values = np.empty(shape)
    fill_normals(values.reshape(-1), rng.bit_generator.random_raw(4).astype("<u8").tobytes())
    return values


def length(vector: Floats) -> float:
    """The Euclidean norm. BLAS finds it even where the squares are too large or small to hold."""
    from scipy import linalg

    return float(linalg.norm(vector.ravel(), check_finite=False))


def plain_qr(matrix: Floats, mode: Any) -> Any:
    """SciPy's QR in this `mode`. NumPy's holds the GIL on a narrow matrix, however long."""
    from scipy import linalg

    stop_if_abandoned()
    return linalg.qr(matrix, mode=mode, check_finite=False)


def graded_qr(matrix: Floats) -> tuple[Floats, Floats, NDArray[Any]]:
    """Q, R and pivots with `matrix[:, pivots] == Q @ R`, accurate in every row however small.

    Householder's method has that accuracy if it takes the largest rows and columns first.
    """
    from scipy import linalg

    stop_if_abandoned()
    order = np.argsort(-np.abs(matrix).max(axis=1, initial=0), kind="stable")
    shuffled, R, pivots = linalg.qr(
        matrix[order], mode="economic", pivoting=True, check_finite=False
    )
    Q = np.empty(shuffled.shape)
    Q[order] = shuffled
    return Q, np.asarray(R, np.float64), pivots


def _without_overflow(work: Callable[[], R]) -> R:
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise", under="ignore"):
            return work()
    except (FloatingPointError, OverflowError):
        raise ValueError(
            "a result is too large for a float; give the features or the labels in smaller numbers"
        ) from None


def guarded(work: Callable[[], R], seconds: float) -> R:
    """`work()`, which takes about `seconds`, with a ValueError in place of an overflow.

    LAPACK cannot be interrupted, so long work runs on a thread that Ctrl-C does not wait for.
    """
    # Loaded before the work starts, so that a limit on BLAS threads reaches SciPy's copy too.
    import scipy.optimize  # noqa: F401

    if seconds < LONG_SECONDS:
        return _without_overflow(work)
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(1, "fastgen", setattr, (_this_thread, "abandoned", abandoned))
    try:
        (result,) = map_tasks(_without_overflow, [work], pool)
    finally:
        abandoned.set()
        pool.shutdown(wait=not isinstance(sys.exception(), KeyboardInterrupt))
    return result
