"""What is stored about a parent, and about a delivery to an agent with its states."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from .records import Record
from .runs import Outcome, Process

ParentKind = Literal["conversation", "client", "process"]


class Parent(Record, frozen=True, kw_only=True, omit_defaults=True):
    """An owner that can go away."""

    id: str
    kind: ParentKind
    """A `client` uses the tools from a conversation that Heeler cannot reach, and a `process` was
    named by `--owner-pid`. Neither comes back once it has gone."""
    lease: Process | None = None
    run: str | None = None
    """The lead run that has its conversation open, which stands in for a lease."""
    host: Process | None = None
    """For a client, the program that started `heeler mcp`."""
    busy: bool = False
    outcome: Outcome | None = None
    settled: datetime | None = None
    """When its last turn ended. For a lead, this and the two before it are the run's."""

    @property
    def held(self) -> bool:
        return bool(self.lease or self.run)


class DeliveryState(StrEnum):
    QUEUED = "queued"
    SENT = "sent"
    DELIVERED = "delivered"
    RETURNED = "returned"
    """A call answered with it, so no message is sent."""
    DROPPED = "dropped"
    """It no longer applies. A result is never dropped."""


_D = DeliveryState

DELIVERY_TRANSITIONS: dict[DeliveryState, set[DeliveryState]] = {
    _D.QUEUED: {_D.SENT, _D.RETURNED, _D.DROPPED},
    # Back to the queue only once its receiver's transcript has shown that it never arrived.
    _D.SENT: {_D.DELIVERED, _D.QUEUED, _D.DROPPED},
    _D.RETURNED: {_D.QUEUED},
    _D.DELIVERED: set(),
    _D.DROPPED: set(),
}

DeliveryKind = Literal["result", "notice", "follow_up", "message"]

MARKER = "heeler-delivery-"


class Delivery(Record, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    kind: DeliveryKind
    """A notice tells a parent that its subagent was lost or retained."""
    to: str
    """A parent or a run."""
    run: str = ""
    turn: int = 0
    message: str | None = None
    """For a message of a plan's, which has no `run`. With a `turn`, any later one makes it moot."""
    state: DeliveryState = DeliveryState.QUEUED
    sent: datetime | None = None
    agent: str | None = None
    taker: Process | None = None
    """The process of the agent that it was sent to."""
    transcript: str | None = None
    offset: int = 0
    """The transcript's size when it was sent. Its receipt lies beyond."""
    handed: bool = False
    """The channel took it. After a crash in between, only the transcript can tell."""
    wakes: bool = False
    """It is for a guest that is at work on its step, as only its home can tell."""
    received: datetime | None = None
    trouble: str | None = None
    """Why it cannot get through."""

    @property
    def marker(self) -> str:
        """Stands in its text, and so in its receiver's transcript."""
        return MARKER + self.id

    @property
    def open(self) -> bool:
        return not self.received and self.state is not DeliveryState.DROPPED
