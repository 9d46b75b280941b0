"""Operations on the other machines that runs can work on."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, argument


class Hosts(Operation[views.HostList], frozen=True):
    """List the hosts: whether each answers, its version, its agents and its room."""

    command = "hosts"
    repeatable = True


class HostsInstall(Operation[views.HostView], frozen=True):
    """Put this version of Heeler in your own folder on a host."""

    command = "hosts install"
    callers = Callers.OPERATOR
    name: Annotated[str, argument("HOST", "A host in the configuration.")]


class HostsGiveUp(Operation[views.GivenUp], frozen=True):
    """Stop waiting for a host, and try its steps again elsewhere.

    What it brings back later is kept on a branch of its own, and never lands by itself.
    """

    command = "hosts give-up"
    callers = Callers.APPROVER
    name: Annotated[str, argument("HOST", "A host, also one that is no longer configured.")]


class FindHost(Operation[views.HostView], frozen=True):
    """Say how one host is reached, or else why it cannot be."""

    command = "find host"
    internal = True
    repeatable = True
    name: str


class DescribeHost(Operation[views.HostDescription], frozen=True):
    """Say what this machine can run, for a supervisor that uses it as a host."""

    command = "describe host"
    callers = Callers.OPERATOR
    internal = True
    repeatable = True
    programs: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    """Of the agents in the caller's configuration, by name."""
    checks: bool = False
    """Also check git, tmux and the agents' logins."""
    variables: tuple[str, ...] = ()
    """The names of those that the caller's runs bring with them, which may hold a login."""
