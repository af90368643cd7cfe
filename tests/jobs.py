"""One call of each kind, on inputs of a given size, and a way to compare their results."""

import numpy as np
from cases import sample_of_kind

import fastgen
from fastgen import hypercube as hc
from fastgen import rademacher


def churn(S, k):
    tracker = hc.Tracker(S, k)
    tracker.replace(S[: S.n // 2], S.antipodes()[: S.n // 2])
    return tracker.copy().risks()


def jobs(n, workers=None):
    """{name: call}. Each call returns something that `np.testing.assert_equal` can compare."""
    S, wide, small = (
        hc.Sample.draw(32, n, 0),
        sample_of_kind("repeats", 50, n),
        hc.Sample.draw(9, n, 1),
    )
    rng = np.random.default_rng(0)
    errors, scores = rng.random((64, n)) < 0.3, rng.integers(8, size=(n, 8)) / 8
    spread = {"workers": workers}
    return {
        "draw": lambda: hc.Sample.draw(40, n, 0, **spread).words,
        "from_bits": lambda: hc.Sample.from_bits(errors.T, **spread).words,
        "labels": lambda: wide.labels(**spread),
        "has_antipode": lambda: [each.has_antipode(**spread) for each in (S, wide, small)],
        "pair_counts": lambda: [tuple(S.pair_counts(k, **spread)) for k in (0, 41, 46, 60)],
        "risks": lambda: tuple(hc.risks(wide, 3, **spread)),
        "sup_deviation": lambda: hc.sup_deviation(small, 2, **spread),
        "worst_case_sample": lambda: hc.worst_case_sample(small, 2).words,
        "predict": lambda: hc.Interpolator(wide).predict(wide.antipodes(), **spread),
        "enumerate_risks": lambda: tuple(hc.enumerate_risks(small[:3], 3 + 4 * (n > 99), **spread)),
        "simulate": lambda: [
            hc.simulate(9, size, 3, n // size + 1, 0, **spread).train for size in (16, n)
        ],
        "tracker": lambda: tuple(churn(S, 50)),
        "estimate of bits": lambda: rademacher.estimate(errors, draws=300, rng=0, **spread).value,
        "estimate of reals": lambda: rademacher.estimate(scores, draws=20, rng=0, **spread).value,
        "stumps": lambda: (
            rademacher.estimate(rademacher.Stumps(scores), draws=20, rng=0, **spread).value
        ),
        "exact": lambda: [rademacher.exact(F[:12], **spread) for F in (errors, scores)],
        "compare": lambda: [
            fastgen.compare(table, False, 0.05, (0, 1), **spread).beats
            for table in (errors[:, :300], scores)
        ],
        "certify": lambda: [
            fastgen.certify(table, 0.05, (0, 1), **spread).high for table in (errors, scores)
        ],
    }
