"""The `heeler` fixture as a user who has the real CLIs, all talking to the mock model."""

import pytest

from support.model import MockModel
from support.real_agents import RealAgents


@pytest.fixture
def model():
    with MockModel() as model:
        yield model


@pytest.fixture
def user(tmp_path, model):
    return RealAgents(tmp_path / "real", model.url)


@pytest.fixture
def heeler(model, user, heeler):
    user.trust(heeler.repo)
    heeler.environment |= user.env
    return heeler
