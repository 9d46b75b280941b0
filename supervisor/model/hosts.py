"""Another machine on which runs can work, as it was last seen."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from ...recovery.passing import Passing

LOCAL, ANY = "local", "any"


class Host(Struct, frozen=True, kw_only=True):
    name: str
    reachable: bool = False
    tried: bool = False
    """An attempt to connect has ended since it was last wanted."""
    silent_since: datetime | None = None
    trouble: str | None = None
    """Why it cannot be reached, and what to do about that."""
    version: str | None = None
    agents: tuple[str, ...] = ()
    """Those whose programs it has, whether they are built in or configured at either end."""
    own_agents: tuple[str, ...] = ()
    """Those of them that its own configuration defines."""
    tmux_socket: str | None = None


Machine = Mapping[str, str] | Host
"""Where agents are looked for: in an environment of this machine, or on a host."""


class HostSilent(Passing):
    """No answer came, so whatever was asked may or may not have been done."""

    def __init__(self, host: str, cause: str, next: str | None = None) -> None:
        super().__init__("host_unreachable", f"Cannot reach the host `{host}`: {cause}", next)
        self.cause = cause


def give_up(host: str) -> str:
    """The command."""
    return f"heeler hosts give-up {host}"
