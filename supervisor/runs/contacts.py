"""Finds the contacts that still hold. An agent that is killed leaves its own behind."""

from contextlib import suppress
from pathlib import Path

from ...recovery import contacts
from ...recovery.contacts import Contact
from ...recovery.home import Home
from ..agents import catalog
from ..engine import Engine
from ..model.runs import Run
from ..system import processes


def _holding(file: Path) -> Contact | None:
    with suppress(FileNotFoundError):
        written = file.stat().st_mtime
        contact = contacts.read(file)
        # A process that began after the file was written has only inherited the pid.
        return contact if contact and processes.began_before(contact.pid, written) else None
    return None


def live_contact(home: Home, conversation: str) -> Contact | None:
    return _holding(contacts.path(home, conversation))


def live_contacts(home: Home) -> list[Contact]:
    """Oldest first. Those that no longer hold are removed, since they may have secrets."""
    found = []
    for file in home.contacts.glob("*.json"):
        with suppress(FileNotFoundError):
            seen = file.stat().st_mtime_ns
            if contact := _holding(file):
                found.append((seen, contact))
            elif file.stat().st_mtime_ns == seen:
                file.unlink()
    return [contact for _, contact in sorted(found, key=lambda entry: entry[0])]


def contact_of(engine: Engine, run: Run) -> Contact | None:
    if run.remote:
        return None
    agent = catalog.agents(engine.settings).get(run.agent)
    contact = agent and agent.contact(engine.home, run)
    contact = contact or live_contact(engine.home, run.conversation)
    return contact if contact and contact.run == run.id else None


def forget_contact(home: Home, run: Run) -> None:
    file = contacts.path(home, run.conversation)
    if (contact := contacts.read(file)) and contact.run == run.id:
        file.unlink(missing_ok=True)
