"""What each end stores about a run on another machine: `Remote` at home, `Guest` on the host."""

from typing import Any

from msgspec import Struct

from .spending import Budget


class Remote(Struct, frozen=True, kw_only=True, omit_defaults=True):
    continues: str | None = None
    """The run on the same host whose conversation it takes up."""
    sent: bool = False
    """The host may have been asked to start it."""
    started: bool = False
    """The host has said that it has it."""
    results: int = 0
    """How many of the host's results are stored here."""
    heard: int = 0
    """The number of the last of its agent's calls that was performed."""
    collected: bool = False
    """The host has been told that nothing more is wanted of it."""
    salvaged: bool = False
    """Its host was given up, and what it had made there has since been fetched."""
    folder: str | None = None
    """Where it works there. It is only ever shown."""
    port: int | None = None
    remembers: bool = False
    """The host has its agent's transcript."""


class Errand(Struct, frozen=True, kw_only=True):
    """A call of a guest's agent, which only its home can perform."""

    number: int
    command: str
    arguments: dict[str, Any]
    awaited: bool = True
    """Otherwise the agent was told that it is kept for later."""


class Duty(Struct, frozen=True, kw_only=True):
    """The step that a guest works on, or reviews."""

    plan: str
    name: str
    scripted: bool = False
    reviews: bool = False


class Guest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    profile: dict[str, Any]
    """As its home has configured it."""
    agent: dict[str, Any] | None = None
    """Likewise, for an agent that the host's own configuration lacks."""
    ties: dict[str, str] = {}
    """The variables that name its step."""
    duty: Duty | None = None
    ceiling: Budget | None = None
    """At this usage a budget is spent, as far as its home last knew."""
    errands: tuple[Errand, ...] = ()
    asked: int = 0
    """The number of its latest errand."""
    collected: bool = False
