"""Fixtures that every test may use."""

import pytest

pytest.register_assert_rewrite("support")

from support.heeler import Heeler  # noqa: E402
from support.puppets import install  # noqa: E402


@pytest.fixture
def heeler(tmp_path):
    driver = Heeler(tmp_path.resolve())
    yield driver
    driver.close()


@pytest.fixture
def puppets(heeler):
    install(heeler)
