"""Reads and checks the table of `certify`, `compare` or `gate`, and the options they share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastgen._bitmatrix import BitMatrix
from fastgen._evaluation._bad_cells import missing_counts, refuse_bad_cells, refuse_ids
from fastgen._evaluation._bit_columns import BitColumns, count_ones, read_bits
from fastgen._evaluation._layout import Layout, read_layout
from fastgen._evaluation._real_columns import RealColumns, at_the_ends, group_averages
from fastgen._evaluation._results import Results
from fastgen._evaluation._setting import Setting, read_direction, read_names, read_range
from fastgen._util.arguments import choice
from fastgen._util.arrays import Floats
from fastgen._util.tables import InputTable, read_table
from fastgen.concentration._means import Sampling
from fastgen.concentration._summary import Summary, summarize

_MISSING = ("refuse", "worst", "unknown", "drop")


class Options(NamedTuple):
    """The caller's arguments, not yet checked."""

    higher_is_better: bool | None
    score_range: tuple[float, float] | None
    names: Iterable[object] | None
    groups: Any
    max_group_size: int | None
    strata: Any
    weights: str
    missing: str


@dataclass(frozen=True, eq=False)
class Scores:
    """Checked scores, as two sets of columns of one kind (`BitColumns` or `RealColumns`).

    `lower` has the least that each score could be, and `upper` the greatest. They are one object
    unless some scores are unknown, and then `known_mean` is the mean of the others.
    """

    names: tuple[str, ...] | None
    n: int
    m: int
    setting: Setting
    lower: Any
    upper: Any
    known_mean: Floats | None = None

    def ends(self, level: float, side: str, workers: int | None) -> tuple[Floats, Floats, Floats]:
        """Each model's mean and interval. An end fails with probability exp(−level)."""
        if self.known_mean is None:
            mean, low, high = self.lower.ends(level, side, workers)
        else:
            mean = self.known_mean
            low = self.lower.ends(level, "lower", workers)[1]
            high = self.upper.ends(level, "upper", workers)[2]
        least, most = self.setting.score_range
        low = np.full_like(low, least) if side == "upper" else np.maximum(low, least)
        high = np.full_like(high, most) if side == "lower" else np.minimum(high, most)
        return mean, low, high

    def difference(
        self, i: int, j: int, level: float, wins: tuple[bool, bool] | None = None
    ) -> tuple[float, float]:
        """An interval for mean i − mean j. `wins` says whether each was proved the greater."""
        ends: tuple[float, float] = self.lower.difference(self.upper, i, j, level, wins)
        return ends

    def kept(self) -> "Scores":
        """The same scores, safe from changes to the caller's data."""
        lower = self.lower.kept()
        upper = lower if self.upper is self.lower else self.upper.kept()
        return Scores(self.names, self.n, self.m, self.setting, lower, upper, self.known_mean)

    def as_plain_data(self) -> dict[str, Any]:
        """Kept scores for a pickle, which must not name the classes that hold the columns."""
        sides = [self.lower] if self.upper is self.lower else [self.lower, self.upper]
        fields = {
            name: value for name, value in vars(self).items() if name not in ("lower", "upper")
        }
        return fields | {"sides": [_plain_columns(side) for side in sides]}

    @classmethod
    def from_plain_data(cls, data: dict[str, Any]) -> "Scores":
        """The reverse of `as_plain_data`."""
        sides = [_columns_from(side) for side in data["sides"]]
        fields = {name: value for name, value in data.items() if name != "sides"}
        return cls(**fields, lower=sides[0], upper=sides[-1])


def _plain_columns(columns: BitColumns | RealColumns) -> dict[str, Any]:
    fields = vars(columns) | {"sampling": tuple(columns.sampling)}
    if isinstance(columns, RealColumns):
        fields |= {"table": columns.table.array, "summary": None}
    return fields


