from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

from lagfast._cli import main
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


@pytest.fixture
def links(tmp_path_factory):
    """Windows makes symbolic links only with a privilege, and wine only pretends to."""
    link = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        link.symlink_to("nothing")
    if not link.is_symlink():
        pytest.skip("needs symbolic links")


def pytest_terminal_summary(terminalreporter):
    """One line for each reason to skip. With `-rs`, pytest gives one for each test."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{count} skipped: {reason}")


@pytest.fixture
def run(capsys):
    def command(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return command
