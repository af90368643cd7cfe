"""The surrogate's risks by visiting every redraw."""

from fractions import Fraction

from fastgen import _core
from fastgen._util.arguments import instance, shown, whole
from fastgen._util.parallel import run_kernel
from fastgen.hypercube._results import Risks
from fastgen.hypercube._sample import Sample
from fastgen.hypercube._words import check_k

_SECONDS_PER_BLOCK_AND_POINT = 2e-7


def enumerate_risks(
    S: Sample,
    k: int,
    *,
    max_redraws: float = 2**38,
    workers: int | None = None,
    progress: bool | None = None,
) -> Risks[Fraction]:
    """The risks of Q(S), by counting the learner's errors on all 2^(nk) redraws.

    This is the check on `risks`, and shares no formula with it. It refuses more than `max_redraws`
    redraws, and more than 2^56 whatever the limit.

    Examples
    --------
    >>> S = Sample.from_bits([[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0]])
    >>> enumerate_risks(S, 2).antipodal
    Fraction(45, 128)
    """
    d, n, k = instance("S", S, Sample).d, S.n, check_k(k, S.d)
    limit = whole("max_redraws", max_redraws, 1)
    countable = n * k <= _core.LARGEST_REDRAWN_BITS
    if not countable or 1 << n * k > limit:
        remedy = f"over max_redraws={shown(limit)}" if countable else "more than can be visited"
        raise ValueError(
            f"n={n} and k={k} have 2**{n * k} redraws, {remedy}; "
            "hypercube.risks(S, k, exact=True) gives the same values by the closed form"
        )
    words = S.words.copy() if k else S.words  # Every chunk must see the same points.
    totals = []

    def count(start: int, stop: int) -> None:
        totals.append(_core.count_errors(words, d, k, start, stop))

    blocks = _core.enumeration_blocks(n, k)
    seconds = blocks * n * _SECONDS_PER_BLOCK_AND_POINT
    run_kernel(count, blocks, seconds, workers, progress=progress, unit="block")
    errors = map(sum, zip(*totals, strict=True))
    return Risks(
        *(Fraction(e, tests << n * k) for e, tests in zip(errors, (n, n, 4**d), strict=True))
    )