def _columns_from(fields: dict[str, Any]) -> BitColumns | RealColumns:
    fields = fields | {"sampling": Sampling(*fields["sampling"])}
    if "table" in fields:
        return RealColumns(**fields | {"table": InputTable("scores", fields["table"])})
    return BitColumns(**fields)


class _Reader:
    """Turns one table into columns. `paired` says that models will be compared in pairs."""

    def __init__(
        self, options: Options, range_name: str, paired: bool, workers: int | None
    ) -> None:
        self.stated = read_range(range_name, options.score_range)
        self.low, self.high = self.stated or (0.0, 1.0)
        self.missing = choice("missing", options.missing, _MISSING)
        self.range_name, self.paired, self.workers = range_name, paired, workers

    def columns(self, table: InputTable, layout: Layout) -> BitColumns | RealColumns | None:
        """None if some cell is missing or not allowed."""
        limits, sampling = (self.low, self.high), layout.sampling()
        counts_suffice = layout.groups is None and sampling.weights is None
        summary: Summary | None = None
        is_unit = limits == (0, 1)
        bits = read_bits(table, limits, sampling, self.paired, self.workers) if is_unit else None
        if bits is None:
            if self.stated is None:
                return None
            summary = summarize(table, self.workers)
            if not summary.within(*limits):
                return None
            if self.paired and counts_suffice and at_the_ends(summary, *limits).all():
                flags = InputTable(table.name, _where(table, lambda block: block > self.low))
                bits = read_bits(flags, limits, sampling, True, self.workers)
        if bits is not None and counts_suffice:
            return bits
        if layout.groups is not None:
            return group_averages(table, layout.groups, *limits, sampling)
        return RealColumns(table, summary, 0.0, *limits, sampling)

    def filled(self, table: InputTable, gaps: NDArray[np.bool_], value: float) -> InputTable:
        """A copy of the table with `value` in its gaps; as flags if it holds only 0 and 1."""
        copy = np.empty(gaps.shape, np.float64 if self.stated else np.bool_)
        for rows, columns, block in table.blocks():
            copy[rows, columns] = np.where(gaps[rows, columns], np.float64(value), block)
        return InputTable(table.name, copy)


def _where(table: InputTable, test: Any) -> NDArray[np.bool_]:
    flags = np.empty((table.n, table.m), np.bool_)
    for rows, columns, block in table.blocks():
        flags[rows, columns] = test(block.astype(np.float64, copy=False))
    return flags


def _known_mean(table: InputTable, gaps: NDArray[np.bool_], layout: Layout) -> Floats:
    if gaps.all(axis=0).any():
        j = int(gaps.all(axis=0).argmax())
        label = j if table.names is None else repr(table.names[j])
        raise ValueError(f"column {label} of {table.name} has no scores at all; leave it out")
    weights, totals, known = layout.row_weights(table.n), np.zeros(table.m), np.zeros(table.m)
    for rows, columns, block in table.blocks():
        totals[columns] += weights[rows] @ np.nan_to_num(block)
        known[columns] += weights[rows] @ ~gaps[rows, columns]
    return totals / known


def _with_stated(results: Results, options: Options) -> tuple[Options, tuple[str, ...]]:
    """The options, with what the files state in place of those left out, and notes to print."""
    fields = ("higher_is_better", "score_range", "names", "groups", "strata")
    stated = {name: getattr(results, name) for name in fields if getattr(options, name) is None}
    notes = tuple(results.notes)
    if {options.higher_is_better, results.higher_is_better} == {True, False}:
        word = "higher" if results.higher_is_better else "lower"
        notes += (f"The files say that {word} is better, and that was overridden.",)
    return options._replace(**stated), notes


