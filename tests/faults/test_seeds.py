"""Users publish seeds. These values were recorded once, and must hold on every backend."""

import hashlib

import numpy as np
import pytest
from jobs import jobs

from fastgen import hypercube as hc
from fastgen._native import backend as _backend


def digest(array):
    return hashlib.sha256(np.ascontiguousarray(array).tobytes()).hexdigest()[:16]


def test_pinned_samples(backend):
    assert hc.Sample.draw(32, 2, rng=0).words[:, 0].tolist() == [
        16940765162720467957,
        3132076343678548949,
    ]
    assert digest(hc.Sample.draw(45, 300_000, rng=1).words) == "4c3a528628f7c14a"
    assert (
        digest(hc.Surrogate(hc.Sample.draw(45, 99, rng=1), 70).draw(2).sample.words)
        == "8edb0ad63ef19126"
    )


@pytest.mark.parametrize(
    ("n", "trials", "total"),
    [
        (60, 9000, 70.83954771639489),
        (500, 900, 7.551760988101726),
        (1100000, 2, 0.06464317536775696),
    ],
)
def test_pinned_simulations(backend, n, trials, total):
    assert hc.simulate(12, n, 7, trials, rng=0).sup_deviation.sum() == pytest.approx(
        total, rel=1e-13
    )


@pytest.mark.parametrize("n", [300, 40_000])
def test_every_job_is_the_same_as_on_the_portable_backend(backend, n):
    found = {name: job() for name, job in jobs(n).items()}
    _backend.use("portable")
    np.testing.assert_equal(found, {name: job() for name, job in jobs(n, workers=3).items()})
