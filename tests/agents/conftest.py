"""The `heeler` fixture as a user who has the real CLIs, all talking to the mock model."""

import pytest

from heeler.supervisor.agents.catalog import CODING_AGENTS
from support.model import MockModel
from support.real_agents import RealAgents
from support.script import Script


@pytest.fixture(params=[agent.name for agent in CODING_AGENTS])
def cli(request):
    return request.param


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def model(script):
    with MockModel(script) as model:
        yield model


@pytest.fixture
def user(tmp_path, model):
    return RealAgents(tmp_path / "real", model.url)


@pytest.fixture
def heeler(model, user, heeler):
    user.trust(heeler.repo)
    heeler.environment |= user.env
    return heeler
