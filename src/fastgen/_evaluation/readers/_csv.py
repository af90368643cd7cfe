"""CSV and TSV, as programs and spreadsheets save them."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, takewhile
from typing import Any

import pyarrow as pa
import pyarrow.csv

from fastgen._evaluation.readers._cells import RawTable, head_rows, looks_like_a_score
from fastgen._evaluation.readers._files import File, blocks_of_lines
from fastgen._evaluation.readers._layout import is_id_or_model
from fastgen._util import costs
from fastgen._util.parallel import map_kernel

# The earlier wins a tie: a file of semicolons may have as many decimal commas.
_SEPARATORS = "\t;,|"
# Arrow needs each row to fit in a block.
MOST_ROW = 2 << 20
_HEAD_CHARACTERS = 1 << 18

Row = list[str]


def _first_lines(file: File) -> tuple[list[str], bool]:
    """The first lines, and whether they are the whole file."""
    lines: list[str] = []
    size = 0
    with file.text() as stream:
        while line := stream.readline(MOST_ROW):
            if "\0" in line:
                raise file.wrong_encoding(f" (line {len(lines) + 1:,} has a NUL byte)")
            lines.append(line)
            size += len(line)
            is_enough = len(lines) > 2000 or (size > _HEAD_CHARACTERS and len(lines) > 200)
            if is_enough or size > 2 * MOST_ROW:
                return lines, False
    return lines, True


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    widths = Counter(len(row) for row in rows if "".join(row).strip())
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _find_separator(lines: list[str]) -> str:
    def fit(separator: str) -> tuple[bool, int]:
        width, rows = _usual_width(list(islice(csv.reader(lines, delimiter=separator), 100)))
        return width > 1, rows

    return max(_SEPARATORS, key=fit)


def _find_header(rows: list[Row], width: int) -> int:
    """The header's row. Titles above it fill fewer cells, or name no column that we know."""
    body = [row for row in rows if len(row) == width and _filled(row)][-20:]
    if width == 1:
        words = [i for i, row in enumerate(rows[:20]) if not looks_like_a_score("".join(row))]
        numbers = (i for i, row in enumerate(rows) if _filled(row) and i not in words)
        first_number = next(numbers, len(rows))
        return max((i for i in words if i < first_number), default=0)
    used = [j for j in range(width) if 2 * sum(bool(row[j].strip()) for row in body) > len(body)]
    full = [
        i
        for i, row in enumerate(rows)
        if len(row) > max(used, default=0)
        and _filled(row) >= max(len(used) - 1, 1 + bool(row[0].strip()))
    ]
    named = (i for i in full[:5] if any(map(is_id_or_model, rows[i])))
    at = next(named, full[0] if full else 0)
    # Numbers right below a shorter row of known names are data with too many cells.
    is_data = 2 * sum(looks_like_a_score(cell) for cell in rows[at]) > len(rows[at])
    above = rows[at - 1] if at and not any(map(is_id_or_model, rows[at])) else []
    return at - 1 if is_data and any(map(is_id_or_model, above)) else at


class _UnevenRow(Exception):
    """Holds Arrow's account of a row with too few cells or too many."""


