"""The pane's side of Heeler: what a hook or a launcher tells the supervisor, and asks it.

A hook runs on every turn, so this imports little and signals need no supervisor.
"""

import errno
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress

from ....recovery import contacts, spool
from ....recovery.errors import HeelerError
from ....recovery.home import Home
from ... import startup


class Hook:
    """Speaks for one conversation: a run's, or with no run, one that the user started."""

    def __init__(self, run: str | None, conversation: str) -> None:
        self._home = Home.locate()
        self._run = run
        self._conversation = conversation
        # Inside a pane, an integrated hook fires for the run's agent, which has hooks of its own,
        # and for any agent that it starts.
        self._foreign = not run and "HEELER_RUN" in os.environ

    def arrive(self, agent: str, pid: int, transcript: str | None, channel: dict[str, str]) -> None:
        """The conversation is open in this process, and past the start-up dialogs."""
        self.renew(agent, pid, transcript, channel)
        self.signal("ready", transcript=transcript)

    def renew(self, agent: str, pid: int, transcript: str | None, channel: dict[str, str]) -> None:
        """Bring its contact up to date."""
        if not self._foreign:
            contact = (agent, self._conversation, pid, self._run, transcript, channel)
            contacts.write(self._home, contacts.Contact(*contact))

    def leave(self) -> None:
        """The conversation is closed, or replaced by another."""
        if not self._foreign:
            contacts.path(self._home, self._conversation).unlink(missing_ok=True)
            self.signal("left")

    def signal(self, name: str, *, at: float | None = None, **fields: object) -> None:
        """One of `model.signals`, by its name in lower case. `at` is its time, if not now."""
        if self._run:
            signal = {"signal": name, **self._named(fields)}
            report(self._home, self._run, signal, patient=True, at=at)
        elif self._has_delegated():
            # What the user and their own agent say to each other is not Heeler's to keep.
            kept = {key: fields[key] for key in fields.keys() & {"outcome"}}
            report(self._home, self._conversation, {"signal": name, **self._named(kept)}, at=at)

    def _named(self, fields: dict[str, object]) -> dict[str, object]:
        return {**fields, "conversation": self._conversation}

    def catalog(self) -> tuple[str, int]:
        """The text that reminds a parent of its subagents, and how many of them are open."""
        if self._has_delegated():
            from ...api.client import Client
            from ...api.tools import Catalog

            with suppress(HeelerError):
                asked = Catalog(conversation=self._conversation)
                answer = next(Client(self._home).stream(asked, resuming=True))
                return answer.text, answer.open
        return "", 0

    def print_catalog(self) -> None:
        """As the answer to a `SessionStart` hook, which Claude Code and Codex read alike."""
        if catalog := self.catalog()[0]:
            context = {"hookEventName": "SessionStart", "additionalContext": catalog}
            print(json.dumps({"hookSpecificOutput": context}))

    def _has_delegated(self) -> bool:
        return not self._foreign and (self._home.artifacts / self._conversation).is_dir()


def report(
    home: Home,
    key: str,
    signal: Mapping[str, object],
    *,
    revive: bool = True,
    patient: bool = False,
    at: float | None = None,
) -> None:
    """Leave a signal, and see that there is a supervisor to read it, unless it was shut down.

    `key` is a run or a parent. A `patient` caller has nobody to tell of a full disk, so it waits.
    """
    while True:
        try:
            spool.post(home, key, signal, at)
            break
        except OSError as error:
            if not (patient and error.errno in (errno.ENOSPC, errno.EDQUOT)):
                raise
            time.sleep(0.5)
    # A connection that sends nothing tells the supervisor to read the spool now.
    connection = startup.connect(home)
    if not connection and revive and not home.shutdown_marker.exists():
        connection = startup.start(home)
    if connection:
        connection.close()
