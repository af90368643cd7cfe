"""Ctrl-C does not wait for LAPACK, and the work that it leaves stops at its next step."""

import signal
import threading

import pytest

from fastgen import regression
from fastgen.regression import Model, _fit, _numerics

S = Model(range(1, 9), [1] * 8).draw(4, rng=0)
STEEP = Model([10.0**-i for i in range(0, 32, 4)], [1] * 8)


@pytest.mark.parametrize(
    "call",
    [
        lambda: regression.terms(S),
        lambda: regression.deviation(S, "ball"),
        lambda: regression.analyze(S),
        lambda: regression.simulate(STEEP, 6, 100, workers=1),
    ],
)
def test_a_slow_factorisation_is_left_behind(call, monkeypatch):
    released, workers, later_steps = threading.Event(), [], []

    def slow_step(X):
        workers.append(threading.current_thread())
        signal.raise_signal(signal.SIGINT)
        assert released.wait(30)

    monkeypatch.setattr(_numerics, "LONG_SECONDS", 1e-12)
    monkeypatch.setattr(_fit, "_column_basis", slow_step)
    monkeypatch.setattr("scipy.linalg.qr", lambda *_, **__: later_steps.append("qr"))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
        assert workers[0].is_alive()
        assert workers[0] is not threading.current_thread()
    finally:
        signal.signal(signal.SIGINT, previous)
        released.set()
    workers[0].join()
    assert later_steps == []
