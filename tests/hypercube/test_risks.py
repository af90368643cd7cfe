import math
from collections import Counter
from fractions import Fraction
from functools import partial

import definitions as paper
import mpmath
import numpy as np
import pytest
from cases import WORKED, related_points, sample_of_kind, tiny_points
from hypothesis import given

from fastgen import hypercube as hc


def test_worked_examples():
    expected = Fraction(3, 16), Fraction(45, 128), Fraction(69, 512)
    assert tuple(hc.risks(WORKED, 2, exact=True)) == expected
    assert tuple(hc.risks(WORKED, 2)) == expected
    assert tuple(hc.risks(hc.Sample.from_bits([[0, 1]]), 2)) == (0.25, 0.25, 0.25)


@given(case=tiny_points())
def test_closed_form_matches_the_definition(case):
    points, d, k = case
    assert tuple(hc.risks(paper.sample_of(points, d), k, exact=True)) == paper.risks(points, d, k)


@given(case=related_points(most=40))
def test_floats_match_fractions(case):
    points, d, k = case
    S = paper.sample_of(points, d)
    for value, exact in zip(hc.risks(S, k), hc.risks(S, k, exact=True), strict=True):
        assert value == pytest.approx(float(exact), rel=1e-13, abs=1e-320)


def precise_risks(points, d, k):
    n, count, last = len(points), Counter(x >> k for x in points), 2 ** (2 * d - k) - 1
    r = 1 - mpmath.mpf(2) ** -k
    if k == 2 * d:
        return 3 * [r**n - (2 * r - 1) ** n]
    suffixes = {*count, *(last - u for u in count)}
    q = {u: r ** count[u] * (1 - r ** count[last - u]) for u in suffixes}
    train = sum(count[u] * q[u] for u in q) / n
    return train, sum(count[last - u] * q[u] for u in q) / n, sum(q.values()) / (last + 1)


@pytest.mark.parametrize("kind", ["crowded", "all equal"])
@pytest.mark.parametrize(
    ("d", "k"),
    [(1, 0), (1, 1), (1, 2), (2, 3), (3, 2), (4, 8), (27, 53), (27, 54), (40, 1), (40, 60),
     (101, 202), (110, 200), (110, 201), (510, 1019), (600, 1100), (600, 1200)],
)  # fmt: skip
def test_floats_and_logarithms_match_mpmath(kind, d, k):
    S = sample_of_kind(kind, d, 6000)
    with mpmath.workprec(3000):
        truths = precise_risks(paper.points_of(S), d, k)
        for value, log, truth in zip(hc.risks(S, k), hc.risks(S, k, log=True), truths, strict=True):
            assert value == pytest.approx(float(truth), rel=1e-12, abs=1e-320)
            assert log == pytest.approx(float(mpmath.log(truth)), rel=1e-12, abs=1e-15)


def test_the_interpolator_has_no_training_error():
    S = hc.Sample.draw(32, 1000, rng=0)
    assert tuple(hc.risks(S, 0)) == (0, 1, 1000 / 2**64)
    assert hc.risks(S, 0, log=True).train == -math.inf


def test_long_fractions_are_refused_until_the_limit_is_raised():
    S = sample_of_kind("all equal", 32, 5000)
    for function in hc.risks, hc.sup_deviation:
        with pytest.raises(ValueError, match=r"max_bits.*use floats"):
            function(S, 60, exact=True)
    exact = hc.risks(S, 60, exact=True, max_bits=2**19)
    assert exact.antipodal == 1 - (1 - Fraction(1, 2**60)) ** 5000


@pytest.mark.parametrize("name", ["exact", "log"])
def test_a_flag_must_be_a_bool(name):
    tracker, Q = hc.Tracker(WORKED, 1), hc.Surrogate(WORKED, 1)
    calls = [partial(function, WORKED, 1) for function in (hc.risks, hc.sup_deviation)]
    calls += [tracker.risks, tracker.sup_deviation, Q.risk]
    if name == "log":
        calls += [partial(Q.empirical_risk, WORKED), partial(Q.error_probability, WORKED)]
    for call in calls:
        with pytest.raises(TypeError, match=f"{name} must be True or False"):
            call(**{name: "False"})


@pytest.mark.parametrize("k", [1, 2, 5, 9, 30, 53, 54, 70])
def test_risks_of_huge_counts_match_mpmath(k):
    """A pickled tracker stands in for a sample of up to 2^62 points."""
    rng, d = np.random.default_rng(k), 40
    for size in 2 ** np.arange(2, 59, 4):
        counts = rng.integers(size // 2 * rng.integers(2), size, (6, 2), np.uint64) + 1
        points = paper.sample_of([pair << k + 1 for pair in range(6)], d).words
        tracker = hc.Tracker.empty(d, k)
        tracker.__setstate__(tracker.__getstate__() | {"points": points, "counts": counts})
        with mpmath.workprec(400):
            r, n = 1 - mpmath.mpf(2) ** -k, tracker.n
            sides = counts.tolist() + counts[:, ::-1].tolist()
            q = [(a, b, r**a * (1 - r**b)) for a, b in sides]
            truths = [
                sum(a * error for a, _, error in q) / n,
                sum(b * error for _, b, error in q) / n,
                sum(error for *_, error in q) / 2 ** (2 * d - k),
            ]
            logs = [float(mpmath.log(truth)) for truth in truths]
        assert list(tracker.risks()) == pytest.approx(list(map(float, truths)), 1e-12, 1e-320)
        assert list(tracker.risks(log=True)) == pytest.approx(logs, 1e-12)


@pytest.mark.parametrize("k", range(1, 12))
def test_a_risk_near_one_never_passes_it(k):
    for n in range(30 * 2**k, 45 * 2**k, 2**k + 1):
        risk = hc.risks(hc.Sample.from_words(np.zeros(n, np.uint64), 8), k).antipodal
        assert 1 - 1e-13 < risk <= 1


def test_bad_arguments():
    with pytest.raises(ValueError, match="exclude"):
        hc.risks(WORKED, 1, exact=True, log=True)
    with pytest.raises(TypeError, match="S must be a Sample"):
        hc.risks(WORKED.to_bits(), 1)
