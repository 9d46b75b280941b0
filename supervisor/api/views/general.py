"""The answers about Heeler as a whole."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, UnsetType


class View(Struct, frozen=True, kw_only=True):
    pass


class Part(View, frozen=True, kw_only=True):
    """An answer that can be very long, and so may come as several of these."""

    more: bool | UnsetType = msgspec.UNSET
    """True in all but the last."""


class TextPart(Part, frozen=True, kw_only=True):
    text: str


class Acknowledged(View, frozen=True, kw_only=True):
    ok: bool = True


class InfoView(View, frozen=True, kw_only=True):
    version: str
    home: str
    supervisor_pid: int
    tmux_socket: str
    tmux_pid: int | None
    config: str


class ChoicesView(View, frozen=True, kw_only=True):
    """What can be started from the caller's folder."""

    repo: str
    branch: str | None
    agents: list[str]
    default_agent: str | None
    profiles: list[str]
    hosts: list[str] = []
    """What `host` may be, if any is configured."""


class Check(View, frozen=True, kw_only=True):
    name: str
    ok: bool
    detail: str
    next: str | None = None
    absent: bool = False


class DoctorView(View, frozen=True, kw_only=True):
    ok: bool
    checks: list[Check]


class IntegrationView(View, frozen=True, kw_only=True):
    agent: str
    changed: list[str]


class Proposal(View, frozen=True, kw_only=True):
    """A `.heeler.toml` for the caller's repository."""

    file: str
    content: str
    copy: tuple[str, ...]
    setup: tuple[str, ...]
    exists: bool
    """There was such a file already, which is left as it is."""
    written: bool
    warnings: list[str]
    next: str


class Trusted(View, frozen=True, kw_only=True):
    file: str
    copy: tuple[str, ...]
    setup: tuple[str, ...]
    teardown: tuple[str, ...]
    verify: tuple[str, ...] = ()
    sandbox: dict[str, tuple[str, ...]] = {}


class Event(View, frozen=True, kw_only=True):
    seq: int
    time: datetime
    kind: str
    run: str | None = None
    plan: str | None = None
    step: str | None = None
    detail: dict[str, Any] = {}


class EventList(Part, frozen=True, kw_only=True):
    events: list[Event]
