"""Fixtures that every test may use."""

import gc
from itertools import chain, zip_longest

import pytest

pytest.register_assert_rewrite("support")

from support.forks import Forks  # noqa: E402
from support.heeler import Heeler  # noqa: E402
from support.puppets import install  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Each worker imports everything, and searching that for garbage only takes time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.enable()


def pytest_collection_modifyitems(items):
    """Start the long tests first, so that no worker is left to finish one alone."""
    long = [item for item in items if item.get_closest_marker("long")]
    rest = [item for item in items if not item.get_closest_marker("long")]
    # Each worker begins with two neighbouring tests, of which only one should be long.
    items[:] = filter(None, chain.from_iterable(zip_longest(long, rest)))


@pytest.fixture(scope="session")
def forks():
    with Forks() as forks:
        yield forks


@pytest.fixture
def heeler(request, tmp_path):
    """It takes short cuts, unless the test is marked `real_processes`."""
    real = request.node.get_closest_marker("real_processes")
    forks = None if real else request.getfixturevalue("forks")
    driver = Heeler(tmp_path.resolve(), forks=forks)
    yield driver
    driver.close()


@pytest.fixture
def puppets(heeler):
    install(heeler)
