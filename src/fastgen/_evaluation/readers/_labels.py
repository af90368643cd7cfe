"""Numbers the distinct ids, models or tasks of a column."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastgen._evaluation.readers._cells import as_strings, digits_of
from fastgen._util.parallel import map_tasks

Codes = NDArray[np.integer[Any]]

# Hashing or converting more labels than this in one call would hold up Ctrl-C.
_AT_ONCE = 500_000


class Labels(NamedTuple):
    """Row i has the label `values[codes[i]]`. `values` is an Arrow array, distinct and all used.

    The values stand in order of first appearance, so distinct rows have the codes 0, 1, 2, ...
    `values` holds integers if every label is one, written plainly, and else text. A blank is "".
    """

    codes: Codes
    values: Any

    def texts(self) -> list[str]:
        return [str(value) for value in self.values.to_pylist()]

    def text_at(self, row: int) -> str:
        return str(self.values[int(self.codes[row])].as_py())

    def among(self, words: Sequence[str]) -> NDArray[np.bool_] | None:
        """Which rows have one of these lowercase words, in any case. None if no row does."""
        if pa.types.is_integer(self.values.type):
            return None
        found = pc.is_in(pc.ascii_lower(self.values), pa.array(words, self.values.type))
        return found.to_numpy(zero_copy_only=False)[self.codes] if found.true_count else None

    def select(self, rows: NDArray[Any]) -> "Labels":
        codes, used = _encode(pa.array(self.codes[rows]))
        return Labels(codes, _plain_integers(self.values.take(used)))


def constant(label: str, rows: int) -> Labels:
    return Labels(np.zeros(rows, np.int32), pa.array([label], pa.large_string()))


def _plain_integers(cells: Any) -> Any:
    """Text as integers if that loses nothing, as it would for "007"."""
    if pa.types.is_integer(cells.type) or not (found := digits_of(cells)):
        return cells
    starts, digits = found
    lengths = np.diff(starts)
    if not 1 <= lengths.min() <= lengths.max() <= 18:
        return cells
    is_padded = (lengths[digits[starts[:-1]] == 0] > 1).any()
    return cells if is_padded else pc.cast(cells, pa.int64())


def _hashed(cells: Any) -> Labels:
    executor = ThreadPoolExecutor(1) if len(cells) > _AT_ONCE else None
    try:
        (coded,) = map_tasks(pc.dictionary_encode, [cells], executor)
    finally:
        if executor:
            executor.shutdown(wait=False)
    return Labels(coded.indices.to_numpy(), coded.dictionary)


def _encode(cells: Any) -> Labels:
    """Most files list runs of one label, or the same labels over again; those need no hashing."""
    n = len(cells)
    if n > 1 and cells[0] == cells[1]:
        changes = pc.not_equal(cells[1:], cells[:-1]).to_numpy(zero_copy_only=False)
        starts = np.append(0, np.flatnonzero(changes) + 1)
        codes, values = _encode(cells.take(starts))
        return Labels(np.repeat(codes, np.diff(starts, append=n)), values)
    period = pc.index(cells[1:], cells[0]).as_py() + 1 if n > 1 else 0
    if period and cells[period:].equals(cells[:-period]):
        codes, values = _encode(cells[:period])
        return Labels(np.tile(codes, -(-n // period))[:n], values)
    cells = _plain_integers(cells)
    if not pa.types.is_integer(cells.type):
        cells = _plain_integers(pc.utf8_trim_whitespace(cells))
    if pa.types.is_integer(cells.type) and pc.all(pc.less(cells[:-1], cells[1:])).as_py():
        return Labels(np.arange(n, dtype=np.int32), cells)
    return _hashed(cells)


def encode(parts: Sequence[Any]) -> Labels:
    """The labels in consecutive Arrow arrays, without the spaces around them."""
    if all(pa.types.is_signed_integer(part.type) and not part.null_count for part in parts):
        return _encode(pa.concat_arrays([pc.cast(part, pa.int64()) for part in parts]))
    texts = [as_strings(part) for part in parts]
    return _encode(pa.concat_arrays([t.fill_null("") if t.null_count else t for t in texts]))


def concatenate(parts: Sequence[Labels]) -> Labels:
    codes, values = encode([part.values for part in parts])
    starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
    pieces = [codes[start:][part.codes] for start, part in zip(starts, parts, strict=True)]
    return Labels(np.concatenate(pieces), values)


def combine(columns: Sequence[Labels]) -> tuple[Codes, int]:
    """A code for each row's combination of labels, and the number of combinations."""
    codes, values = columns[0]
    for column in columns[1:]:
        codes, values = _encode(pa.array(codes * np.int64(len(column.values)) + column.codes))
    return codes, len(values)


def distinct(columns: Sequence[Labels]) -> tuple[Codes, list[Labels]]:
    """The codes of `combine`, and the columns cut down to one row for each code."""
    codes, count = combine(columns)
    if len(columns) == 1:
        return codes, [
            Labels(codes if count == len(codes) else np.arange(count), columns[0].values)
        ]
    rows = np.empty(count, np.intp)
    rows[codes] = np.arange(len(codes))
    return codes, [Labels(column.codes[rows], column.values) for column in columns]


def _as_objects(texts: Any) -> NDArray[Any]:
    objects = np.empty(len(texts), object)
    for start in range(0, len(texts), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        objects[part] = texts[part].to_numpy(zero_copy_only=False)
    return objects


def as_array(columns: Sequence[Labels]) -> NDArray[Any]:
    """The label of each row: one column's own, or a tuple of text for several."""
    if len(columns) == 1:
        codes, values = columns[0]
        labels = values.to_numpy() if pa.types.is_integer(values.type) else _as_objects(values)
        return labels if len(labels) == len(codes) else labels[codes]
    texts = [_as_objects(as_strings(column.values))[column.codes] for column in columns]
    # A generator, unlike a bare zip, lets Ctrl-C through.
    return np.fromiter((row for row in zip(*texts, strict=True)), object, len(texts[0]))
