"""Fixtures that every test may use."""

import pytest

pytest.register_assert_rewrite("support")

from support.heeler import Heeler  # noqa: E402


@pytest.fixture
def heeler(tmp_path):
    driver = Heeler(tmp_path.resolve())
    yield driver
    driver.close()
