"""`certify`: checks its arguments, and picks the bound."""

import math
from collections.abc import Iterable
from typing import Any, Final

import numpy as np

from fastgen._bitmatrix import BitMatrix
from fastgen._evaluation._certificate import Certificate
from fastgen._evaluation._columns import Columns, read_bits, read_columns
from fastgen._native.special import union_ends
from fastgen._util.arguments import choice, failure_probability, real, shown, value_range
from fastgen._util.arrays import Floats
from fastgen._util.parallel import run_kernel
from fastgen._util.streams import RngLike
from fastgen._util.tables import read_table
from fastgen.concentration._binomial import SIDES

_METHODS = ("auto", "binomial", "hoeffding", "rademacher")
_MODELS_PER_CHUNK = 1 << 15
_SECONDS_PER_MODEL = 5e-8


def _names(names: Iterable[object], m: int) -> tuple[str, ...]:
    if isinstance(names, str | set | frozenset) or not isinstance(names, Iterable):
        raise TypeError(f"names must list the models in order, got {shown(names)}")
    listed = tuple(map(str, names))
    if len(listed) != m:
        raise ValueError(f"names must have one name for each of {m} columns, got {len(listed)}")
    return listed


def _union(columns: Columns, level: float, workers: int | None) -> Floats:
    n, sums, _ = columns
    ends, m = np.empty_like(sums), sums.shape[1]

    def fill(start: int, stop: int) -> None:
        union_ends(sums, n, level, ends, start, stop)

    run_kernel(fill, m, m * _SECONDS_PER_MODEL, workers, chunk=_MODELS_PER_CHUNK)
    return ends


def _rademacher_margin(
    table: Any,
    loss_range: tuple[float, float],
    delta: float,
    draws: int,
    rng: RngLike,
    workers: int | None,
) -> float:
    from fastgen.rademacher import bound

    # A table's complexity is small, and there this form beats the core bound.
    method: Final = "self-bounding"
    return bound(
        table, loss_range, delta, method=method, draws=draws, rng=rng, workers=workers
    ).value


def certify(
    losses: Any,
    delta: float = 0.05,
    loss_range: tuple[float, float] = (0, 1),
    *,
    side: str = "both",
    method: str = "auto",
    names: Iterable[object] | None = None,
    draws: int = 1000,
    rng: RngLike = None,
    workers: int | None = None,
) -> Certificate:
    """Intervals for the true risks of many models, all correct with probability 1 − `delta`.

    Since they hold together, you may pick a model after seeing them. The examples must be i.i.d.,
    and the models chosen without looking at them. The models may depend on each other in any way.

    Parameters
    ----------
    losses : array_like, DataFrame or BitMatrix
        One row for each test example and one column for each model. A vector is one model.
    delta : float
    loss_range : (float, float)
        The least and greatest loss that could occur, not those that did.
    side : {"both", "upper", "lower"}
        One side takes all of `delta`, and leaves the other end at the end of `loss_range`.
    method : {"auto", "binomial", "hoeffding", "rademacher"}
        "auto" splits `delta` evenly among the ends. A column that holds only the two ends of
        `loss_range` gets the exact binomial interval, and any other the tighter of a
        relative-entropy and an empirical Bernstein interval, widened to pay for these choices.
        "binomial" refuses other columns. "hoeffding" and "rademacher" give all models one margin.
    names : list, optional
        The models' names; a frame's column names by default.
    draws, rng
        The number of sign vectors and their seed, for "rademacher".
    workers : int, optional

    Examples
    --------
    >>> import numpy as np
    >>> errors = np.arange(100)[:, None] < [7, 30]
    >>> result = certify(errors, names=["forest", "stump"])
    >>> result.method, result.low.round(3).tolist(), result.high.round(3).tolist()
    ('binomial', [0.025, 0.202], [0.15, 0.414])
    """
    delta, (least, most) = failure_probability(delta), value_range("loss_range", loss_range)
    width = real("the length of loss_range", most - least, 1e-300, 1e300)
    side, method = choice("side", side, SIDES), choice("method", method, _METHODS)
    packed = isinstance(losses, BitMatrix)
    table = losses if packed else read_table("losses", losses, vector_is_column=True)
    n, m = table.n, table.m
    if not (n and m):
        raise ValueError(f"losses must have at least one example and one model, got shape {n, m}")
    labels = table.names if names is None else _names(names, m)
    if isinstance(table, BitMatrix):
        columns = read_bits(table, least, most)
    else:
        columns = read_columns(table, labels, least, most, workers)

    mean = columns.sums[0] / n
    level = math.log(2 * m if side == "both" else m) - math.log(delta)
    if method == "binomial" and columns.fractional:
        j = int(columns.sums[1].argmax())
        raise ValueError(
            f'method="binomial" needs every loss to be {least:g} or {most:g}, but column '
            f'{j if labels is None else repr(labels[j])} holds others; use method="auto"'
        )
    if method in ("auto", "binomial"):
        low, high = _union(columns, level, workers)
        method = {0: "binomial", m: "bounded"}.get(columns.fractional, "mixed")
    else:
        if method == "hoeffding":
            margin = math.sqrt(level / (2 * n))
        else:
            margin = _rademacher_margin(table, (least, most), delta, draws, rng, workers) / width
        low, high = np.maximum(mean - margin, 0), np.minimum(mean + margin, 1)
    if side != "both":
        low, high = (np.zeros(m), high) if side == "upper" else (low, np.ones(m))
    if (least, most) != (0, 1):
        # Rounding outward also puts an end of [0, 1] exactly on its end of the range.
        mean = np.minimum(least + width * mean, most)
        low = np.maximum(np.nextafter(least + width * low, -np.inf), least)
        high = np.minimum(np.nextafter(most - width * (1 - high), np.inf), most)
    return Certificate(mean, low, high, labels, method, delta, side, n)
