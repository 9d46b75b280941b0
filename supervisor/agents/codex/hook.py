"""The hook of a Codex that the user starts. Codex gives it the event on standard input."""

import json
import os
import sys
from typing import Any

from ..hooks import Hook


def _handle(event: dict[str, Any], codex_home: str) -> None:
    # Codex's own subagents fire hooks in their parent's name, and a passing thread has no file.
    if event.get("agent_id") or not event.get("transcript_path"):
        return
    hook = Hook(None, event["session_id"])
    match event["hook_event_name"]:
        case "SessionStart":
            hook.arrive("codex", os.getppid(), event["transcript_path"], {"home": codex_home})
            hook.print_catalog()
        case "UserPromptSubmit":
            hook.signal("working")
        case "Stop":
            hook.signal("result", outcome="ok")
        case "Interrupt":
            hook.signal("result", outcome="aborted")
        case "SessionEnd":
            hook.leave()


if __name__ == "__main__":
    _handle(json.load(sys.stdin.buffer), sys.argv[1])