class _Body:
    """The rows below the header, which start at byte `start` and are numbered from `first_row`."""

    def __init__(self, file: File, start: int, first_row: int, separator: str, width: int) -> None:
        self._file, self._start, self._first_row = file, start, first_row
        self._separator, self._width = separator, width

    def _parse(self, source: Any, columns: Sequence[int], has_quotes: bool) -> Iterator[Any]:
        uneven = []

        def skip_if_blank(row: Any) -> str:
            if not row.text.replace(self._separator, "").strip():
                return "skip"
            uneven.append(row)
            return "error"

        names = [str(j) for j in columns]
        settings = (
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(self._width))),
                block_size=MOST_ROW if has_quotes else source.size() + 1,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=names,
                column_types=dict.fromkeys(names, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        try:
            if has_quotes:
                yield from pyarrow.csv.open_csv(source, *settings)
            else:
                yield from pyarrow.csv.read_csv(source, *settings).to_batches()
        except pa.ArrowInvalid as error:
            if uneven:
                raise _UnevenRow(uneven[0]) from None
            if "straddl" in str(error):
                raise ValueError(
                    f"{self._file.name} has a quote that is never closed, or a row over the limit "
                    f"of {MOST_ROW >> 20} MiB; JSON Lines and Parquet take longer rows"
                ) from None
            raise

    def _parts(self, columns: Sequence[int]) -> Iterator[tuple[int, Iterable[Any]]]:
        """Where each part of the file starts, and its batches.

        Up to the first quote, every line is a row, so blocks of lines are parsed side by side.
        """

        def parse(block: bytes) -> tuple[int, list[Any]]:
            return len(block), list(self._parse(pa.BufferReader(block), columns, False))

        at, size = self._start, self._file.local.stat().st_size
        with self._file.local.open("rb") as raw:
            raw.seek(at)
            blocks = takewhile(
                lambda block: b'"' not in block and block.endswith(b"\n"),
                blocks_of_lines(raw, MOST_ROW),
            )
            seconds = size * costs.BYTE_PARSED
            with closing(map_kernel(parse, blocks, seconds, None)) as parsed:
                for length, batches in parsed:
                    yield at, batches
                    at += length
        if at < size:
            with self._file.arrow() as raw:
                yield at, self._parse(raw.get_stream(at, size - at), columns, True)

    def batches(self, columns: Sequence[int]) -> Iterator[list[Any]]:
        rows = part_start = 0
        try:
            with self._file.blamed():
                for at, batches in self._parts(columns):
                    for blocks, batch in enumerate(batches, 1):
                        yield batch.columns
                        rows += len(batch)
                        self._file.reached_byte(at + blocks * MOST_ROW)
                    part_start = rows
        except _UnevenRow as error:
            row = error.args[0]
            raise ValueError(
                f"{self._file.name}, row {self._first_row + part_start + row.number - 1:,}: "
                f"{row.text[:80]!r} has {row.actual_columns} cells, where most rows have "
                f"{self._width}. Remove it if it is a note, or put quotes around cells that hold "
                f"{self._separator!r}"
            ) from None


def open_csv(file: File) -> RawTable:
    lines, is_whole = _first_lines(file)
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines)) + 1))
    separator = file.options.separator or _find_separator(lines)
    # An empty last line comes back as a row of its own, unless a quote is still open.
    reader = csv.reader([*lines, "\n"], delimiter=separator)
    parsed = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in parsed[:-1]]
    if parsed[-1][0] and is_whole:
        raise ValueError(f"{file.name}, row {len(parsed):,}: a quote is never closed")
    width, _ = _usual_width(rows[(file.options.header_row or 1) - 1 :])
    if not width:
        raise ValueError(f"{file.name} has no header, or none within {MOST_ROW >> 20} MiB")
    at = file.options.header_row - 1 if file.options.header_row else _find_header(rows, width)
    header = rows[at]
    width = max(width, len(header)) if _filled(header[width:]) else width
    if len(header) < width and any(_filled(row[len(header) :]) for row in rows[at + 1 :]):
        raise ValueError(
            f"{file.name}: the header has {len(header)} cells, but most rows have {width}. Name "
            "every column, and put quotes around numbers with a decimal comma"
        )
    body = [row for row in rows[at + 1 :] if len(row) == width][: head_rows(width)]
    start = len("".join(lines[: parsed[at][1]]).encode())
    start += 3 * file.first_bytes().startswith("\ufeff".encode())
    return RawTable(
        file.name,
        (header + [""] * width)[:width],
        [[row[j] for row in body] for j in range(width)],
        _Body(file, start, at + 2, separator, width).batches,
        first_row=at + 2,
        is_csv=True,
    )
