"""How results print, in a terminal and in a notebook."""

import textwrap
from collections.abc import Sequence
from decimal import (
    MAX_EMAX,
    MIN_EMIN,
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
)
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

_LONGEST_BITS = 200
_LINE_WIDTH = 100
# For `str.translate`: keeps text from being read as TeX.
TEX = {c: "\\" + c for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


class Section(NamedTuple):
    """One titled block of a printed result. `header` may be empty."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    # Whether a terminal gets the note as a paragraph, rather than as one line.
    wrap: bool = False


def rounded(number: Decimal, rounding: str, digits: int = 6) -> str:
    """`number` in the style of a float's "g" format, at any exponent."""
    short = number.normalize(Context(digits, rounding, MIN_EMIN, MAX_EMAX))
    in_float_range = not short.is_finite() or abs(short.adjusted()) < 300
    return f"{float(short):.{digits}g}" if in_float_range else f"{short:e}"


def plain(value: object, rounding: str = ROUND_HALF_EVEN, digits: int = 6) -> str:
    """`value` on one line. Control characters are spelled out, so that text stays text."""
    if isinstance(value, float | np.floating):
        # From the shortest decimal that names this float, so that 0.1 rounds up to 0.1.
        return rounded(Decimal(repr(float(value))), rounding, digits)
    if isinstance(value, Rational):
        top, bottom = int(value.numerator), int(value.denominator)
        # Nobody reads hundreds of digits, and `str` refuses thousands.
        if max(abs(top), bottom).bit_length() > _LONGEST_BITS:
            ratio = Context(digits, rounding, MIN_EMIN, MAX_EMAX).divide(top, bottom)
            return f"about {rounded(ratio, rounding, digits)}"
    if isinstance(value, np.ndarray):
        formatter: Any = {"all": lambda cell: plain(cell, rounding, digits)}
        return " ".join(np.array2string(value, threshold=6, formatter=formatter).split())
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def outward(low: object, high: object, digits: int = 6) -> tuple[str, str]:
    """The ends of an interval, rounded so that what is printed can be quoted."""
    return plain(low, ROUND_FLOOR, digits), plain(high, ROUND_CEILING, digits)


def counted(count: int, thing: str) -> str:
    """A count with its noun, such as "2,000 examples"."""
    return f"{count:,} {thing}{'s' * (count != 1)}"


def confidence(delta: float) -> str:
    """1 − `delta` as a percentage that is never rounded up, such as "95%"."""
    if delta < 1e-8:
        return f"100% − {rounded(100 * Decimal(repr(float(delta))), ROUND_CEILING, 3)}%"
    return f"{rounded(100 - 100 * Decimal(repr(float(delta))), ROUND_FLOOR, 10)}%"


def assumptions(delta: float, *assumed: str) -> str:
    """The footer of a rigorous result: its confidence, and all that it takes for granted."""
    listed = "; ".join(filter(None, assumed))
    return f"Rigorous at {confidence(delta)} confidence, assuming: {listed}."


def as_text(section: Section) -> str:
    rows = [[plain(cell) for cell in row] for row in (section.header, *section.rows) if row]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    note = plain(section.note)
    if section.wrap:
        note = textwrap.fill(note, _LINE_WIDTH, break_long_words=False, break_on_hyphens=False)
    return "\n".join(filter(None, [plain(section.title), *lines, note]))


def as_html(section: Section) -> str:
    from html import escape

    def text(value: object) -> str:
        # MathJax pairs dollar signs only within one run of text.
        return escape(plain(value)).replace("$", "<span>$</span>")

    def line(tag: str, cells: Sequence[object]) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{text(c)}</{tag}>' for c in cells)
        return f"<tr>{inner}</tr>" if cells else ""

    head, body = line("th", section.header), "".join(line("td", row) for row in section.rows)
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>" if head or body else ""
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        f"<p><b>{text(section.title)}</b></p>"
        f"{table}<p>{text(section.note)}</p></div>"
    )


class Result:
    """Base of results: declare a `@dataclass(frozen=True, repr=False)` and give `_tables`.

    Array fields become read-only, after unpickling too.
    """

    def _tables(self) -> Sequence[Section]:
        raise NotImplementedError

    def __post_init__(self) -> None:
        for value in self.__dict__.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        Result.__post_init__(self)

    def __repr__(self) -> str:
        return "\n\n".join(map(as_text, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(map(as_html, self._tables()))