def read_scores(data: Any, options: Options, *, paired: bool, workers: int | None) -> Scores:
    """Check a table of scores that will be `paired`, or else of losses for `certify`."""
    name, range_name = ("scores", "score_range") if paired else ("losses", "loss_range")
    metric, assumed = None, ""
    notes: tuple[str, ...] = ()
    if isinstance(data, Results):
        options, notes = _with_stated(data, options)
        data, metric = data.scores, data.metric
    is_loss = not paired and options.higher_is_better is None
    higher_is_better = not is_loss and read_direction(options.higher_is_better)
    reader = _Reader(options, range_name, paired, workers)

    packed = data if isinstance(data, BitMatrix) else None
    if packed is None:
        table = read_table(name, data, vector_is_column=True)
    else:
        # Only its shape is read, unless it turns out that the bits must be unpacked.
        table = InputTable(name, np.broadcast_to(False, packed.shape), packed.names, packed.index)
    if not (table.n and table.m):
        raise ValueError(
            f"{name} must have at least one example and one model, got shape {table.n, table.m}"
        )
    if options.names is not None:
        table.names = read_names(options.names, table.m)
    layout = read_layout(
        table, options.groups, options.max_group_size, options.strata, options.weights
    )
    lower: BitColumns | RealColumns | None
    if packed is None:
        # A narrower range than this cannot hold n different whole numbers.
        if reader.high - reader.low >= table.n - 1:
            refuse_ids(table)
        lower = reader.columns(table, layout)
    elif (
        packed.values == (reader.low, reader.high)
        and layout.groups is None
        and (sampling := layout.sampling()).weights is None
    ):
        ones = count_ones(packed.words)
        lower = BitColumns(packed.n, ones, packed.words, reader.low, reader.high, sampling)
    else:
        table = InputTable(name, packed.to_array(), table.names)
        lower = reader.columns(table, layout)

    n, upper, known_mean = table.n, lower, None
    if lower is None:
        refuse_bad_cells(table, reader.stated, range_name)
        gaps = _where(table, np.isnan)
        if not gaps.any():
            raise ValueError(f"{name} changed while it was being read")
        counts = missing_counts(table, gaps)
        if reader.missing == "refuse":
            row, column = divmod(int(gaps.argmax()), table.m)
            label = column if table.names is None else repr(table.names[column])
            raise ValueError(
                f"{name} has missing values: {counts}. The first is in row {row}, column {label}. "
                'Pass missing="worst" to count each as the worst value, missing="unknown" for '
                'bounds that hold whatever they were, or missing="drop" to leave their rows out '
                "if they are missing at random, which crashes and time-outs are not"
            )
        if reader.missing == "drop":
            kept = ~gaps.any(axis=1)
            if not (n := int(kept.sum())):
                raise ValueError(f'missing="drop" leaves no rows. Missing values: {counts}')
            layout, assumed = layout.of_rows(kept), "values missing at random"
            rest = table.block(slice(0, table.n), slice(0, table.m))[kept]
            lower = upper = reader.columns(InputTable(name, rest), layout)
            notes += (f"Rows with missing values were left out: {table.n - n:,} of {table.n:,}.",)
        elif reader.missing == "worst":
            worst = reader.low if higher_is_better else reader.high
            lower = upper = reader.columns(reader.filled(table, gaps, worst), layout)
            notes += (f"Missing values count as the worst, {worst:g}: {counts}.",)
        else:
            known_mean = _known_mean(table, gaps, layout)
            lower = reader.columns(reader.filled(table, gaps, reader.low), layout)
            upper = reader.columns(reader.filled(table, gaps, reader.high), layout)
            notes += (
                f"Means leave out missing values, and bounds allow them any value: {counts}.",
            )

    units, mean_over, independence = layout.wording(n)
    is_zero_one = reader.stated is None
    setting = Setting(
        higher_is_better, (reader.low, reader.high), is_zero_one, units, mean_over,
        "; ".join(filter(None, (independence, assumed))), metric, notes,
    )  # fmt: skip
    return Scores(table.names, n, table.m, setting, lower, upper, known_mean)
