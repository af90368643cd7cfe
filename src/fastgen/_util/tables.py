"""Reads an array, a list of rows, a frame or named columns as a table of numbers, in blocks."""

import math
import numbers
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fastgen._util.arguments import shown

Block: TypeAlias = NDArray[Any]

_BLOCK_CELLS = 1 << 20
_REAL = (numbers.Real, np.bool_)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8


def _as_float(value: Any) -> float:
    """NaN stands for whatever is not a real number, such as None, NA or the text "1"."""
    is_decimal = isinstance(value, numbers.Number) and not isinstance(value, numbers.Complex)
    if isinstance(value, np.timedelta64) or not (isinstance(value, _REAL) or is_decimal):
        return math.nan
    try:
        return float(value)
    except (OverflowError, ValueError):
        return math.nan


def _numbers(block: Block) -> Block:
    if isinstance(block, np.ma.MaskedArray):
        return np.where(block.mask, np.nan, _numbers(block.data))
    if _is_plain(block.dtype):
        return block
    if block.dtype.kind == "f" or (
        block.dtype.kind == "O" and set(map(type, block.flat)) <= {bool, float}
    ):
        return block.astype(np.float64)
    if block.dtype.kind != "O":
        return np.full(block.shape, np.nan)
    return np.fromiter(map(_as_float, block.flat), np.float64, block.size).reshape(block.shape)


