"""Fixtures that every test may use."""

import pytest

pytest.register_assert_rewrite("support")

from support.forks import ForkServer  # noqa: E402
from support.heeler import Heeler  # noqa: E402
from support.puppets import install  # noqa: E402


@pytest.fixture(scope="session")
def fork_server():
    with ForkServer() as server:
        yield server


@pytest.fixture
def heeler(request, tmp_path):
    """It takes short cuts, unless the test is marked `real_processes`."""
    real = request.node.get_closest_marker("real_processes")
    forks = None if real else request.getfixturevalue("fork_server")
    driver = Heeler(tmp_path.resolve(), forks=forks)
    yield driver
    driver.close()


@pytest.fixture
def puppets(heeler):
    install(heeler)
