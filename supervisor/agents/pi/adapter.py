"""Starts Pi with Heeler's extension, and talks to that."""

import json
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from ....recovery.contacts import Contact
from ....recovery.files import make_folder, write_whole
from ...model.signals import Signal
from ...startup import python_module
from .. import adapter, hooks, private_home
from ..adapter import Invocation, Launch, Needs
from ..conversations import Conversation
from ..events import Event
from ..in_process import channel
from ..in_process.allowances import with_limits
from ..json_lines import latest
from . import conversations, sandboxing

_READING = ["read", "grep", "find", "ls"]
# Pi has no search of its own, and only a name tells what an extension's tool does. `search_*` would
# take in `search_replace`.
_SEARCHING = ["search", "*_search", "*-search", "websearch", "search_web", "get_search_content"]
_FETCHING = ["web_fetch", "webfetch", "fetch_content", "fetch_url"]
_TOOLS = {"read": _READING, "research": [*_READING, *_SEARCHING, *_FETCHING]}
_WITHHELD = ["bash", "powershell", "edit", "write", "tool_search"]
"""The last is Pi's own search for tools, which a pattern above would turn on."""
_OWN, _ORIGINAL = "adopted.jsonl", "original/conversation.jsonl"


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: Any = ()
    stop_reason: str | None = None


class _Entry(msgspec.Struct):
    timestamp: datetime
    message: _Message | None = None


def _is_message(entry: _Entry) -> bool:
    return entry.message is not None


def _words(entry: _Entry) -> str:
    parts = entry.message.content if entry.message and entry.message.role == "assistant" else ()
    return "\n".join(part["text"] for part in parts if "text" in part)


class Pi(channel.InProcessAgent):
    name = program = "pi"
    oldest_version, newest_tested = (1, 10), (1, 10, 0)
    seems_open = "A running Pi is taken to have the newest one in its folder."
    silence = "An extension may have failed to load, or may be waiting for an answer."

    def invocation(self, launch: Launch) -> Invocation:
        run, extension = launch.run, launch.folder / "heeler.ts"
        settings = _loader(
            run=run.id,
            prompt=str(launch.prompt_file),
            tools=launch.has_tools and adapter.tool_command(),
            skill=run.access == "lead" and str(adapter.SKILLS),
            web=run.access == "research",
            confined=run.access == "write" and run.workspace.path,
            writable=launch.commit_folders,
            allow=launch.profile.allow,
        )
        write_whole(extension, settings.encode())
        sessions = make_folder(adapter.conversation_folder(launch.home, run))
        command = [self.program, "--extension", str(extension), "--session-dir", str(sessions)]
        if launch.resumes and not Path(run.transcript or "").is_relative_to(sessions):
            # An id is looked for only in `--session-dir`.
            command += ["--session", private_home.within_reach(launch, run.transcript or "", _OWN)]
        else:
            if launch.forks:
                original = private_home.within_reach(launch, launch.forks.transcript, _ORIGINAL)
                command += ["--fork", original]
            command += ["--session-id", run.conversation]
        if run.access != "lead" or launch.wary:
            # Each worktree is a new folder, where Pi would ask whether to trust its `.pi`.
            command.append("--no-approve")
        if tools := _TOOLS.get(run.access):
            tools = [*tools, *launch.profile.tools, f"mcp__{adapter.TOOL_SERVER}__*"]
            command += ["--tools", ",".join(tools), "--exclude-tools", ",".join(_WITHHELD)]
        if run.model:
            command += ["--model", run.model]
        return Invocation([*command, *launch.profile.args])

    def sandbox_needs(self, launch: Launch) -> Needs:
        return sandboxing.needs(launch)

    async def interrupt(self, contact: Contact, press: Callable[[str], Awaitable[None]]) -> None:
        # An earlier release's extension cannot.
        await (channel.abort(contact) if "aborts" in contact.channel else press("Escape"))

    def hear(self, event: Event) -> Signal | None:
        return with_limits(channel.hear(event), event.data.get("response") or {}, event.at)

    def rescue(self, transcript: Path, since: datetime) -> str | None:
        last = latest(transcript, _Entry, _is_message)
        if last and last.message and last.message.stop_reason == "stop" and last.timestamp > since:
            return _words(last)
        return None

    def last_words(self, transcript: str) -> str:
        return _words(last) if (last := latest(Path(transcript), _Entry, _words)) else ""

    def conversations(
        self, environment: Mapping[str, str], roots: Sequence[Path]
    ) -> Iterable[Conversation]:
        return conversations.stored(environment, roots)

    def open_conversations(
        self, environment: Mapping[str, str], found: Sequence[Conversation], known: Container[int]
    ) -> set[str]:
        return conversations.open_ones(found, known)

    def integration(
        self, environment: Mapping[str, str], *, remove: bool
    ) -> dict[Path, str | None]:
        loader = _loader(tools=adapter.tool_command(integrated=True), skill=str(adapter.SKILLS))
        home = conversations.user_folder(environment)
        commands = adapter.installed_commands(home / "prompts", remove=remove)
        return {home / "extensions" / "heeler.ts": None if remove else loader, **commands}


def _loader(**settings: object) -> str:
    """An extension that loads the packaged one with these settings."""
    hook = python_module("supervisor.agents.pi.hook")
    given = {"hook": hook, "server": adapter.TOOL_SERVER, "timeout": adapter.LONGEST_TOOL_CALL}
    given["events"] = hooks.script("pi")
    given |= {name: value for name, value in settings.items() if value}
    return (
        f"import heeler from {json.dumps(str(Path(__file__).with_name('extension.ts')))};\n\n"
        f"export default (pi) => heeler(pi, {json.dumps(given, indent=2)});\n"
    )
