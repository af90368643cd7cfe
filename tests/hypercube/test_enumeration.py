from fractions import Fraction

import definitions as paper
import pytest
from cases import WORKED, sample_of_kind, tiny_points
from hypothesis import given

from fastgen import hypercube as hc


def test_worked_example():
    expected = Fraction(3, 16), Fraction(45, 128), Fraction(69, 512)
    assert tuple(hc.enumerate_risks(WORKED, 2)) == expected


@given(case=tiny_points())
def test_matches_the_definition(backend, case):
    points, d, k = case
    assert tuple(hc.enumerate_risks(paper.sample_of(points, d), k)) == paper.risks(points, d, k)


@pytest.mark.parametrize(
    ("n", "k"),
    [(1, 25), (2, 12), (3, 8), (4, 6), (5, 5), (6, 4), (9, 3), (12, 2), (17, 1), (25, 1), (999, 0)],
)
def test_matches_the_closed_form_over_many_blocks(backend, n, k):
    for d in (k + 1) // 2 or 1, k // 2 + 1, k // 2 + 2, 33:
        for kind in "uniform", "repeats":
            S = sample_of_kind(kind, d, n)
            assert hc.enumerate_risks(S, k, workers=3) == hc.risks(S, k, exact=True), (d, kind)


@pytest.mark.parametrize(("d", "n", "k"), [(1, 13, 2), (2, 13, 2), (2, 9, 3), (2, 7, 4), (3, 5, 5)])
def test_counts_remembered_over_many_blocks_match_the_closed_form(d, n, k):
    for seed in range(5):
        S = hc.Sample.draw(d, n, seed)
        assert hc.enumerate_risks(S, k, workers=1) == hc.risks(S, k, exact=True)


def test_too_many_redraws_are_refused_with_a_pointer_to_risks():
    with pytest.raises(ValueError, match=r"2\*\*8 redraws, over max_redraws=255.*risks\(S"):
        hc.enumerate_risks(WORKED, 2, max_redraws=255)
    assert hc.enumerate_risks(WORKED, 2, max_redraws=256).train == Fraction(3, 16)
    with pytest.raises(ValueError, match=r"2\*\*30000 redraws.*risks\(S"):
        hc.enumerate_risks(hc.Sample.draw(32, 1000), 30, max_redraws=2**99999)


def test_progress_is_shown_on_request_only(capsys):
    hc.enumerate_risks(WORKED, 4)
    assert not capsys.readouterr().err
    hc.enumerate_risks(WORKED, 4, progress=True)
    assert "block" in capsys.readouterr().err
