import pytest
from hypothesis import HealthCheck, settings

from fastgen._native import backend as _backend
from fastgen._util import costs

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def threads_for_small_work():
    """`workers=` starts its threads however small the work is, so that small tests reach them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(costs, "REQUESTED_THREAD", 1e-30)  # Fails if the name is gone.
        yield


@pytest.fixture(params=_backend.supported())
def backend(request):
    """Runs a test on every backend that this CPU has."""
    previous = _backend.backend()
    _backend.use(request.param)
    yield request.param
    _backend.use(previous)
