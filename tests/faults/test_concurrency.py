import contextlib
import multiprocessing
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cases import KINDS, sample_of_kind
from jobs import jobs

import fastgen
from fastgen import hypercube as hc
from fastgen import rademacher, regression


def results(calls):
    return {name: call() for name, call in calls.items()}


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL anyway")
def test_importing_leaves_the_gil_off():
    code = "import sys, fastgen.capi; from fastgen import *; sys.exit(sys._is_gil_enabled())"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_calls_work_after_fork():
    calls = jobs(20_000, workers=2)
    expected = results(calls)
    context = multiprocessing.get_context("fork")
    child = context.Process(target=lambda: np.testing.assert_equal(results(calls), expected))
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0


def test_eight_threads_at_once():
    calls = jobs(20_000, workers=2)
    expected = results(calls)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(results, [calls] * 8):
            np.testing.assert_equal(found, expected)


def test_eight_threads_share_results_and_classes():
    rng = np.random.default_rng(0)
    scores = rng.random((300, 12))

    def shared():
        board = fastgen.compare(scores, True, score_range=(0, 1))
        ball, model = rademacher.LinearBall(scores), regression.Model([4, 1, 0.5], [1, 1, 0])
        S = model.draw(2, rng=0)
        return lambda j: (
            tuple(board.difference(0, j)),
            board.rank_low.tolist(),
            rademacher.estimate(ball, draws=50, rng=j).value,
            regression.deviation(S).high,
            regression.simulate(model, 2, 20, rng=j).risk.tolist(),
        )

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared(), range(1, 12))) == list(map(shared(), range(1, 12)))


def test_eight_threads_share_a_tracker_and_a_classifier():
    S = sample_of_kind("repeats", 32, 40_000)
    tracker, Q = hc.Tracker.empty(32, 50), hc.Surrogate(S, 50)

    def work(part):
        for start in range(5000 * part, 5000 * (part + 1), 100):
            tracker.add(S[start : start + 100])
            tracker.risks()
        return Q.empirical_risk(S)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == pytest.approx([hc.risks(S, 50).train] * 8)
    assert tracker.occupancy() == S.occupancy(50)


@contextlib.contextmanager
def rewriting(array, contents):
    """Another thread keeps overwriting `array`. NumPy copies without the GIL."""
    done = threading.Event()

    def rewrite():
        while not done.is_set():
            for content in contents:
                array[:] = content

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize(("d", "n"), [(8, 30_000), (32, 30_000), (32, 270_000), (64, 30_000)])
def test_a_writer_to_borrowed_words_cannot_derail_a_kernel(d, n):
    contents = [sample_of_kind(kind, d, n).words for kind in KINDS]
    words = contents[0].copy()
    S = hc.Sample.from_words(words, d)
    with rewriting(words, contents):
        for _ in range(3):
            assert len(S.has_antipode(workers=2)) == len(S.labels()) == n
            for bits in {2 * d, min(2 * d, 23), 16, 4}:
                table = S.occupancy(2 * d - bits, workers=2)
                assert table.pairs @ (table.fuller + table.emptier) <= n
            tracker = hc.Tracker(S, 1)
            with contextlib.suppress(ValueError):
                tracker.replace(S, S)
            assert hc.worst_case_sample(S, 1).n == n
    assert S.occupancy(1) == hc.Sample.from_words(words.copy(), d).occupancy(1)


@pytest.mark.parametrize("dtype", [bool, float])
def test_a_writer_to_a_borrowed_table_cannot_derail_a_kernel(dtype):
    rng = np.random.default_rng(0)
    contents = [(rng.random((700, 700)) < share).astype(dtype) for share in (0, 0.02, 0.5, 1)]
    contents.append(rng.random((700, 700)).astype(dtype))
    table, finished = contents[2].copy(), 0
    calls = [
        lambda: rademacher.estimate(table, draws=600, workers=2),
        lambda: rademacher.estimate(rademacher.Stumps(table), draws=64),
        lambda: rademacher.exact(table[:16]),
        lambda: fastgen.certify(table, loss_range=(0, 1)),
        lambda: fastgen.compare(table[:, :40], True, score_range=(0, 1)),
        lambda: fastgen.BitMatrix(table),
    ]
    with rewriting(table, contents):
        for call in calls * 10:
            with contextlib.suppress(ValueError):
                call()
                finished += 1
    assert finished > len(calls)
