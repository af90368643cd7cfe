"""Reads a table whose layout is known into a sheet."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fastgen._evaluation.readers._cells import as_text, parse_score, parse_scores, text_array
from fastgen._evaluation.readers._labels import Labels, as_array, combine, constant, encode
from fastgen._evaluation.readers._layout import Layout, is_metric
from fastgen._evaluation.readers._options import Options, listing, menu
from fastgen._evaluation.readers._sheet import Key, Sheet, require_modest_size, tabulate
from fastgen._util.arrays import Floats

_SUMMARIES = ["total", "totals", "grand total", "subtotal", "sum", "mean", "average", "avg"]
_TOTALS = [word + end for word in [*_SUMMARIES, "overall"] for end in ("", ":")]


class FileLabel(NamedTuple):
    """What a file's path calls it. `short` tells it from the other files."""

    short: str
    stem: str
    folder: str


class _Rows:
    """The rows of a table that hold results: their labels by column, and their scores."""

    def __init__(self, layout: Layout, options: Options, labelled: Sequence[int]) -> None:
        self.layout, self.options, self.has_percentages = layout, options, False
        columns = list(dict.fromkeys([*labelled, *layout.where, *layout.scores]))
        cells: dict[int, list[Any]] = {j: [] for j in [*labelled, *layout.where]}
        blocks, wanted, done = [], [], 0
        for arrays in layout.table.batches(columns):
            if not len(arrays[0]):
                continue
            batch = dict(zip(columns, arrays, strict=True))
            for j, parts in cells.items():
                parts.append(batch[j])
            blocks.append(self._parse([batch[j] for j in layout.scores]))
            wanted.append(self._wanted(batch))
            self._require_scores(batch, np.isinf(blocks[-1]), wanted[-1], done)
            done += len(arrays[0])
            require_modest_size(layout.table.name, done, len(layout.scores))
        if not done:
            raise ValueError(f"{layout.table.name} has no rows of results")
        self.scores: Floats = np.concatenate(blocks, axis=1)
        self.labels = {j: encode(parts) for j, parts in cells.items()}
        # Where each row stood in the table, once some have been dropped.
        self._positions: NDArray[np.intp] | None = None
        if layout.where:
            self._require_wanted_values()
            self.keep(np.concatenate(wanted))

    def _parse(self, columns: list[Any]) -> Floats:
        parts = []
        for _, alike in groupby(columns, lambda column: column.type):
            values, has_percentages = parse_scores(
                pa.concat_arrays(list(alike)), self.options.decimal_comma
            )
            parts.append(values)
            self.has_percentages |= has_percentages
        return (parts[0] if len(parts) == 1 else np.concatenate(parts)).reshape(len(columns), -1)

    def _wanted(self, batch: dict[int, Any]) -> Any:
        wanted: Any = True
        for j, values in self.layout.where.items():
            cells = pc.utf8_trim_whitespace(pc.cast(batch[j], pa.string()))
            wanted &= pc.is_in(cells, text_array(values)).to_numpy(zero_copy_only=False)
        return wanted

    def _require_wanted_values(self) -> None:
        for j, values in self.layout.where.items():
            present = self.labels[j].texts()
            if absent := [value for value in values if as_text(value) not in present]:
                raise ValueError(
                    f"column {self.layout.names[j]!r} of {self.layout.table.name} has no "
                    f"{listing(absent)}; it has {listing(present)}"
                )

    def _require_scores(self, batch: dict[int, Any], bad: Any, wanted: Any, done: int) -> None:
        if not bad.any() or not (bad & wanted).any():
            return
        layout, say = self.layout, self.options.say
        row, k = np.argwhere((bad & wanted).T)[0]
        cell = as_text(batch[layout.scores[k]][int(row)].as_py())
        advice = (
            "Scores are finite numbers, true or false, or blank if missing. If this column has "
            f"none, name those that do with {say('score', 'COLUMN')}"
        )
        if np.isfinite(parse_score(cell, not self.options.decimal_comma)):
            verb = "Leave out" if self.options.decimal_comma else "For a decimal comma, give"
            advice = f"{verb} {say('decimal_comma')}"
        raise ValueError(
            f"{layout.table.name}, row {layout.table.first_row + done + row:,}, column "
            f"{layout.names[layout.scores[k]]!r}: {cell[:80]!r} is not a score. {advice}"
        )

    def positions(self) -> NDArray[np.intp]:
        return np.arange(self.scores.shape[1]) if self._positions is None else self._positions

    def keep(self, rows: NDArray[np.bool_]) -> None:
        if not rows.any():
            raise ValueError(f"{self.layout.table.name} has no rows of results left to read")
        if not rows.all():
            self._positions, self.scores = self.positions()[rows], self.scores[:, rows]
            self.labels = {j: labels.select(rows) for j, labels in self.labels.items()}

    def _place(self, row: int) -> str:
        table = self.layout.table
        return f"{table.name}, row {table.first_row + self.positions()[row]:,}"

    def drop_totals(self, columns: Sequence[int]) -> None:
        for j in columns if self.options.totals != "keep" else ():
            if (is_total := self.labels[j].among(_TOTALS)) is not None:
                row = int(is_total.argmax())
                _require_leave_to_drop(self._place(row), self.labels[j].text_at(row), self.options)
                self.keep(~is_total)

    def drop_blanks(self, required: Sequence[int]) -> None:
        """Drop the empty rows, and refuse scores that lack a `required` label."""
        if not required:
            self.keep(~np.isnan(self.scores).all(axis=0))
        for j in required:
            if (is_blank := self.labels[j].among([""])) is None:
                continue
            if (has_scores := is_blank & ~np.isnan(self.scores).all(axis=0)).any():
                raise ValueError(
                    f"{self._place(int(has_scores.argmax()))} has a score but no "
                    f"{self.layout.names[j]!r}; fill it in, or remove the row if it is a total"
                )
            self.keep(~is_blank)


