"""The interpolating learner of equation (12), and its surrogate."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastgen import _core
from fastgen._core import SuffixCounts
from fastgen._util.arguments import instance
from fastgen._util.streams import RngLike, draw_seed
from fastgen.hypercube._fractions import MAX_BITS
from fastgen.hypercube._sample import Sample, words_at
from fastgen.hypercube._sample_values import risks
from fastgen.hypercube._suffix_counts import count_suffixes
from fastgen.hypercube._words import check_k, prefix_mask


class _Classifier:
    """What depends only on a snapshot of the training sample and on k."""

    def __init__(self, S: Sample, k: int) -> None:
        d = instance("S", S, Sample).d
        self._k = check_k(k, d)
        self._sample = Sample.from_words(S.words.copy(), d)

    @property
    def sample(self) -> Sample:
        """The training sample, as it was when this classifier was made."""
        return self._sample

    @cached_property
    def _counts(self) -> SuffixCounts:
        return count_suffixes(self._sample.words, self._sample.d, self._k)

    def _errors(self, T: Sample, log: bool, workers: int | None) -> NDArray[np.float64]:
        words = words_at(self._sample.d, "T", T)
        return self._counts.error_chances(words, log, workers)

    def empirical_risk(self, T: Sample, *, log: bool = False, workers: int | None = None) -> float:
        """The mean error on the points of `T`, labelled by f*; with `log`, its logarithm."""
        errors = self._errors(T, log, workers)
        if not log:
            return float(errors.sum()) / len(errors)
        from scipy.special import logsumexp

        return float(logsumexp(errors) - np.log(len(errors)))

    def risk(
        self,
        exact: bool = False,
        *,
        log: bool = False,
        max_bits: int = MAX_BITS,
        workers: int | None = None,
    ) -> Any:
        """The mean error on the whole cube, L_D. The options are those of `risks`."""
        found = risks(self._sample, self._k, exact, log=log, max_bits=max_bits, workers=workers)
        return found.population

    def __getstate__(self) -> dict[str, Any]:
        return {"_sample": self._sample, "_k": self._k}


class Interpolator(_Classifier):
    """The learner of equation (12): f*, except at an antipode of S that is not itself in S.

    Examples
    --------
    >>> S = Sample.draw(d=32, n=100, rng=0)
    >>> h = Interpolator(S)
    >>> h.empirical_risk(S), h.empirical_risk(S.antipodes())
    (0.0, 1.0)
    """

    def __init__(self, S: Sample) -> None:
        super().__init__(S, 0)

    def predict(self, T: Sample, *, workers: int | None = None) -> NDArray[np.uint8]:
        """The label, 0 or 1, that it gives each point of `T`."""
        wrong = self._errors(T, False, workers) > 0
        return T.labels(workers=workers) ^ wrong

    def __repr__(self) -> str:
        return f"Interpolator({self._sample})"


class Surrogate(_Classifier):
    """The Gibbs classifier Q(S) of section 5.3.

    It redraws the first k coordinates of every training point, then runs the interpolating learner.

    Examples
    --------
    >>> S = Sample.draw(d=32, n=100, rng=0)
    >>> Surrogate(S, k=3).empirical_risk(S.antipodes())
    0.125
    """

    @property
    def k(self) -> int:
        """How many coordinates are redrawn."""
        return self._k

    def error_probability(
        self, T: Sample, *, log: bool = False, workers: int | None = None
    ) -> NDArray[np.float64]:
        """The chance that it errs at each point of `T`; with `log`, its logarithm."""
        return self._errors(T, log, workers)

    def draw(self, rng: RngLike = None, *, workers: int | None = None) -> Interpolator:
        """One classifier from Q: the interpolator of a redrawn sample."""
        S = self._sample
        words = _core.draw(S.d, S.n, draw_seed(rng), "redraw", workers)
        words ^= S.words
        words &= prefix_mask(S.d, self._k)
        words ^= S.words
        return Interpolator(Sample._of(words, S.d))

    def __repr__(self) -> str:
        return f"Surrogate({self._sample}, k={self._k})"
