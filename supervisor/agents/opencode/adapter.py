"""Talks to Heeler's plugin in OpenCode, and reads the log that it keeps."""

from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import msgspec

from ....recovery.contacts import Contact
from ...model.signals import Signal
from ...system import processes
from .. import adapter
from ..adapter import Invocation, Launch, Needs
from ..conversations import Conversation, newest_in_use
from ..events import Event
from ..in_process import channel
from ..in_process.allowances import with_limits
from ..json_lines import latest
from . import conversations, invocation, sandboxing, stray_plugins

_PROCESSES = ("opencode", "opencode.exe", ".opencode")
"""Its name depends on how it was installed."""


class _Entry(msgspec.Struct):
    timestamp: datetime
    said: str = ""
    final: bool = False


def _speaks(entry: _Entry) -> str:
    return entry.said


class OpenCode(channel.InProcessAgent):
    name = program = "opencode"
    oldest_version = newest_tested = (1, 19, 5)
    seconds_to_start = 60  # It takes several CPU-seconds, and a plan starts several at once.
    seems_open = "A running OpenCode is taken to have the newest one in its folder."
    silence = "At its first start, OpenCode waits until it has downloaded a package for plugins."
    conversation_ids = conversations.ID

    def invocation(self, launch: Launch) -> Invocation:
        stray_plugins.refuse(launch)
        return invocation.for_launch(launch, self.program)

    def sandbox_needs(self, launch: Launch) -> Needs:
        return sandboxing.needs(launch)

    async def interrupt(self, contact: Contact, press: Callable[[str], Awaitable[None]]) -> None:
        await channel.abort(contact)

    def hear(self, event: Event) -> Signal | None:
        signal, response = channel.hear(event), event.data.get("response")
        return with_limits(signal, response, event.at) if response else signal

    def rescue(self, transcript: Path, since: datetime) -> str | None:
        last = latest(transcript, _Entry, _speaks)
        return last.said if last and last.final and last.timestamp > since else None

    def last_words(self, transcript: str) -> str:
        return last.said if (last := latest(Path(transcript), _Entry, _speaks)) else ""

    def conversations(
        self, environment: Mapping[str, str], roots: Sequence[Path]
    ) -> Iterable[Conversation]:
        return conversations.stored(environment)

    def open_conversations(
        self, environment: Mapping[str, str], found: Sequence[Conversation], known: Container[int]
    ) -> set[str]:
        return newest_in_use(found, processes.working_folders(*_PROCESSES), known)

    def integration(
        self, environment: Mapping[str, str], *, remove: bool
    ) -> dict[Path, str | None]:
        tools, skills = adapter.tool_command(integrated=True), str(adapter.SKILLS)
        loader = invocation.loader("plugin.ts", "server", tools=tools, skills=skills)
        home = conversations.folder(environment, "config")
        commands = adapter.installed_commands(home / "commands", remove=remove)
        return {home / "plugins" / "heeler.ts": None if remove else loader, **commands}
