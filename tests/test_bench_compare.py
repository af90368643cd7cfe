"""The decision of `make bench-compare`, on simulated times from a very noisy machine."""

import random
import runpy
from pathlib import Path

import pytest

BENCH = Path(__file__).parents[1] / "bench"


@pytest.fixture
def verdicts(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    compare = runpy.run_path(str(BENCH / "compare.py"))["compare"]
    noise = random.Random(0)
    monkeypatch.setattr(random, "sample", noise.sample)

    def run(slowdowns, spread):
        def timer(side, targets, _round):
            factors = slowdowns if side == "new" else dict.fromkeys(targets, 1)
            return {name: factors[name] * noise.lognormvariate(0, spread) for name in targets}

        return {name: said for name, (said, _) in compare(timer, list(slowdowns)).items()}

    return run


def test_false_alarms_are_rare_even_at_the_tolerance(verdicts):
    runs = [verdicts(dict.fromkeys("abcde", 1.1), spread=0.5) for _ in range(20)]
    assert sum("SLOWER" in run.values() for run in runs) <= 1
    assert any("inconclusive" in run.values() for run in runs)


def test_a_slowdown_is_told_from_the_rest(verdicts):
    found = verdicts({"slow": 1.3, "same": 1, "quick": 0.7}, spread=0.07)
    assert found == {"slow": "SLOWER", "same": "not slower", "quick": "not slower"}
