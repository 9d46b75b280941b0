"""What an agent or its launcher can tell the supervisor through the spool."""

from msgspec import Struct

from .allowances import Allowance
from .permissions import Permission
from .runs import Outcome, Usage


class _Signal(Struct, frozen=True, kw_only=True, tag_field="signal", tag=str.lower):
    conversation: str | None = None
    """The agent's own name for its conversation, where it has one."""
    usage: Usage | None = None
    """For the whole run so far."""
    allowances: tuple[Allowance, ...] = ()
    reported: Usage | None = None
    """The same from `heeler report`, which does not count for an agent that has an adapter."""


class Ready(_Signal, frozen=True):
    """The agent is past its start-up dialogs, or has opened another conversation."""

    transcript: str | None = None


class Left(_Signal, frozen=True):
    """The agent has closed this conversation."""


class Spent(_Signal, frozen=True):
    """Only `usage` or `allowances` is news."""


class Working(_Signal, frozen=True):
    prompt: str = ""
    """What was typed, should this begin a turn."""


class Blocked(_Signal, frozen=True):
    reason: str = ""
    permission: Permission | None = None


class Unblocked(_Signal, frozen=True):
    """The dialog is closed, and the agent is back at whatever it did before."""


class Result(_Signal, frozen=True):
    """The turn has settled. If it failed, `text` is the cause; Esc makes it aborted."""

    text: str = ""
    outcome: Outcome = Outcome.OK
    limited: bool = False
    """It failed because an allowance is used up, which no passing refusal counts as."""
    resets: float | None = None
    """When that ends, in seconds since the epoch, if the agent knows."""


class Exit(_Signal, frozen=True):
    code: int
    stopped: bool = False
    """It ended after Heeler began to stop it, so its code says nothing about its work."""
    reason: str | None = None
    """Why the agent could not be started."""


class Hangup(_Signal, frozen=True):
    """Its terminal went away."""


Signal = Ready | Left | Spent | Working | Blocked | Unblocked | Result | Exit | Hangup
