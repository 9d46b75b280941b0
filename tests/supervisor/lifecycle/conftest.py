import pytest

from support.stages import Job


@pytest.fixture
def job(heeler, puppets):
    return Job(heeler)
