"""Claude Code's permission dialogs: what each asks, and an answer from outside its pane."""

import json
import time
from pathlib import Path
from typing import Any

from ....recovery.contacts import Contact
from ....recovery.home import Home
from ...model.permissions import Permission
from ...model.signals import Blocked
from .. import waiting_hooks
from ..events import Event, NotYet
from . import status

_SECONDS_TO_SHOW_A_DIALOG = 2
_NEED_MORE_THAN_A_YES = ("AskUserQuestion", "ExitPlanMode")


def hear(event: Event, status_file: Path) -> Blocked | None:
    """The hook runs beside the dialog, which another hook may yet make needless."""
    tool, arguments = event.data["tool_name"], event.data["tool_input"]
    shown = _is_shown(status_file, event.at)
    if not shown and event.at <= time.time() < event.at + _SECONDS_TO_SHOW_A_DIALOG:
        raise NotYet
    request = waiting_hooks.request_of(event, tool, arguments)
    request = request if shown and tool not in _NEED_MORE_THAN_A_YES else None
    waiting_hooks.release(event, own=not request)
    conversation, reason = event.data["session_id"], question(tool, arguments)
    return Blocked(conversation=conversation, reason=reason, permission=request) if shown else None


def answer(home: Home, contact: Contact, request: Permission, denial: str | None) -> bool:
    """After a yes in the pane the hook goes on waiting, so only the status tells."""
    if not _is_shown(Path(contact.channel["status"]), waiting_hooks.asked_at(request)):
        return False
    decision = {"behavior": "deny", "message": denial} if denial else {"behavior": "allow"}
    output = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}
    return waiting_hooks.reply(home, contact.run or "", request, json.dumps(output).encode())


def _is_shown(status_file: Path, asked: float) -> bool:
    now = status.read(status_file)
    return now.doing == "waiting" and now.since < asked + _SECONDS_TO_SHOW_A_DIALOG


def question(tool: str, arguments: dict[str, Any]) -> str:
    if tool == "AskUserQuestion":
        return " ".join(each["question"] for each in arguments["questions"])
    subjects = (arguments.get(key) for key in ("command", "file_path", "notebook_path", "url"))
    subject = next(filter(None, subjects), None)
    return f"Allow {tool}: {subject}?" if subject else f"Allow {tool}?"
