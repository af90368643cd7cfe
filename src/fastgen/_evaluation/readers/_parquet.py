"""Parquet files."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from fastgen._evaluation.readers._cells import RawTable, as_text, head_rows
from fastgen._evaluation.readers._files import BLOCK, File, require_modest_expansion
from fastgen._evaluation.readers._sheet import require_modest_size
from fastgen._util.parallel import available_threads

_BATCH_CELLS, _HEAD_BYTES = 1 << 19, 16 << 20


def flattened(table: Any) -> Any:
    """An Arrow table with a column "a.b" for each field b of a nested column a."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _opened(raw: Any) -> Any:
    from pyarrow.parquet import ParquetFile

    return ParquetFile(raw, buffer_size=BLOCK, pre_buffer=False)


def _tables(parquet: Any, rows: int, names: list[str] | None = None) -> Iterator[Any]:
    for batch in parquet.iter_batches(rows, columns=names, use_threads=available_threads() > 1):
        yield flattened(pa.Table.from_batches([batch]))


def _batches(file: File, names: list[str]) -> Iterator[list[Any]]:
    with file.blamed(), file.arrow() as raw:
        parquet = _opened(raw)
        rows, done, text = parquet.metadata.num_rows, 0, 0
        require_modest_size(file.name, rows, len(names))
        for table in _tables(parquet, max(_BATCH_CELLS // len(names), 1024), names):
            yield [table[name].chunk(0) for name in names]
            done += len(table)
            file.reached(done / rows)
            # A long label may be stored once and repeated in every row.
            text += max(table.nbytes - 100 * len(table) * len(names), 0)
            require_modest_expansion(file.name, raw.size(), text)


def open_parquet(file: File) -> RawTable:
    with file.arrow() as raw:
        parquet = _opened(raw)
        groups = map(parquet.metadata.row_group, range(parquet.metadata.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        require_modest_expansion(file.name, raw.size(), size)
        empty = flattened(parquet.schema_arrow.empty_table())
        fitting = max(_HEAD_BYTES * parquet.metadata.num_rows // max(size, 1), 20)
        table = next(_tables(parquet, min(head_rows(empty.num_columns), fitting)), empty)
    # pandas stores an unnamed index last, where a CSV file has it first.
    names: list[str] = sorted(table.column_names, key=lambda name: name != "__index_level_0__")
    if len(set(names)) < len(names):
        raise ValueError(f"{file.name} has several columns of one name; rename them")
    head = [[as_text(cell.as_py())[:200] for cell in table[name]] for name in names]

    def batches(columns: Sequence[int]) -> Iterator[list[Any]]:
        return _batches(file, [names[j] for j in columns])

    return RawTable(file.name, names, head, batches)