class InputTable:
    """`n` rows by `m` columns of the caller's data, which is never copied whole.

    `name` is the argument's name, for messages. `array` is the whole table if it already lies in
    memory as one array of numbers. Blocks have a bool, integer or float dtype of any byte order;
    a cell that is missing or not a number reads as NaN, and `require` reports what it held.
    """

    def __init__(self, name: str, data: Any) -> None:
        self.name = name
        self._data = data
        self.n: int = data.shape[0]
        self.m: int = data.shape[1]
        self.array = self._as_one_array()

    def _as_one_array(self) -> Block | None:
        return (
            self._data if type(self._data) is np.ndarray and _is_plain(self._data.dtype) else None
        )

    def _convert(self, rows: slice, columns: slice) -> Block:
        return _numbers(self._data[rows, columns])

    def _cell(self, row: int, column: int) -> object:
        return self._data[row, column]

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """The names of a frame's columns."""
        return None if isinstance(self._data, np.ndarray) else tuple(map(str, self._data.columns))

    def block(self, rows: slice, columns: slice) -> Block:
        """Part of the table, as a view where that is possible. Do not write to it."""
        return self._convert(rows, columns) if self.array is None else self.array[rows, columns]

    def tiles(self, cells: int = _BLOCK_CELLS) -> list[tuple[slice, slice]]:
        """The rows and columns of blocks that cover the table and start at multiples of 64."""
        if self.n * self.m <= cells:
            return [(slice(0, self.n), slice(0, self.m))] if self.n and self.m else []
        data = self._data if self.array is None else self.array
        by_row = isinstance(data, np.ndarray) and abs(data.strides[0]) >= abs(data.strides[1])
        lines, length = (self.n, self.m) if by_row else (self.m, self.n)
        # Long runs in the order of memory, and 512 of them to fill a cache line with their bits.
        run = min(length, max(64, cells // min(lines, 512 if by_row else 64) // 64 * 64))
        count = max(64, cells // run // 512 * 512 or cells // run // 64 * 64)
        height, width = (count, run) if by_row else (run, count)
        return [
            (slice(i, min(i + height, self.n)), slice(j, min(j + width, self.m)))
            for i in range(0, self.n, height)
            for j in range(0, self.m, width)
        ]

    def blocks(self, cells: int = _BLOCK_CELLS) -> Iterator[tuple[slice, slice, Block]]:
        """Yield (rows, columns, block) for every tile."""
        for rows, columns in self.tiles(cells):
            yield rows, columns, self.block(rows, columns)

    def require(self, is_allowed: Callable[[Block], Block], allowed: str) -> None:
        """Raise a ValueError that names the value, row and column of a cell that fails the test."""
        for rows, columns, block in self.blocks():
            passed = is_allowed(block)
            if not passed.all():
                i, j = divmod(int(passed.argmin()), block.shape[1])
                row, column = rows.start + i, columns.start + j
                label = column if self.names is None else repr(self.names[column])
                raise ValueError(
                    f"{self.name} must hold only {allowed}, "
                    f"got {shown(self._cell(row, column))} in row {row}, column {label}"
                )

    def require_range(self, limits: tuple[float, float] | None = None, name: str = "") -> None:
        """Require finite numbers, within the `limits` that the argument `name` gave."""
        if limits is None:
            self.require(np.isfinite, "finite numbers")
            return
        # As NumPy scalars, so that a float32 block is compared in float64.
        low, high = np.float64(limits[0]), np.float64(limits[1])
        self.require(
            lambda block: (block >= low) & (block <= high),
            f"numbers within {name or 'the range'} [{limits[0]}, {limits[1]}]",
        )


class _PandasTable(InputTable):
    def _as_one_array(self) -> Block | None:
        # `to_numpy` gives a view of a frame that is stored as one array, and else a copy.
        head = self._data.iloc[:1]
        first = head.to_numpy()
        if _is_plain(first.dtype) and np.may_share_memory(first, head.to_numpy()):
            whole: Block = self._data.to_numpy()
            return whole if whole.dtype == first.dtype else None
        return None

    def _convert(self, rows: slice, columns: slice) -> Block:
        part = self._data.iloc[rows, columns]
        dtypes = set(part.dtypes)
        if len(dtypes) == 1 and _is_plain(*dtypes):
            return _numbers(part.to_numpy())
        if all(dtype.kind in "biuf" for dtype in dtypes):
            return _numbers(part.to_numpy(np.float64, na_value=np.nan))
        return _numbers(part.astype(object).to_numpy())

    def _cell(self, row: int, column: int) -> object:
        return self._data.iat[row, column]


class _PolarsTable(InputTable):
    def _convert(self, rows: slice, columns: slice) -> Block:
        polars = sys.modules["polars"]
        part = self._data[rows, columns]
        dtypes = set(part.dtypes)
        if not all(dtype.is_numeric() or dtype == polars.Boolean for dtype in dtypes):
            # Polars would cast dates, and text such as "1", to numbers.
            cells = [np.fromiter(series, object, len(series)) for series in part]
            return _numbers(np.stack(cells, axis=1))
        if len(dtypes) > 1 or dtypes & {polars.Int128} or part.dtypes[0].is_decimal():
            part = part.cast(polars.Float64)
        return _numbers(part.to_numpy())


class _NamedColumns:
    """The little of a frame that `InputTable` uses, over a dict, record array or Arrow table."""

    def __init__(self, name: str, data: Any, labels: Iterable[Any]) -> None:
        self.columns = list(labels)
        # Arrow allows a name twice, so its columns go by position.
        keys = range(len(self.columns)) if _is_from("pyarrow", data, "Table") else self.columns
        self._vectors = [_as_array(name, data[key]) for key in keys]
        shapes = {vector.shape for vector in self._vectors} or {(0,)}
        if len(shapes) > 1 or len(min(shapes)) != 1:
            raise ValueError(f"{name} must have columns of one length, got shapes {shown(shapes)}")
        self.shape = (*min(shapes), len(self.columns))

    def __getitem__(self, index: tuple[Any, Any]) -> Any:
        rows, columns = index
        if isinstance(columns, slice):
            return np.stack([_numbers(vector[rows]) for vector in self._vectors[columns]]).T
        return self._vectors[columns][rows]


def _column_labels(data: Any) -> Iterable[Any] | None:
    if isinstance(data, np.ndarray):
        fields: tuple[str, ...] | None = data.dtype.names
        return fields
    if isinstance(data, Mapping):
        return data.keys()
    return list(data.column_names) if _is_from("pyarrow", data, "Table") else None


def _is_from(library: str, data: object, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def _as_array(name: str, data: Any) -> Block:
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return data
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    try:
        has_masks = any(isinstance(row, np.ma.MaskedArray) for row in data)
        array = np.ma.array(data) if has_masks else np.asarray(data)
    except ValueError:
        raise ValueError(f"{name} must have rows of equal length") from None
    # One string would turn every cell into text, and hide which cell is at fault.
    return np.array(data, object) if array.dtype.kind in "SUc" else array


def read_table(name: str, data: Any, *, vector_is_column: bool = False) -> InputTable:
    """`data` as a table. Its shape is checked here, and its values by whoever reads them."""
    if isinstance(data, InputTable):
        return data
    if (labels := _column_labels(data)) is not None:
        return InputTable(name, _NamedColumns(name, data, labels))
    if type(data) is not np.ndarray:
        for library, reader in (("pandas", _PandasTable), ("polars", _PolarsTable)):
            if vector_is_column and _is_from(library, data, "Series"):
                data = data.to_frame()
            if _is_from(library, data, "DataFrame"):
                return reader(name, data)
        kind, data = type(data), _as_array(name, data)
        if data.ndim == 0:
            raise TypeError(
                f"{name} must be a dense array, a list of rows or a pandas or polars DataFrame, "
                f"got {kind.__name__}"
            )
    if data.ndim == 1 and vector_is_column:
        data = data[:, None]
    if data.ndim != 2:
        raise ValueError(
            f"{name} must be a table with one row for each example, got shape {data.shape}"
        )
    return InputTable(name, data)