def _require_leave_to_drop(place: str, label: str, options: Options) -> None:
    if options.totals is None:
        choices = [
            (options.say("totals", "drop"), "leave out such rows and columns"),
            (options.say("totals", "keep"), "it is a real example or model"),
        ]
        raise menu(f"{place}: {label!r} looks like a summary of the other scores", choices)


def _without_totals(layout: Layout, options: Options) -> list[int]:
    totals = [j for j in layout.scores if layout.names[j].lower() in _TOTALS]
    if not totals or len(totals) == len(layout.scores) or options.totals == "keep":
        return layout.scores
    _require_leave_to_drop(layout.table.name, layout.names[totals[0]], options)
    return [j for j in layout.scores if j not in totals]


def _models(rows: _Rows) -> Labels:
    columns = [rows.labels[j] for j in rows.layout.model]
    if len(columns) == 1:
        return columns[0]
    return encode([text_array(" / ".join(parts) for parts in as_array(columns))])


def _positions(rows: _Rows, within: list[Labels]) -> Labels:
    """Each row's place in the table, or among the rows that have its labels `within`."""
    if not within:
        return encode([pa.array(rows.positions())])
    codes, _ = combine(within)
    order = np.argsort(codes, kind="stable")
    places = np.empty(len(codes), np.int64)
    places[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return encode([pa.array(places)])


def _require_plain_repeats(rows: _Rows, columns: list[int], tries: int, options: Options) -> None:
    """Refuse repeats that another column tells apart, as two filters or two languages would."""
    layout = rows.layout
    again = _Rows(layout, options, [*columns, *layout.repeat, *layout.others])
    again.keep(np.isin(again.positions(), rows.positions()))
    known = [again.labels[j] for j in columns + layout.repeat]
    (_, cells), total = combine(known), again.scores.shape[1]
    for j in layout.others:
        labels, name = again.labels[j], layout.names[j]
        _, finer = combine([*known, labels])
        count = len(labels.values)
        is_text = not all(np.isfinite(parse_score(text)) for text in labels.texts()[:20])
        if finer > cells and (count <= tries or (is_text and finer == total >= 4 * count)):
            values = labels.texts()
            choices = [
                (options.say("where", {name: value}), "keep only these rows")
                for value in values[:5]
            ]
            choices.append((options.say("stratum", name), "they are tasks, in which ids restart"))
            if len(layout.scores) == 1 or options.models_in_rows:
                models = [*layout.named(layout.model), name]
                choices.append((options.say("model", models), "compare them with each other"))
            choices.append((options.say("repeat", name), "they are tries; average them"))
            problem = f"rows of {layout.table.name} with the same id differ in column {name!r}"
            raise menu(f"{problem} ({listing(values)})", choices)


def _keys(rows: _Rows, options: Options, task: str) -> list[Key]:
    """The parts of an id other than the example's own."""
    layout = rows.layout
    strata = layout.stratum or ([] if options.no_strata else layout.task)
    keys = [
        Key(layout.names[j], rows.labels[j], j in strata, j in layout.group)
        for j in dict.fromkeys(layout.task + layout.stratum + layout.group + layout.example)
    ]
    if options.runs == "tasks":
        keys.insert(0, Key("file", constant(task, rows.scores.shape[1]), not options.no_strata))
    return keys


def _by_rows_of_models(rows: _Rows, keys: list[Key], names: list[str]) -> Sheet:
    """The sheet of a table with a row for each model, whose columns `names` are the examples."""

    def tiled(labels: Labels) -> Labels:
        return Labels(np.tile(labels.codes, len(names)), labels.values)

    ids = encode([text_array(names)])
    ids = Labels(np.repeat(ids.codes, rows.scores.shape[1]), ids.values)
    keys = [*(key._replace(labels=tiled(key.labels)) for key in keys), Key("example", ids)]
    return tabulate(rows.layout.table.name, keys, tiled(_models(rows)), rows.scores.reshape(1, -1))


def _read(layout: Layout, options: Options, label: FileLabel, is_shared: bool) -> Sheet:
    table = layout.table
    layout.scores = _without_totals(layout, options)
    has_ids = bool(layout.example or options.models_in_rows)
    columns = layout.model + layout.task + layout.stratum + layout.group + layout.example
    # With no ids, a "Total" would stand in some other column.
    watched = [] if has_ids else layout.counter + layout.left_out[:1]
    rows = _Rows(layout, options, columns + watched)
    rows.drop_totals(columns + watched)
    rows.drop_blanks(columns)
    names, notes = layout.named(layout.scores), []
    if len(names) > 1 and not options.score:
        # A column that is blank in every row is neither a model nor an example.
        is_used = np.array([not np.isnan(np.fmax.reduce(column)) for column in rows.scores])
        if is_used.any() and not is_used.all():
            notes.append(f"Empty columns were left out: {listing(np.array(names)[~is_used])}.")
            names, rows.scores = np.array(names)[is_used].tolist(), rows.scores[is_used]
    keys = _keys(rows, options, label.stem)
    if not has_ids:
        if options.by_position:
            notes.append("Examples were paired by position.")
        elif any(len(rows.labels[j].values) < rows.scores.shape[1] for j in layout.counter):
            choices = [
                (options.say("example", layout.names[0]), "they are tries at one example"),
                (options.say("by_position"), "every row is an example of its own"),
            ]
            raise menu(f"the row labels of {table.name} repeat", choices)
        within = [rows.labels[j] for j in columns]
        keys.append(Key("position", _positions(rows, within)))
    has_one_score = len(layout.scores) == 1 and (is_shared or is_metric(names[0]))
    if options.models_in_rows:
        sheet = _by_rows_of_models(rows, keys, names)
    else:
        own = label.folder if options.runs == "tasks" else label.short
        models = _models(rows) if layout.model else [own] if has_one_score else names
        sheet = tabulate(table.name, keys, models, rows.scores)
    if sheet.tries > 1 and layout.others:
        _require_plain_repeats(rows, columns, sheet.tries, options)
    if not options.models_in_rows and (layout.model or has_one_score):
        sheet.metrics = {"": names[0]}
    elif layout.left_out and not options.score:
        notes.append(f"Columns not read as scores: {listing(layout.named(layout.left_out))}.")
    if rows.has_percentages:
        notes.append("Percentages were read as fractions: 50% is 0.5.")
    sheet.notes = notes
    return sheet


def read_tables(
    layouts: Sequence[Layout], labels: Sequence[FileLabel], options: Options
) -> list[Sheet]:
    """A sheet for each table. A file that holds one unnamed model gives it the file's label."""
    headers = [layout.names[layout.scores[0]].casefold() for layout in layouts]
    counts = Counter(headers)
    unnamed = [
        label
        for layout, label, header in zip(layouts, labels, headers, strict=True)
        if len(layout.scores) == 1 and not layout.model and counts[header] > 1
    ]
    stems, folders = {label.stem for label in unnamed}, {label.folder for label in unnamed}
    if options.runs is None and 1 < len(stems) < len(unnamed) and len(folders) > 1:
        choices = [
            (options.say("runs", "tasks"), "each folder is a model, and each file a task"),
            (options.say("runs", "separate"), "each file is a model, on the same examples"),
        ]
        raise menu(f"the folders {listing(sorted(folders))} hold files of the same names", choices)
    return [
        _read(layout, options, label, counts[header] > 1)
        for layout, label, header in zip(layouts, labels, headers, strict=True)
    ]
