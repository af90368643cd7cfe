"""The result of `certify`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastgen._util.display import Result, Table, outward

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PRINTED_MODELS = 60
_METHODS = {
    "binomial": "exact binomial union",
    "bounded": "bounded-mean union",
    "mixed": "union of exact binomial and bounded-mean intervals",
    "hoeffding": "Hoeffding union",
    "rademacher": "Rademacher bound",
}
_SIDES = {"both": "intervals", "upper": "upper bounds", "lower": "lower bounds"}


@dataclass(frozen=True, repr=False, eq=False)
class Certificate(Result):
    """Rigorous intervals that, with probability 1 − `delta`, all contain their model's true risk.

    Attributes
    ----------
    mean, low, high : ndarray
        One value for each model, in the order of the table's columns.
    names : tuple of str, or None
        The models' names, if the table had any.
    method : {"binomial", "bounded", "mixed", "hoeffding", "rademacher"}
        What gave the intervals. "mixed" is "binomial" on some columns and "bounded" on the rest.
    n : int
        The number of examples.
    """

    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    names: tuple[str, ...] | None
    method: str
    delta: float
    side: str
    n: int

    @property
    def ranking(self) -> NDArray[np.intp]:
        """The models' positions, from the least mean loss to the greatest."""
        return np.argsort(self.mean, kind="stable")

    @property
    def could_be_best(self) -> NDArray[np.bool_]:
        """For each model, whether no other's interval lies wholly below its own."""
        return self.low <= float(self.high.min())

    def name(self, position: int) -> str:
        """The name of the model in this column, or else the column's number."""
        return str(position) if self.names is None else self.names[position]

    def to_frame(self) -> Any:
        """A pandas DataFrame of mean, low and high, with one row for each column of the table."""
        import pandas

        frame = pandas.DataFrame(
            {"mean": self.mean, "low": self.low, "high": self.high}, self.names
        )
        return frame.rename_axis("model")

    def plot(self, ax: "Axes | None" = None, *, top: int = 40) -> "Axes":
        """Draw the `top` best models and their intervals; see `fastgen.plot.certificate`."""
        from fastgen.plot import certificate

        return certificate(self, ax=ax, top=top)

    def _tables(self) -> list[Table]:
        m, shown = len(self.mean), self.ranking[:_PRINTED_MODELS]
        # Models that tie share a rank.
        ranks = np.searchsorted(self.mean[shown], self.mean[shown]) + 1
        rows = [
            (rank, self.name(j), self.mean[j], *outward(self.low[j], self.high[j]))
            for rank, j in zip(ranks, shown, strict=True)
        ]
        note = (
            f"These {_SIDES[self.side]} are rigorous, and hold together at delta = {self.delta:g}"
            f" ({_METHODS[self.method]})."
        )
        if m > len(shown):
            note = f"The best {len(shown)} are shown; to_frame() has all. {note}"
        title = f"Risks of {m:,} model{'s' * (m > 1)} on {self.n:,} example{'s' * (self.n > 1)}"
        return [Table(title, ("rank", "model", "mean", "low", "high"), rows, note)]
