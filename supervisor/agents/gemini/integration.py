"""What makes a Gemini CLI that the user starts a parent. Its `settings.json` is left alone."""

import json
from collections.abc import Mapping
from pathlib import Path

from ...model.signals import Left, Ready, Result, Signal, Working
from .. import adapter, hooks
from ..events import Event
from .conversations import user_folder

_EVENTS = ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd")
_POLICY = f"""# Written by `heeler integrate`.
[[rule]]
mcpName = "{adapter.TOOL_SERVER}"
toolName = "*"
decision = "allow"
priority = 100
"""


def wanted_files(environment: Mapping[str, str], *, remove: bool) -> dict[Path, str | None]:
    folder = user_folder(environment)
    extension = folder / "extensions" / adapter.TOOL_SERVER
    program, *arguments = adapter.tool_command(integrated=True)
    server = {"command": program, "args": arguments, "timeout": adapter.LONGEST_TOOL_CALL * 1000}
    manifest = {"name": extension.name, "version": "1", "mcpServers": {extension.name: server}}
    hook = {"type": "command", "name": "heeler", "command": hooks.command("gemini")}
    events = {"hooks": {event: [{"hooks": [hook]}] for event in _EVENTS}}
    # In this order, their removal leaves no empty extension for it to complain of.
    files = {
        extension / "hooks/hooks.json": json.dumps(events, indent=2) + "\n",
        extension / "gemini-extension.json": json.dumps(manifest, indent=2) + "\n",
        folder / "policies/heeler.toml": _POLICY,
    }
    commands = adapter.installed_commands(folder / "commands", remove=remove, suffix=".toml")
    return {
        **{file: None if remove else text for file, text in files.items()},
        **{file: text and _as_toml(text) for file, text in commands.items()},
        **adapter.installed_skills(folder / "skills", remove=remove),
    }


def _as_toml(command: str) -> str:
    _, head, prompt = command.split("---\n", 2)
    description = head.partition("description: ")[2].partition("\n")[0]
    prompt = prompt.replace("$ARGUMENTS", "{{args}}")
    return f"description = {json.dumps(description)}\nprompt = '''\n{prompt}'''\n"


def hear(event: Event) -> Signal:
    """Its hooks tell which conversation calls the tools. They are no channel for messages."""
    conversation, name = event.data["session_id"], event.data["hook_event_name"]
    if name == "SessionEnd":
        event.leave(conversation)
        return Left(conversation=conversation)
    event.renew(conversation, event.data.get("transcript_path"), {})
    kind = {"SessionStart": Ready, "BeforeAgent": Working, "AfterAgent": Result}[name]
    return kind(conversation=conversation)
