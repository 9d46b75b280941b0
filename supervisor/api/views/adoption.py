"""The answers about conversations that were had outside Heeler."""

from datetime import datetime

import msgspec
from msgspec import UnsetType

from .general import View
from .runs import RunView


class ConversationView(View, frozen=True, kw_only=True):
    id: str
    agent: str
    title: str
    """The name that it was given, or else its first prompt."""
    cwd: str
    updated: datetime
    open: bool
    """An agent has it open, so it can only be forked."""
    run: str | None = None
    """The open run that has adopted it."""


class Conversations(View, frozen=True, kw_only=True):
    conversations: list[ConversationView]
    """Newest first."""
    adopted: RunView | UnsetType = msgspec.UNSET
