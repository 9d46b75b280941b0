"""Contacts: how to reach each conversation that an agent has open.

An agent's hook writes one with no supervisor. They are files, not records, because a channel's
address may hold a secret. Hooks import this, so it stays light.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .files import write_whole
from .home import Home


class Contact(NamedTuple):
    agent: str
    conversation: str
    pid: int
    """The agent's process. The contact holds for as long as that lives."""
    run: str | None
    """None for an agent that the user started."""
    transcript: str | None
    channel: dict[str, str]
    """Whatever its adapter needs to send it a message."""


def path(home: Home, conversation: str) -> Path:
    return home.contacts / f"{conversation}.json"


def write(home: Home, contact: Contact) -> None:
    write_whole(path(home, contact.conversation), json.dumps(contact._asdict()).encode())


def read(file: Path) -> Contact | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return Contact(**json.loads(file.read_bytes()))
    return None
