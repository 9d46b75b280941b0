"""Contacts: how to reach each conversation that an agent has open.

They are files, not records, because a channel's address may hold a secret.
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


def write(home: Home, contact: Contact, at: float | None = None) -> None:
    """`at` is when its process was known to be there, if not now. No power cut spares that."""
    data = json.dumps(contact._asdict()).encode()
    write_whole(path(home, contact.conversation), data, durable=False, at=at)


def read(file: Path) -> Contact | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return Contact(**json.loads(file.read_bytes()))
    return None
