"""The main job: one sample's exact values, beside what the paper proves."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from decimal import (
    MAX_EMAX,
    MIN_EMIN,
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_EVEN,
    Context,
    Decimal,
)
from functools import partial
from typing import Any, Literal

from fastgen._util.arguments import instance
from fastgen._util.display import Result, Section, plain, rounded
from fastgen.hypercube import bounds
from fastgen.hypercube._antipodal_pair import antipodal_pair_probability
from fastgen.hypercube._expected_risks import expected_risks
from fastgen.hypercube._occupancy import Occupancy
from fastgen.hypercube._results import PairCounts, Risks
from fastgen.hypercube._sample import Sample

_RISKS = {"train": "L_S(Q)", "antipodal": "L_antipodes(Q)", "population": "L_D(Q)"}
# Floats below this have lost digits, and are printed from their logarithms.
_TINY = 1e-300


@dataclass(frozen=True)
class Line:
    """A quantity, its exact value if one is known, and a bound on that same quantity.

    The logarithms keep what underflows. A bound is vacuous if it does not cut into [0, 1].
    """

    quantity: str
    exact: float | None
    log_exact: float | None
    source: str | None = None
    side: Literal["upper", "lower"] | None = None
    bound: float | None = None
    log_bound: float | None = None

    @property
    def vacuous(self) -> bool:
        if self.bound is None:
            return False
        return self.bound >= 1 if self.side == "upper" else self.log_bound == -math.inf


def _digits(value: float | None, log: float | None, rounding: str) -> str:
    """Six digits. A bound rounds away from what it bounds, so that it can be quoted."""
    if value is None or log is None:
        return ""
    if 0 <= value < _TINY and log > -math.inf:
        return rounded(Decimal(log).exp(Context(30, None, MIN_EMIN, MAX_EMAX)), rounding)
    return plain(value, rounding)


def _row(line: Line) -> list[str]:
    sign, rounding = ("<=", ROUND_CEILING) if line.side == "upper" else (">=", ROUND_FLOOR)
    bound = _digits(line.bound, line.log_bound, rounding)
    return [
        line.quantity,
        _digits(line.exact, line.log_exact, ROUND_HALF_EVEN),
        bound and f"{sign} {bound}",
        f"{line.source}, {line.side}{', vacuous' * line.vacuous}" if line.source else "",
    ]


@dataclass(frozen=True, repr=False)
class Report(Result):
    """What `analyze` found.

    Attributes
    ----------
    pair_counts, risks, sup_deviation
        This sample's exact values at k.
    sample : tuple of Line
        Those values, beside the bounds that hold for every sample.
    means : tuple of Line
        Means over uniform samples of this size, beside the bounds on means. They say nothing about
        any one sample.
    """

    d: int
    n: int
    k: int
    pair_counts: PairCounts
    risks: Risks[float]
    sup_deviation: float
    sample: tuple[Line, ...]
    means: tuple[Line, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `json.dumps` takes. The logarithm of zero is None."""

        def as_data(line: Line) -> dict[str, Any]:
            fields = {key: None if v == -math.inf else v for key, v in asdict(line).items()}
            return fields | {"vacuous": line.vacuous}

        lines = {"sample": list(map(as_data, self.sample)), "means": list(map(as_data, self.means))}
        return asdict(self) | lines

    def _tables(self) -> list[Section]:
        header = ("quantity", "exact", "bound", "source")
        equal, antipodal = self.pair_counts
        return [
            Section(
                f"This sample: d={self.d}, n={self.n:,}, k={self.k}",
                header,
                list(map(_row, self.sample)),
                f"Ordered pairs of suffixes: {equal:,} equal, {antipodal:,} antipodal.",
            ),
            Section(
                "Means over uniform samples of this size",
                header,
                list(map(_row, self.means)),
                "h is the interpolator, Q its surrogate. Numbers follow arXiv 1912.04265v1.",
            ),
        ]


def _both(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, Any]:
    return function(*arguments, **options), function(*arguments, log=True, **options)


def _risk_lines(
    prefix: str, source: str, blind: bool, exact: Sequence[Any], bound: Sequence[Any]
) -> list[Line]:
    return [
        Line(
            prefix + label,
            getattr(exact[0], name),
            getattr(exact[1], name),
            source + " corrected" * (blind and name == "train"),
            "upper",
            getattr(bound[0], name),
            getattr(bound[1], name),
        )
        for name, label in _RISKS.items()
    ]


def _sample_lines(table: Occupancy, at_zero: Occupancy) -> list[Line]:
    d, n, k = table.d, table.n, table.k
    limits = _both(bounds.risks_from_counts, d, n, k, *table.pair_counts())
    risk, log_risk = (risks.population for risks in _both(at_zero.risks))
    return [
        Line(
            "L_D(h)", risk, log_risk, "Lemma 5.3", "upper", *_both(bounds.interpolator_risk, d, n)
        ),
        Line("sup |L_D - L_S| over h", *_both(at_zero.sup_deviation)),
        *_risk_lines("", "Lemma 5.5 (17)", k == 2 * d, _both(table.risks), limits),
        Line("sup |L_D - L_S| over Q", *_both(table.sup_deviation)),
    ]


def _mean_lines(d: int, n: int, k: int) -> list[Line]:
    means = _both(expected_risks, d, n, k)
    pair = Line(
        "P(an antipodal pair)",
        *_both(antipodal_pair_probability, d, n),
        "Lemma A.1",
        "upper",
        *_both(bounds.antipodal_pair, d, n),
    )
    gap = partial(Line, "E[L_D(h) - L_S(h)]", means[0].population, means[1].population)
    of_h = partial(Line, "E sup |L_D - L_S| over h", None, None)
    of_q = partial(Line, "E sup |L_D - L_S| over Q", None, None)
    return [
        pair,
        of_h("Theorem 5.4", "lower", *_both(bounds.deviation_lower, d, n)),
        of_h("Theorem 5.4 sharp", "lower", *_both(bounds.deviation_lower, d, n, sharp=True)),
        *_risk_lines(
            "E ", "Lemma 5.5 (18)", k == 2 * d, means, _both(bounds.expected_risks, d, n, k)
        ),
        of_q("Lemma 5.6", "upper", *_both(bounds.deviation_upper, d, n, k)),
        of_q("Lemma 5.6 sharp", "upper", *_both(bounds.deviation_upper, d, n, k, sharp=True)),
        gap("Theorem 5.7", "upper", *_both(bounds.generalization, d, n, k)),
        gap("Theorem 5.7 sharp", "upper", *_both(bounds.generalization, d, n, k, sharp=True)),
    ]


def analyze(S: Sample, k: int, *, workers: int | None = None) -> Report:
    """This sample's exact values beside Lemma 5.5 (17), and exact means beside the bounds on means.

    Examples
    --------
    >>> report = analyze(Sample.draw(d=32, n=1000, rng=0), k=20)
    >>> [line.source for line in report.means if line.vacuous]
    []
    """
    table = instance("S", S, Sample).occupancy(k, workers=workers)
    at_zero = S.occupancy(0, workers=workers) if table.k else table
    d, n, k = table.d, table.n, table.k
    lines = tuple(_sample_lines(table, at_zero)), tuple(_mean_lines(d, n, k))
    return Report(d, n, k, table.pair_counts(), table.risks(), table.sup_deviation(), *lines)
