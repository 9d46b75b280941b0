"""The `heeler` fixture as a user who has the real CLIs, all talking to the mock model."""

import os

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


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """A folder that all the workers of this run share."""
    own = tmp_path_factory.getbasetemp()
    return (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "compiled"


@pytest.fixture
def user(request, tmp_path, model, compiled):
    """It takes a short cut in starting Codex, unless the test is marked `as_installed`."""
    user = RealAgents(tmp_path / "real", model.url, compiled)
    if not request.node.get_closest_marker("as_installed"):
        user.skip_codex_launcher()
    return user


@pytest.fixture
def heeler(model, user, heeler):
    user.trust(heeler.repo)
    heeler.environment |= user.env
    return heeler
