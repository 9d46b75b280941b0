"""Checks what a sandboxed agent says of itself. Any command in its sandbox can have said it.

Each raises `ValueError` for what cannot be the run's own.
"""

import re
from dataclasses import replace
from pathlib import Path

from ...recovery import contacts
from ...recovery.files import make_folder
from ...recovery.home import Home
from ..model.runs import Run
from ..sandbox.keeper_input import HOOK_DIGITS
from . import private_home
from .events import Event, NotYet

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def event(given: Event, conversation_key: str, transcript_key: str, ids: str = UUID) -> Event:
    """With the pid of its pane. The keys name the fields of its data that must be the run's."""
    home, run, data = given.home, given.run, given.data
    assert run
    if not (run.pane or given.final):
        raise NotYet
    conversation(home, run, data[conversation_key], ids)
    if data.get(transcript_key) is not None:
        transcript(home, run, data[transcript_key])
    return replace(
        given,
        pid=pid(run),
        inner_pid=given.pid,
        hook=str(int(given.hook[-HOOK_DIGITS:])),
        folder=str(private_home.path_of(home, run)),
        socket=given.socket and temporary(home, run, given.socket),
    )


def pid(run: Run) -> int:
    """Its pane's process lasts as long as the sandbox, whose own pids mean nothing outside."""
    return run.pane.process.pid if run.pane else 0


def conversation(home: Home, run: Run, name: str, ids: str = UUID) -> str:
    """One that it has had, or that nobody has. Otherwise it could pass for another parent."""
    had = home.run_folder(run.origin) / "conversations"
    if name != run.conversation and not re.fullmatch(ids, name):
        raise ValueError(f"{name!r} is not a conversation's id")
    if not (had / name).exists():
        taken = contacts.path(home, name).exists() or (home.artifacts / name).exists()
        if taken and name != run.conversation:
            raise ValueError(f"the conversation {name} is another's")
        (make_folder(had) / name).touch(mode=0o600)
    return name


def transcript(home: Home, run: Run, path: str) -> str:
    if not private_home.is_own(home, run, path):
        raise ValueError(f"{path} is not in its conversation's folder")
    return path


def temporary(home: Home, run: Run, path: str) -> str:
    """Where a file or a socket of its `/tmp` is, seen from outside."""
    if ".." in (within := Path(path).relative_to("/tmp")).parts:
        raise ValueError(f"{path} is not in its temporary folder")
    return str(home.live_sandboxes / run.id / "tmp" / within)
