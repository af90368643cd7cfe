"""The exports that certificates, leaderboards, gates and races share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastgen._evaluation._formats import Numbers, Page, comma_separated, latex, markdown
from fastgen._evaluation._setting import Setting
from fastgen._util.arguments import flag, whole
from fastgen._util.arrays import Floats
from fastgen._util.display import Result, Section, as_html, as_text, plain

SHOWN = 60


class Style(NamedTuple):
    """The caller's choices for a table."""

    percent: bool
    digits: int | None
    top: int | None

    def numbers(self, width: float) -> Numbers:
        """How to write numbers whose intervals are about this wide."""
        return Numbers(width, self.percent, self.digits)


def read_style(percent: bool, digits: int | None, top: int | None, limits: Any) -> Style:
    """Check these arguments, for values within `limits` if those are known."""
    if flag("percent", percent) and limits is not None and max(map(abs, limits)) > 1:
        raise ValueError(
            f"percent=True multiplies by 100, but the range is already {limits}; leave it out"
        )
    digits = None if digits is None else whole("digits", digits, 0, 330)
    return Style(bool(percent), digits, None if top is None else whole("top", top, 1))


def left_out(shown: int, m: int) -> list[str]:
    """A sentence on the models that a table does not show, if there are any."""
    hidden = f"{m - shown:,} of the {m:,} models {'is' if m - shown == 1 else 'are'} not shown"
    return [f"{hidden}; top=None shows all."] if shown < m else []


def ranked_rows(
    order: NDArray[np.intp],
    name: Callable[[int], str],
    ends: tuple[Floats, Floats, Floats],
    widths: Floats,
    style: Style,
) -> list[list[str]]:
    """Place, name, mean, low and high of the first models in `order`. Ties are marked with "="."""
    mean, low, high = ends
    shown = order[: style.top]
    width = np.median(widths[shown]) or (high - low).max()
    # A range far wider than the data must not round the means to nothing.
    if largest := np.abs(mean[shown]).max():
        width = min(width, max(3 * largest, 1))
    numbers = style.numbers(width)
    # One more model tells whether the last one shown is tied.
    means = mean[order[: len(shown) + 1]]
    is_new = np.r_[True, ~np.isclose(means[1:], means[:-1], 1e-14, 0), True]
    rows, place = [], 0
    for k, j in enumerate(shown.tolist()):
        place = k + 1 if is_new[k] else place
        tie = "" if is_new[k] and is_new[k + 1] else "="
        ends_text = numbers.outward(low[j], high[j])
        rows.append([f"{place}{tie}", name(j), numbers.nearest(mean[j]), *ends_text])
    return rows


class Exportable(Result):
    """A result that can be pasted. A subclass gives `_page`, `_columns`, `_facts` and `_limits`."""

    # A pickle holds the setting as a dict, so that it names no private class.
    def __getstate__(self) -> dict[str, Any]:
        setting = vars(self).get("setting")
        return vars(self) | ({"setting": setting._asdict()} if setting else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        setting = state.get("setting")
        super().__setstate__(state | ({"setting": Setting(**setting)} if setting else {}))

    def _page(self, style: Style) -> Page:
        raise NotImplementedError

    def _columns(self) -> dict[str, list[Any]]:
        """Plain Python values for every model, best first, starting with "name"."""
        raise NotImplementedError

    def _facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def _limits(self) -> tuple[float, float] | None:
        raise NotImplementedError

    def _styled(self, percent: bool, digits: int | None, top: int | None) -> Page:
        return self._page(read_style(percent, digits, top, self._limits()))

    def to_text(
        self, *, percent: bool = False, digits: int | None = None, top: int | None = SHOWN
    ) -> str:
        """What `print` shows, with options that the other formats share.

        Parameters
        ----------
        percent : bool
            Write fractions as percentages.
        digits : int, optional
            Decimal places. By default, enough to show two or three digits of an interval's width.
        top : int or None
            The most models to show, or None for all. The table says how many it leaves out.

        Returns
        -------
        str
            Bounds are rounded outward.
        """
        title, header, align, rows, notes = self._styled(percent, digits, top)
        if not rows:
            return plain(" ".join([title, *notes]))
        columns = [
            [cell.rjust(max(map(len, column))) for cell in column] if side == "r" else column
            for column, side in zip(zip(header, *rows, strict=True), align, strict=True)
        ]
        header, *rows = zip(*columns, strict=True)
        return "\n".join([as_text(Section(title, header, rows)), *map(plain, notes)])

    def to_markdown(
        self, *, percent: bool = False, digits: int | None = None, top: int | None = SHOWN
    ) -> str:
        """`to_text` as Markdown."""
        return markdown(self._styled(percent, digits, top))

    def to_latex(
        self, *, percent: bool = False, digits: int | None = None, top: int | None = SHOWN
    ) -> str:
        """`to_text` as LaTeX that needs no package."""
        return latex(self._styled(percent, digits, top))

    def to_html(
        self, *, percent: bool = False, digits: int | None = None, top: int | None = SHOWN
    ) -> str:
        """`to_text` as a fragment of HTML."""
        title, header, _, rows, notes = self._styled(percent, digits, top)
        return (
            f'<div class="fastgen">{as_html(Section(title, header, rows, " ".join(notes)))}</div>'
        )

    def to_csv(self) -> str:
        """Every model, best first and unrounded. Names cannot run as formulas in a spreadsheet."""
        return comma_separated(self._columns())

    def to_dict(self) -> dict[str, Any]:
        """Everything as values that `json.dumps` takes, with the "models" best first."""
        columns = self._columns()
        rows = zip(*columns.values(), strict=True)
        return self._facts() | {"models": [dict(zip(columns, row, strict=True)) for row in rows]}

    def to_frame(self) -> Any:
        """A pandas DataFrame with one row for each model, best first, indexed by name."""
        import pandas

        return pandas.DataFrame(self._columns()).set_index("name").rename_axis("model")

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()
