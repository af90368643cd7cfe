"""Lemma 3.1 by simulation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from fastgen._util.arguments import failure_probability, require_memory, shown, whole
from fastgen._util.estimators import Learner, as_learner, is_thread_safe
from fastgen._util.parallel import Workers
from fastgen._util.streams import RngLike, draw_seed, generator
from fastgen._util.trials import run_trials
from fastgen.surrogates._kinds import Surrogate
from fastgen.surrogates._problems import Distribution, Population, Problem, Sample
from fastgen.surrogates._results import Comparison, Decomposition, summarise

# What a trial's pair of risks takes as Python objects, then in the result's arrays.
_BYTES_PER_PAIR = 256


@dataclass(frozen=True)
class _Trial:
    """Draws one sample, and gives (L_D, L_S) for the learner and then for each surrogate."""

    learner: Learner
    problem: Problem
    surrogates: list[Surrogate]
    n: int
    redraws: int
    seed: bytes

    def __call__(self, number: int, checkpoint: Callable[[], None]) -> list[float]:
        rng = generator(self.seed, "decompose", number)
        sample = self.problem._sample(self.n, rng)
        risks = [*sample.risks(self.learner(*sample.data(), rng))]
        # Each surrogate goes on from this point of the stream, as it would if it ran alone.
        state = rng.bit_generator.state if len(self.surrogates) > 1 else None
        for surrogate in self.surrogates:
            if state:
                rng.bit_generator.state = state
            try:
                risks += self._surrogate_risks(surrogate, sample, rng, checkpoint)
            except Exception as error:
                error.add_note(f"Raised for the surrogate {surrogate.name!r}.")
                raise
        return risks

    def _surrogate_risks(
        self,
        surrogate: Surrogate,
        sample: Sample,
        rng: np.random.Generator,
        checkpoint: Callable[[], None],
    ) -> tuple[float, float]:
        risk = train_risk = 0.0
        for done in range(1, self.redraws + 1):
            checkpoint()
            drawn = sample.risks(self.learner(*surrogate._redraw(sample, rng), rng))
            # A running mean, since equal risks then average to exactly themselves.
            risk += (drawn[0] - risk) / done
            train_risk += (drawn[1] - train_risk) / done
        return risk, train_risk


def _as_list(surrogate: Any) -> list[Surrogate]:
    surrogates = list(surrogate) if isinstance(surrogate, Iterable) else [surrogate]
    if not surrogates or not all(isinstance(each, Surrogate) for each in surrogates):
        raise TypeError(
            "surrogate must be a KeepCells, KeepRows, Conditional or Refit, or a list of them, "
            f"got {shown(surrogate)}"
        )
    return surrogates


@overload
def decompose(
    learner: Any,
    problem: Problem,
    surrogate: Surrogate,
    n: int,
    trials: int = ...,
    redraws: int = ...,
    *,
    delta: float = ...,
    rng: RngLike = ...,
    workers: Workers = ...,
    progress: bool | None = ...,
) -> Decomposition: ...
@overload
def decompose(
    learner: Any,
    problem: Problem,
    surrogate: Iterable[Surrogate],
    n: int,
    trials: int = ...,
    redraws: int = ...,
    *,
    delta: float = ...,
    rng: RngLike = ...,
    workers: Workers = ...,
    progress: bool | None = ...,
) -> Comparison: ...
def decompose(
    learner: Any,
    problem: Problem,
    surrogate: Surrogate | Iterable[Surrogate],
    n: int,
    trials: int = 100,
    redraws: int = 1,
    *,
    delta: float = 0.05,
    rng: RngLike = None,
    workers: Workers = None,
    progress: bool | None = None,
) -> Decomposition | Comparison:
    """Split a learner's generalization error into the three terms of Lemma 3.1.

    For the learned predictor h and a surrogate Q (Negrea, Dziugaite and Roy, arXiv 1912.04265v1)::

        L_D(h) − L_S(h) = [L_D(h) − L_D(Q)] + [L_S(Q) − L_S(h)] + [L_D(Q) − L_S(Q)]
        generalization  =     risk_gap      +     train_gap     +   surrogate_gap

    Parameters
    ----------
    learner : estimator or callable
        A scikit-learn estimator or pipeline, which is cloned for each fit and has every unset
        `random_state` seeded from the trial's stream. Or ``learner(X, y, rng)``, which returns a
        function of X or an object with `predict`.
    problem : Population or Distribution
    surrogate : KeepCells, KeepRows, Conditional or Refit, or a list of them
        The surrogates of a list share their samples and the learner's fit to each.
    n : int
        The size of a sample.
    trials : int
        The number of independent samples.
    redraws : int
        The fits that stand for Q in each trial. Any number gives unbiased means and valid
        intervals; more make each trial's own terms less noisy.
    delta : float
        The probability that an interval misses, for each interval on its own.
    rng : optional
        Anything that `numpy.random.default_rng` takes. A seed gives the same result on any workers.
    workers : int or concurrent.futures.Executor, optional
        A thread count, a process pool or Dask's ``client.get_executor()``. By default an
        estimator gets every core if its first trials show a gain, unless a trial calls a function
        of yours, which may not be thread-safe.
    progress : bool, optional
        Whether to show a bar. By default only long runs in a terminal or notebook do.

    Returns
    -------
    Decomposition, or a Comparison of them for a list of surrogates.

    Examples
    --------
    A learner that memorises its sample, and otherwise errs:

    >>> import numpy as np
    >>> from fastgen import decompose, surrogates
    >>> def memorise(X, y, rng):
    ...     return lambda queries: np.isin(queries, X)
    >>> problem = surrogates.Population(np.arange(1000), np.ones(1000, bool))
    >>> result = decompose(memorise, problem, surrogates.KeepRows(5), n=10, trials=200, rng=0)
    >>> [round(term.value, 1) for term in (result.train_gap, result.surrogate_gap)]
    [0.5, 0.5]
    """
    fit = as_learner(learner)
    if not isinstance(problem, Population | Distribution):
        raise TypeError(
            f"problem must be a Population or a Distribution, got {type(problem).__name__}"
        )
    surrogates = _as_list(surrogate)
    n, trials, redraws = whole("n", n, 1), whole("trials", trials, 1), whole("redraws", redraws, 1)
    delta = failure_probability(delta)
    for each in surrogates:
        each._check(problem, n)
    row_bytes, rows = (
        (problem._row_bytes(), len(problem)) if isinstance(problem, Population) else (8, 0)
    )
    require_memory(n * row_bytes, f"a sample of n={shown(n)}")
    require_memory(trials * (len(surrogates) + 1) * _BYTES_PER_PAIR, f"trials={shown(trials)}")

    risks = run_trials(
        _Trial(fit, problem, surrogates, n, redraws, draw_seed(rng)),
        trials,
        workers,
        progress,
        thread_safe=is_thread_safe(
            fit, problem._function, *(each._function for each in surrogates)
        ),
        data_bytes=rows * row_bytes,
    )
    pairs = np.array(risks).T.reshape(-1, 2, trials)
    results = tuple(
        summarise(problem, each, pairs[0], pair, n, redraws, delta)
        for each, pair in zip(surrogates, pairs[1:], strict=True)
    )
    return results[0] if isinstance(surrogate, Surrogate) else Comparison(results)
