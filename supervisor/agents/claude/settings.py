"""Claude Code's JSON settings: reading them, and the entries that are Heeler's."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from .. import hooks as hook_script
from .. import waiting_hooks
from ..adapter import LONGEST_TOOL_CALL, TOOL_SERVER
from ..settings_files import Table, unreadable

HOOK = "supervisor.agents.claude.hook"
TOOLS_RULE = f"mcp__{TOOL_SERVER}"


def parse(source: object, text: str | bytes) -> Table:
    try:
        table = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise unreadable(source, error) from None
    if not isinstance(table, dict):
        raise unreadable(source, "it must hold an object")
    return table


def merged(under: Any, over: Any) -> Any:
    """As Claude Code lays one file of settings over another."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merged(under.get(key), value) for key, value in over.items()}
    return under + over if isinstance(under, list) and isinstance(over, list) else over


def hook_command(*arguments: str) -> str:
    return hook_script.command("claude", *arguments)


def hooks(events: Iterable[str], *arguments: str) -> dict[str, list[Table]]:
    handler = {"type": "command", "command": hook_command(*arguments), "timeout": 30}
    # This one runs beside its dialog, and waits for an answer from outside.
    waits = f"export {waiting_hooks.WAITS}=1; {handler['command']}"
    special = {"PermissionRequest": {"command": waits, "timeout": waiting_hooks.LONGEST_WAIT}}
    return {event: [{"hooks": [handler | special.get(event, {})]}] for event in events}


def tool_server(command: Sequence[str]) -> Table:
    return {
        "type": "stdio",
        "command": command[0],
        "args": list(command[1:]),
        "alwaysLoad": True,
        "timeout": LONGEST_TOOL_CALL * 1000,
    }


def reading_rule(folder: Path) -> str:
    """Allows reading everything in a folder. The rule takes a gitignore pattern."""
    pattern = "".join(f"\\{each}" if each in "\\*?[]" else each for each in str(folder))
    # And has escapes of its own on top of that.
    escaped = "".join(f"\\{each}" if each in "\\()" else each for each in pattern)
    return f"Read(/{escaped}/**)"
