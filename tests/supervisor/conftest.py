import pytest

from support.puppets import Puppet
from support.tools import Tools


@pytest.fixture
def lead(heeler, puppets):
    return Puppet.start(heeler, "--profile", "lead")


@pytest.fixture
def tools(heeler, lead):
    with Tools(heeler, lead.run) as tools:
        yield tools


@pytest.fixture
def delegate(heeler, lead):
    def delegate(profile="scout"):
        return Puppet(heeler, lead("start", "--profile", profile, "Look."))

    return delegate
