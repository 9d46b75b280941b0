"""What an adapter is given to learn what its agent does: a hook's event, or a listener to tell.

An event may be read long after `hook.sh` left it in the spool, and a second time after a crash.
"""

import json
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...recovery import contacts, spool
from ...recovery.home import Home
from ..model.runs import Run
from ..model.signals import Signal


class NotYet(Exception):
    """What the event means does not show yet. It is offered again, and later ones wait."""


@dataclass(frozen=True)
class Event:
    home: Home
    run: Run | None
    """None for an agent that the user started, whose `data` has only a few plain fields."""
    at: float
    data: dict[str, Any]
    agent: str
    pid: int
    folder: str
    """Where the agent keeps the user's settings."""
    socket: str
    token: str
    hook: str = ""
    """The number in its file's name, which no other hook of its run has while it runs."""
    inner_pid: int | None = None
    """What a sandboxed agent takes for its own. `pid` is then its pane's."""

    @property
    def final(self) -> bool:
        """Its run is being ended, which must wait for nothing, and so `NotYet` drops the event."""
        return bool(self.run and not self.run.state.live)

    def renew(self, conversation: str, transcript: str | None, channel: dict[str, str]) -> None:
        """The conversation is open in this process, and takes messages in this way."""
        if not (self.final or self._overtaken(conversation)):
            run = self.run and self.run.id
            contact = contacts.Contact(self.agent, conversation, self.pid, run, transcript, channel)
            contacts.write(self.home, contact, self.at)

    def leave(self, conversation: str) -> None:
        """The conversation is closed, or replaced by another."""
        if not self._overtaken(conversation):
            contacts.path(self.home, conversation).unlink(missing_ok=True)

    def _overtaken(self, conversation: str) -> bool:
        """Another process has opened the conversation since."""
        if not re.fullmatch(r"\w[\w.-]*", conversation):
            raise ValueError(f"{conversation!r} is not a conversation's id")
        file = contacts.path(self.home, conversation)
        contact = contacts.read(file)
        return bool(contact and contact.pid != self.pid and file.stat().st_mtime > self.at)


@dataclass(frozen=True)
class Listener:
    home: Home
    run: Run
    """As it was when the following began."""
    tell: Callable[[Signal, str], None]
    """Applies a signal, and stores the run's next bookmark in the same transaction."""
    catalog: Callable[[str], str]
    """The text that reminds a conversation of its subagents, if it has any."""
    fetch_commits: Callable[[], Awaitable[None]]
    """Brings them out of its sandbox, if it has one. They must come before its result."""


def read(home: Home, file: Path, run: Run | None) -> Event:
    """Raises `ValueError` if it is not one."""
    *header, given = file.read_bytes().split(b"\0", 5)
    agent, pid, folder, socket, token = map(os.fsdecode, header)
    if not run:
        given = b"{%b}" % b",".join(reversed(given.splitlines()))  # The first of a name counts.
    # Half of a surrogate pair could not be stored.
    whole = json.dumps(json.loads(given.decode(errors="replace")), ensure_ascii=False)
    data = json.loads(whole.encode(errors="replace"))
    at, hook = spool.time_of(file), file.stem.rpartition(".")[2]
    return Event(home, run, at, data, agent, int(pid or 0), folder, socket, token, hook)
