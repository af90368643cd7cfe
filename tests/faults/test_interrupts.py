"""Ctrl-C ends a long call within half a second, and leaves the library usable."""

import gc
import signal
import threading
import time

import numpy as np
import pytest
from cases import WORKED, zeros

import fastgen
from fastgen import hypercube as hc
from fastgen import rademacher, regression

pytestmark = pytest.mark.native


def table(n, m, dtype):
    return np.broadcast_to((np.arange(m) % 2).astype(dtype), (n, m))


MANY_BITS = np.lib.stride_tricks.sliding_window_view(np.arange(209_999) % 7 < 3, 10_000)
RNG = np.random.default_rng(0)
BITS, REALS = RNG.random((4000, 4000)) < 0.5, RNG.random((1000, 1000))
SPIKED = regression.Model([1, 1e-4], [1, 0], multiplicities=[5, 10**4])
LONG_CALLS = {
    "draw": lambda w: hc.Sample.draw(32, 5e8, workers=w),
    "from_bits": lambda w: hc.Sample.from_bits(table(10**8, 64, float), workers=w),
    "labels": lambda w: zeros(2**27, 1024).labels(workers=w),
    "pair_counts": lambda w: zeros(2**32).pair_counts(30, workers=w),
    "has_antipode": lambda w: zeros(2**32).has_antipode(workers=w),
    "analyze": lambda w: hc.analyze(zeros(2**32), 30, workers=w),
    "worst_case_sample": lambda w: hc.worst_case_sample(zeros(2**32), 30),
    "enumerate_risks": lambda w: hc.enumerate_risks(
        hc.Sample.draw(2, 18), 3, max_redraws=2**54, workers=w
    ),
    "simulate small": lambda w: hc.simulate(4, 60, range(9), 1e7, workers=w),
    "simulate middling": lambda w: hc.simulate(32, 1e6, range(65), 1000, workers=w),
    "simulate large": lambda w: hc.simulate(32, 3e7, 30, 1000, workers=w),
    "sweep": lambda w: hc.sweep(range(1, 300), range(1000, 1040), range(300), 0),
    "bounds": lambda w: hc.bounds.deviation_upper(20, np.arange(1, 10**6), 20, sharp=True),
    "estimate of bits": lambda w: rademacher.estimate(BITS, draws=10**7, workers=w),
    "estimate of reals": lambda w: rademacher.estimate(REALS, draws=10**7, workers=w),
    "estimate of stumps": lambda w: rademacher.estimate(
        rademacher.Stumps(REALS), draws=10**7, workers=w
    ),
    "estimate of a ball": lambda w: rademacher.estimate(
        rademacher.LinearBall(REALS), draws=10**7, workers=w
    ),
    "exact of bits": lambda w: rademacher.exact(BITS[:38], workers=w),
    "exact of reals": lambda w: rademacher.exact(REALS[:30], workers=w),
    "compare bits": lambda w: fastgen.compare(MANY_BITS, True, workers=w),
    "compare reals": lambda w: fastgen.compare(
        np.tile(REALS, (4, 4)), True, 0.05, (0, 1), workers=w
    ),
    "regression": lambda w: regression.simulate(SPIKED, 100, 3e7, workers=w),
    "certify": lambda w: fastgen.certify(table(10**9, 100, float), workers=w),
}


def seconds_to_stop(call):
    """Processor time from the signal to the end of the call, which a busy machine leaves alone."""

    def interrupt():
        sent.append(time.process_time())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    sent = []
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.15, interrupt)
    gc.disable()  # Hypothesis hooks into the collector, where an exception would be dropped.
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
        return time.process_time() - sent[0]
    finally:
        gc.enable()
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", LONG_CALLS)
def test_a_long_call_stops(name, workers):
    threads = set(threading.enumerate())
    assert seconds_to_stop(lambda: LONG_CALLS[name](workers)) < 0.5 * workers
    for thread in set(threading.enumerate()) - threads:
        thread.join(20)  # A call to LAPACK cannot be interrupted, and ends in the background.
        assert not thread.is_alive()
    assert tuple(WORKED.pair_counts(2, workers=workers)) == (10, 6)


def test_an_interrupted_batch_leaves_a_tracker_as_it_was():
    S = hc.Sample.draw(32, 100, rng=0)
    tracker = hc.Tracker(S, 60)
    assert seconds_to_stop(lambda: tracker.add(zeros(2**32))) < 0.5
    assert tracker.occupancy() == S.occupancy(60)
