import pytest
from hypothesis import HealthCheck, settings

from support import backends

# The back-end fixture only selects; sharing it among a test's examples is safe.
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=backends.NAMES)
def engine(request):
    """`lagfast`, with its calls sent to one back end. A test that takes this runs on them all."""
    with backends.use(request.param) as api:
        yield api


@pytest.fixture(params=backends.GPUS)
def gpu(request):
    """The CuPy module, real or emulated, with a usable GPU behind it."""
    with backends.use(request.param) as api:
        yield api.cupy
