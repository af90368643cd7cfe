"""Refuses cells that are no scores, with advice that fits the cause."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastgen._util.tables import Block, CellError, InputTable

_ID_NAME = re.compile(
    r"(.*[\W_])?(?i:id|idx|index|uid)|.*[a-z]I[dD]|(?i:row[_ ]?(nr|no|num|number)?|unnamed: \d+)|"
)
_NUMBER_AS_TEXT = re.compile(r"\s*[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?\s*(%?)\s*", re.IGNORECASE)
# From these many rows on, scores fall into a run of whole numbers (in order, or in any order) with
# a chance below 1e-7.
_ROWS_IN_ORDER, _ROWS_SHUFFLED = 8, 20
_TEXT_ROWS_READ, _MODELS_LISTED = 200, 20
_ID_ADVICE = "drop it, or make it the frame's index"


def label(table: InputTable, j: int) -> str:
    """A column as a message names it."""
    return str(j) if table.names is None else repr(table.names[j])


def _has_id_name(table: InputTable, j: int) -> bool:
    return table.names is not None and _ID_NAME.fullmatch(table.names[j]) is not None


def _holds_id_numbers(table: InputTable, j: int) -> bool:
    values = table.block(slice(0, table.n), slice(j, j + 1), large_integers=True)[:, 0]
    if values.dtype.kind in "bf":
        values = values.astype(np.float64)
        if not (np.isfinite(values).all() and (values % 1 == 0).all()):
            return False
    ordered = np.sort(values)
    steps = np.diff(ordered)
    if _has_id_name(table, j):
        return bool(steps.all())
    in_order = (values == ordered).all() or (values[::-1] == ordered).all()
    return bool((steps == 1).all()) and table.n >= (_ROWS_IN_ORDER if in_order else _ROWS_SHUFFLED)


def refuse_ids(table: InputTable) -> None:
    """Catch a column of ids that fits inside the range."""
    if table.names is None and table.n < _ROWS_IN_ORDER:
        return
    head = np.sort(table.block(slice(0, _ROWS_SHUFFLED), slice(0, table.m)), axis=0)
    suspects = (head[1:] != head[:-1]).all(axis=0) & (head == np.trunc(head * 1.0)).all(axis=0)
    for j in np.flatnonzero(suspects).tolist():
        if (table.n >= _ROWS_IN_ORDER or _has_id_name(table, j)) and _holds_id_numbers(table, j):
            raise ValueError(f"column {label(table, j)} of {table.name} holds ids; {_ID_ADVICE}")


def _text_advice(table: InputTable, error: CellError, range_name: str) -> str:
    text = str(error.value)
    number = _NUMBER_AS_TEXT.fullmatch(text)
    if number and number[3]:
        return f"Remove the % signs, and pass {range_name}=(0, 100)"
    rows = range(min(table.n, _TEXT_ROWS_READ))
    cells = {str(table.cell(row, error.column)) for row in rows}
    is_fraction = number and not text.strip().isdecimal()
    all_differ = len(cells) == len(rows) >= _ROWS_IN_ORDER and error.row == 0
    if _has_id_name(table, error.column) or (all_differ and not is_fraction):
        return f"That column looks like ids: {_ID_ADVICE}"
    if number:
        return "It is a number stored as text: convert the column to numbers"
    return (
        "Turn grades into numbers first, as in `answers == correct_answers`; if the column labels "
        "the rows, take it out and pass it as groups= or strata="
    )


def _number_advice(table: InputTable, error: CellError, range_name: str, high: float) -> str:
    if _holds_id_numbers(table, error.column):
        return f"That column looks like ids: {_ID_ADVICE}"
    if abs(error.value) == np.inf:
        return f"No interval holds for unbounded values: clip them, and pass {range_name}= to match"
    advice = (
        f"Pass {range_name}=(low, high): the least and greatest values that could occur, not those "
        "that did"
    )
    if high == 1 < error.value <= 100:
        advice += ", which for percentages is (0, 100)"
    return advice


def is_allowed(block: Block, limits: tuple[float, float] | None) -> Any:
    """Whether each cell lies within `limits`, or with None is 0 or 1."""
    if limits is None:
        return np.logical_or(block == 0, block == 1)
    # As NumPy scalars, so that a float32 block is compared in float64.
    return np.logical_and(block >= np.float64(limits[0]), block <= np.float64(limits[1]))


def refuse_bad_cells(
    table: InputTable, limits: tuple[float, float] | None, range_name: str
) -> None:
    """Require that every cell is allowed or missing."""
    low, high = limits or (0, 1)
    allowed = f"numbers within {range_name} [{low}, {high}]"
    try:
        table.require_no_text()
        table.require(
            lambda block: is_allowed(block, limits) | (block != block),
            allowed if limits else "0 and 1 unless its range is stated",
        )
    except CellError as error:
        if error.cause == "text":
            advice = _text_advice(table, error, range_name)
        else:
            advice = _number_advice(table, error, range_name, high)
        raise ValueError(f"{error}. {advice}") from None


def missing_counts(table: InputTable, gaps: NDArray[np.bool_]) -> str:
    """How many scores each model lacks, in words, from the most down."""
    counts = np.count_nonzero(gaps, axis=0)
    names = table.names or range(table.m)
    lacking = sorted(np.flatnonzero(counts).tolist(), key=lambda j: (-counts[j], names[j]))
    prefix = "column " if table.names is None else ""
    parts = [f"{counts[j]:,} for {prefix}{label(table, j)}" for j in lacking[:_MODELS_LISTED]]
    if rest := lacking[_MODELS_LISTED:]:
        parts.append(f"and {counts[rest].sum():,} for {len(rest):,} other models")
    return ", ".join(parts)
