"""Fixtures that every test may use."""

import gc
from itertools import chain, zip_longest

import pytest

pytest.register_assert_rewrite("support")

from support.forks import Forks  # noqa: E402
from support.heeler import Heeler  # noqa: E402
from support.puppets import install  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out what is marked `thorough`")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Each worker imports everything, and searching that for garbage only takes time."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.enable()


def _is_thorough(item):
    """`thorough(but="pi codex")` excepts the cases that have one of those words in their id."""
    words = set(item.name.partition("[")[2].removesuffix("]").split("-"))
    marks = item.iter_markers("thorough")
    return any(words.isdisjoint(mark.kwargs.get("but", "").split()) for mark in marks)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if _is_thorough(item)])
        items[:] = [item for item in items if not _is_thorough(item)]
    # The long tests start first, so that no worker is left to finish one alone.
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
