"""A confidence interval, or an array of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from fastgen._util.broadcasting import Reals
from fastgen._util.display import Result, Table, outward


@dataclass(frozen=True, repr=False)
class Interval(Result):
    """A rigorous interval: it misses the truth with probability at most `delta`.

    It unpacks as `low, high`. Where these are arrays, each interval has its own `delta` to spend;
    `fastgen.certify` gives intervals that hold together.
    """

    low: Reals
    high: Reals
    delta: Reals

    def __iter__(self) -> Iterator[Reals]:
        return iter((self.low, self.high))

    @property
    def radius(self) -> Reals:
        """Half the interval's length."""
        return (self.high - self.low) / 2

    def _tables(self) -> list[Table]:
        rows = zip(vars(self), (*outward(self.low, self.high), self.delta), strict=True)
        return [Table("Rigorous interval", (), list(rows))]
