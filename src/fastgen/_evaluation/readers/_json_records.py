"""Tables saved as JSON Lines, or as one JSON array of records."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from fastgen._evaluation.readers._cells import RawTable, as_text, text_array
from fastgen._evaluation.readers._files import MOST_RECORD, File, blocks_of_lines
from fastgen._evaluation.readers._json import records_in
from fastgen._evaluation.readers._parquet import flattened
from fastgen._util import costs
from fastgen._util.parallel import map_kernel

# The keys that lead to a value within nested objects.
Path = tuple[str, ...]

_HEAD_RECORDS, _BATCH_RECORDS = 1000, 10_000
_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def _leaves(record: dict[str, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key), value


def _value_at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _fields(types: dict[Path, Any]) -> list[tuple[str, Any]]:
    below: dict[str, dict[Path, Any]] = {}
    for path, kind in types.items():
        below.setdefault(path[0], {})[path[1:]] = kind
    return [(key, sub[()] if () in sub else pa.struct(_fields(sub))) for key, sub in below.items()]


def _typed_batches(file: File, types: dict[Path, Any]) -> Iterator[list[Any]]:
    """Arrow's parser is the fast one, but needs a record on each line and a type for each key."""
    parsing = pyarrow.json.ParseOptions(pa.schema(_fields(types)), False, "ignore")

    def parse(block: bytes) -> list[Any]:
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        table = flattened(pyarrow.json.read_json(pa.BufferReader(block), reading, parsing))
        table.validate(full=True)
        return [table[".".join(path)].combine_chunks() for path in types]

    seconds = file.local.stat().st_size * costs.BYTE_PARSED
    with (
        file.local.open("rb") as raw,
        closing(map_kernel(parse, blocks_of_lines(raw, MOST_RECORD), seconds, None)) as batches,
    ):
        for batch in batches:
            yield batch
            file.reached_byte(raw.tell())


def _text_batches(records: Iterable[dict[str, Any]], paths: list[Path]) -> Iterator[list[Any]]:
    rows = ([_value_at(record, path) for path in paths] for record in records)
    while batch := list(islice(rows, _BATCH_RECORDS)):
        yield [text_array(column) for column in zip(*batch, strict=True)]


def _batches(file: File, types: dict[Path, Any], has_lines: bool) -> Iterator[list[Any]]:
    done = 0
    if has_lines:
        try:
            for batch in _typed_batches(file, types):
                yield batch
                done += len(batch[0])
            return
        except (pa.ArrowInvalid, KeyError):
            pass  # Such as a score that is true in one record and 0.5 in another.
    with file.blamed():
        yield from _text_batches(islice(records_in(file), done, None), list(types))


def open_json_records(file: File) -> RawTable:
    head: dict[Path, list[str]] = {}
    kinds: dict[Path, set[type]] = {}
    with closing(records_in(file)) as records:
        for record in islice(records, _HEAD_RECORDS):
            for path, value in _leaves(record):
                head.setdefault(path, []).append(as_text(value)[:200])
                kinds.setdefault(path, set()).add(type(value))
    paths = list(head)

    def arrow_type(path: Path) -> Any:
        seen = kinds[path] - {type(None)}
        return _TYPES.get(float if float in seen else next(iter(seen), float), pa.string())

    def batches(columns: Sequence[int]) -> Iterator[list[Any]]:
        has_lines = file.first_bytes().startswith(b"{")
        return _batches(file, {paths[j]: arrow_type(paths[j]) for j in columns}, has_lines)

    return RawTable(file.name, [".".join(path) for path in paths], list(head.values()), batches)
