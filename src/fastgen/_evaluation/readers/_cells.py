"""What the cells of a table mean as scores."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastgen._util.arrays import Floats
from fastgen._util.tables import is_missing

_WORDS = {
    **dict.fromkeys(["true", "yes", "pass", "passed", "correct"], 1.0),
    **dict.fromkeys(["false", "no", "fail", "failed", "incorrect"], 0.0),
    **dict.fromkeys(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-"], math.nan),
}
_NUMBER = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,4})?)\s*(%?)")
_LIKE_A_NUMBER = re.compile(r"\W{0,2}(?:\d[\d\s.,'’]*(?:e[+-]?\d+)?|inf|infinity)\W{0,2}")


@dataclass
class RawTable:
    """A table in any format, before its columns are given roles.

    `head` has the first cells of each column, as text. `batches(columns)` yields those columns, a
    run of rows at a time, as Arrow arrays. Messages call the first of those rows `first_row`.
    """

    name: str
    columns: list[str]
    head: list[list[str]]
    batches: Callable[[Sequence[int]], Iterator[list[Any]]]
    first_row: int = 1


def head_rows(columns: int) -> int:
    """How many rows to look at before giving the columns their roles."""
    return min(max(100_000 // max(columns, 1), 20), 1000)


def as_text(value: Any) -> str:
    """One cell as text, such that 7, 7.0 and "7" agree."""
    if isinstance(value, str):
        return value
    if is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0")


def text_array(values: Iterable[Any]) -> Any:
    return pa.array([as_text(value) or None for value in values], pa.string())


def is_blank(text: str) -> bool:
    return math.isnan(_WORDS.get(text.strip().lower(), 0))


def looks_like_a_score(text: str) -> bool:
    """Also true of numbers that `parse_score` refuses, so that they raise an error."""
    word = text.strip().lower()
    return word in _WORDS or (len(word) < 100 and bool(_LIKE_A_NUMBER.fullmatch(word)))


def parse_score(text: str, decimal_comma: bool = False) -> float:
    """NaN for a missing score, and infinity for text that is not a score."""
    word = text.strip().lower().replace("−", "-")
    if word in _WORDS:
        return _WORDS[word]
    if decimal_comma:
        word = word.translate({ord(","): ".", ord("."): ","})
    if not (match := _NUMBER.fullmatch(word)):
        return math.inf
    return float(Decimal(match[1]).scaleb(-2) if match[2] else match[1])


def _floats(cells: Any) -> Floats:
    floats: Floats = pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return floats


def parse_scores(cells: Any, decimal_comma: bool) -> tuple[Floats, bool]:
    """`parse_score` for an Arrow array, and whether it held percentages."""
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return _floats(cells), False
    if pa.types.is_nested(kind):
        return np.full(len(cells), math.inf), False
    text = pc.cast(cells, pa.string())
    if not (decimal_comma and kind in (pa.string(), pa.large_string())):
        try:
            _floats(text[:64])  # Arrow is slow to fail on a whole column of words.
            return _floats(text), False
        except pa.ArrowInvalid:
            pass
    coded = pc.dictionary_encode(text.fill_null(""))
    words = coded.dictionary.to_pylist()
    values = np.array([parse_score(word, decimal_comma) for word in words])
    return values[coded.indices.to_numpy()], any("%" in word for word in words)
