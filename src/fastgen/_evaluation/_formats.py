"""Writes a table as Markdown, LaTeX or CSV. Whatever the cells hold stays text."""

import csv
import io
import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Any, NamedTuple

from fastgen._util.display import TEX, plain

# After a row's end LaTeX reads [ and * as options, and it joins -- and quotes into other signs.
_TEX_IN_TABLES = TEX | {
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    '"': r"\texttt{\char34}",
    "–": "--",
    "−": "$-$",
}
# Markup, an underscore that could start emphasis, and what turns an address into a link.
_MARKDOWN = re.compile(
    r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+]|^\d+[.)] ", re.IGNORECASE
)
# GitHub makes mentions, links to issues and emoji out of these, even after a backslash.
_GITHUB = re.compile(r"@(?=[^\W\d]|\d\w)|#|:(?=[\w+-]+:)")
# A float holds no more rows than this on one page, nor a line more letters of a name.
_LATEX_ROWS, _LATEX_NAME = 42, 26
_MOST_DECIMALS, _MOST_DIGITS = 9, 12


class Page(NamedTuple):
    """A title, a table of text and sentences below it. With no rows it is one paragraph.

    `align` has "l" or "r" for each column.
    """

    title: str
    header: Sequence[str]
    align: str
    rows: Sequence[Sequence[str]]
    notes: Sequence[str]


class Numbers:
    """Writes means and bounds to one decimal place, on which `width` spans 30 to 300 steps."""

    def __init__(self, width: float, percent: bool, digits: int | None) -> None:
        self._shift, self._unit = (2, "%") if percent else (0, "")
        scale = Decimal(repr(float(width) / 3)).adjusted() + self._shift
        self._step = Decimal((0, (1,), scale - 1 if digits is None else -digits))
        self._is_automatic = digits is None
        # Enough digits for any float at any decimal place, whatever the caller's own context.
        self._context = Context(prec=1000)

    def _write(self, value: float, rounding: str) -> str:
        number = Decimal(repr(float(value))).scaleb(self._shift, self._context)
        number = self._context.plus(number.quantize(self._step, rounding, self._context))
        is_plain = -_MOST_DECIMALS <= self._step.adjusted() <= _MOST_DIGITS
        if is_plain or not self._is_automatic:
            return f"{number:f}{self._unit}"
        return f"{number:e}{self._unit}" if number else f"0{self._unit}"

    def nearest(self, value: float) -> str:
        """A mean."""
        return self._write(value, ROUND_HALF_EVEN)

    def outward(self, low: float, high: float) -> tuple[str, str]:
        """An interval's ends, rounded so that they can be quoted."""
        return self._write(low, ROUND_FLOOR), self._write(high, ROUND_CEILING)


def _markdown_text(value: str) -> str:
    text = plain(value).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = _MARKDOWN.sub(lambda found: re.sub(r"[^\d ]", r"\\\g<0>", found[0]), text)
    return _GITHUB.sub(r"<span>\g<0></span>", text)


def markdown(page: Page) -> str:
    """GitHub's Markdown."""
    title, notes = f"**{_markdown_text(page.title)}**", " ".join(map(_markdown_text, page.notes))
    if not page.rows:
        return f"{title} {notes}\n"
    sides = page.align
    cells = [
        [
            _markdown_text(cell) if side == "l" else cell
            for cell, side in zip(row, sides, strict=True)
        ]
        for row in (page.header, *page.rows)
    ]
    cells.insert(1, [":---" if side == "l" else "---:" for side in sides])
    table = "\n".join(f"| {' | '.join(row)} |" for row in cells)
    return f"{title}\n\n{table}\n\n{notes}\n"


def _latex_text(value: str, breakable: bool = False) -> str:
    letters = [_TEX_IN_TABLES.get(letter, letter) for letter in plain(value)]
    if breakable:
        return r"\allowbreak{}".join(
            "".join(letters[i : i + 4]).replace("-", "-{}") for i in range(0, len(letters), 4)
        )
    text = "".join(letters)
    return re.sub(r"-(?=-)", "-{}", text) if "--" in value else text


def latex(page: Page) -> str:
    """Floats that need no package, with as many rows in each as fit on a page."""
    title, notes = _latex_text(page.title), " ".join(map(_latex_text, page.notes))
    if not page.rows:
        return f"\\textbf{{{title}}} {notes}\n"
    is_long = [max(map(len, column)) > _LATEX_NAME for column in zip(*page.rows, strict=True)]
    width = f"p{{{0.33 / max(sum(is_long), 1):.2f}\\linewidth}}"
    columns = "".join(
        width if long else side for long, side in zip(is_long, page.align, strict=True)
    )

    def line(row: Sequence[str]) -> str:
        cells = (
            rf"\raggedright {_latex_text(cell, True)}" if long else _latex_text(cell)
            for cell, long in zip(row, is_long, strict=True)
        )
        return " & ".join(cells) + (r" \tabularnewline" if is_long[-1] else r" \\")

    parts: list[list[str]] = [[]]
    height = 0
    for row in page.rows:
        lines = 1 + max(map(len, row)) // _LATEX_NAME * any(is_long)
        if parts[-1] and height + lines > _LATEX_ROWS:
            parts, height = [*parts, []], 0
        parts[-1].append(line(row))
        height += lines
    floats = [
        [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"\caption{{{title}{' (continued)' if k else '. ' + notes}}}\smallskip",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\hline", line(page.header), r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
        for k, rows in enumerate(parts)
    ]
    return "\n\n".join(map("\n".join, floats)) + "\n"


def _spreadsheet_cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = plain(value)
    # A spreadsheet runs a cell that starts with one of these as a formula.
    return "'" + text if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text


def comma_separated(columns: dict[str, list[Any]]) -> str:
    """CSV with every text quoted, so that no choice of separator can split a name."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(_spreadsheet_cell, row) for row in zip(*columns.values(), strict=True))
    return buffer.getvalue()
