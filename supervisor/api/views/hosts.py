"""The answers about other machines."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from .general import Check, View

_Line = Annotated[str, Meta(max_length=1024, pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z")]
_Lines = Annotated[tuple[_Line, ...], Meta(max_length=1024)]


class HostView(View, frozen=True, kw_only=True):
    name: str
    reachable: bool
    version: str | None
    agents: list[str]
    places: int
    working: int
    labels: list[str] = []
    silent_since: datetime | None = None
    trouble: str | None = None
    tmux_socket: str | None = None
    ssh: str = ""
    ssh_args: tuple[str, ...] = ()


class HostList(View, frozen=True, kw_only=True):
    hosts: list[HostView]


class HostDescription(View, frozen=True, kw_only=True):
    """What a host says of itself, which its types keep within bounds."""

    version: _Line
    agents: _Lines
    own_agents: _Lines
    tmux_socket: _Line
    checks: Annotated[list[Check], Meta(max_length=64)] = []


class GivenUp(View, frozen=True, kw_only=True):
    host: str
    runs: list[str]
    """Those that were there, and are now retained."""
    retried: list[str]
    """The steps that start again elsewhere."""
