"""What `decompose` returns, and how the trials' risks become it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from fastgen._estimate import Estimate, estimate_mean
from fastgen._util.display import Result, Section, outward
from fastgen.surrogates._kinds import Conditional, Surrogate
from fastgen.surrogates._problems import Population, Problem

Floats = NDArray[np.float64]

TERMS = {
    "risk_gap": "L_D(h) - L_D(Q)",
    "train_gap": "L_S(Q) - L_S(h)",
    "surrogate_gap": "L_D(Q) - L_S(Q)",
    "generalization": "L_D(h) - L_S(h)",
}
RISKS = {
    "risk": "L_D(h)",
    "train_risk": "L_S(h)",
    "surrogate_risk": "L_D(Q)",
    "surrogate_train_risk": "L_S(Q)",
}


@dataclass(frozen=True, repr=False, eq=False)
class Trials(Result):
    """Each quantity of a `Decomposition`, as an array with a value for each trial.

    ``risk_gap + train_gap + surrogate_gap == generalization`` holds exactly, in any order.
    """

    risk_gap: Floats
    train_gap: Floats
    surrogate_gap: Floats
    generalization: Floats
    risk: Floats
    train_risk: Floats
    surrogate_risk: Floats
    surrogate_train_risk: Floats

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trials) and all(
            np.array_equal(values, getattr(other, name)) for name, values in vars(self).items()
        )

    def _tables(self) -> list[Section]:
        return [Section(f"{len(self.risk):,} trials", (), list(vars(self).items()))]


@dataclass(frozen=True, repr=False)
class Decomposition(Result):
    """Lemma 3.1 for one surrogate Q of a learned predictor h.

    Attributes
    ----------
    risk_gap, train_gap, surrogate_gap : Estimate
        The means of L_D(h) − L_D(Q), L_S(Q) − L_S(h) and L_D(Q) − L_S(Q).
    generalization : Estimate
        The mean of their sum, L_D(h) − L_S(h), with an interval from each trial's sum.
    risk, train_risk, surrogate_risk, surrogate_train_risk : Estimate
        The means of L_D(h), L_S(h), L_D(Q) and L_S(Q).
    per_trial : Trials
        The same eight quantities in each trial.
    name : str
        The surrogate's name.
    n, trials, redraws : int
    coverage : float or None
        The expected share of a `Population`'s rows that a sample holds.
    notes : tuple of str
        What to know about this surrogate before quoting the result.
    """

    risk_gap: Estimate
    train_gap: Estimate
    surrogate_gap: Estimate
    generalization: Estimate
    risk: Estimate
    train_risk: Estimate
    surrogate_risk: Estimate
    surrogate_train_risk: Estimate
    per_trial: Trials
    name: str
    n: int
    trials: int
    redraws: int
    coverage: float | None
    notes: tuple[str, ...]

    def _setting(self) -> str:
        return f"n = {self.n:,}, trials = {self.trials:,}, redraws = {self.redraws:,}"

    def _shared_note(self) -> str:
        kind = "rigorous" if self.risk.rigorous else "approximate, as the loss has no stated range,"
        note = f"Each interval is {kind} at delta = {self.risk.delta:g}."
        if self.coverage is not None:
            note += f" A sample covers {100 * self.coverage:.3g}% of the population."
        return note

    def _tables(self) -> list[Section]:
        rows = [
            (name, formula, each.value, each.standard_error, *outward(each.low, each.high))
            for name, formula in (TERMS | RISKS).items()
            for each in [getattr(self, name)]
        ]
        header = ("", "", "mean", "standard error", "low", "high")
        note = " ".join([self._shared_note(), *self.notes])
        return [Section(f"Decomposition by {self.name}: {self._setting()}", header, rows, note)]


@dataclass(frozen=True, repr=False)
class Comparison(Result, Sequence[Decomposition]):
    """A sequence with a `Decomposition` for each surrogate, all from the same samples."""

    results: tuple[Decomposition, ...]

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> Decomposition: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Decomposition]: ...
    def __getitem__(self, index: int | slice) -> Decomposition | Sequence[Decomposition]:
        return self.results[index]

    def _tables(self) -> list[Section]:
        def cell(each: Estimate) -> str:
            return f"{each.value:.3g} [{', '.join(outward(each.low, each.high, 3))}]"

        first, terms = self.results[0], list(TERMS)[:3]
        rows = [(each.name, *(cell(getattr(each, term)) for term in terms)) for each in self]
        title = f"Generalization error {cell(first.generalization)}: {first._setting()}"
        notes = [f"{each.name}: {note}" for each in self for note in each.notes]
        return [
            Section(title, ("surrogate", *terms), rows, " ".join([first._shared_note(), *notes]))
        ]


def terms_of(risk: Any, train: Any, surrogate: Any, surrogate_train: Any) -> list[Any]:
    """The TERMS, from the RISKS."""
    return [risk - surrogate, surrogate_train - train, surrogate - surrogate_train, risk - train]


def _on_grid(risks: Floats) -> Floats:
    """Each trial's risks, less the largest one's last two bits: then no sum of terms rounds."""
    shift = 51 - np.frexp(np.abs(risks).max(axis=0))[1]
    rounded: Floats = np.ldexp(np.rint(np.ldexp(risks, shift)), -shift)
    return rounded


def summarise(
    problem: Problem,
    surrogate: Surrogate,
    learner_risks: Floats,
    surrogate_risks: Floats,
    n: int,
    redraws: int,
    delta: float,
) -> Decomposition:
    """The result of trials whose (L_D, L_S) are the two rows of each array of risks."""
    risks = np.concatenate([learner_risks, surrogate_risks])
    terms = terms_of(*_on_grid(risks))
    loss_range, term_range = problem._loss.range, None
    if loss_range is not None:
        width = loss_range[1] - loss_range[0]
        term_range = (-width, width)
    estimates: dict[str, Any] = {
        name: estimate_mean(values, term_range if name in TERMS else loss_range, delta)
        for name, values in zip(TERMS | RISKS, [*terms, *risks], strict=True)
    }
    notes = [surrogate._note] if surrogate._note else []
    if isinstance(surrogate, Conditional) and not (
        estimates["risk_gap"].low <= 0 <= estimates["risk_gap"].high
    ):
        notes.append(
            "The interval of risk_gap excludes 0, its mean under conditioning (Lemma 3.4): "
            "check that the sampler keeps the law of the sample."
        )
    return Decomposition(
        **estimates,
        per_trial=Trials(*terms, *(row.copy() for row in risks)),
        name=surrogate.name,
        n=n,
        trials=risks.shape[1],
        redraws=redraws,
        coverage=problem.coverage(n) if isinstance(problem, Population) else None,
        notes=tuple(notes),
    )
