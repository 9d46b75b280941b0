"""Codex as an agent: a private app server for each run, with Codex's own screen attached to it."""

from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from ....recovery.contacts import Contact
from ....recovery.files import make_folder, write_whole
from ....recovery.home import Home
from ...model.permissions import Permission
from ...model.runs import Outcome, Run, RunState
from ...model.signals import Result, Signal
from ...startup import python_module
from ..adapter import FINISH_WITH_TOOLS, Agent, Invocation, Launch, Needs
from ..conversations import Conversation
from ..events import Event, Listener
from . import channel, conversations, following, hook_events, integration, permissions, sandboxing
from .invocation import SERVING_FILE, SETUP_FILE, for_launch
from .server import LONGEST_INPUT
from .transcript import final_text, last_words, latest_outcome


class Codex(Agent):
    name = "codex"
    program = "codex"
    oldest_version = newest_tested = (0, 177, 3)
    announces_itself = True
    has_channel = forks = opens_git_folders = True
    interrupts, reports_cost = True, False
    longest_message = LONGEST_INPUT
    seems_open = "Its daemon keeps one open for about a minute after you quit."
    silence = "It may be waiting for you to log in, or its app server may not have started."
    how_to_finish = FINISH_WITH_TOOLS

    def invocation(self, launch: Launch) -> Invocation:
        make_folder(launch.home.sockets)
        sandboxing.bring_out_if_lifted(launch)
        file = launch.folder / SETUP_FILE
        write_whole(file, msgspec.json.encode(for_launch(self.program, launch)))
        host = [*python_module("supervisor.agents.codex.host"), str(file)]
        return Invocation(host, keeps_supervisor=True)

    def sandbox_needs(self, launch: Launch) -> Needs:
        return sandboxing.needs(launch)

    def is_followed(self, home: Home, run: Run) -> bool:
        # A host that Heeler 0.1.0 started writes no such file, and follows its server itself.
        serves = run.sandbox or (home.run_folder(run.id) / SERVING_FILE).exists()
        return serves or run.state is RunState.STARTING

    async def follow(self, listener: Listener) -> None:
        await following.follow(listener)

    async def send(self, contact: Contact, text: str) -> None:
        await channel.send(contact, text)

    async def answer(
        self, home: Home, contact: Contact, request: Permission, denial: str | None
    ) -> bool:
        return await permissions.answer(contact, request, denial)

    async def interrupt(self, contact: Contact, press: Callable[[str], Awaitable[None]]) -> None:
        await channel.interrupt(contact)

    def hear(self, event: Event) -> Signal | None:
        return hook_events.hear(event)

    def observe(self, contact: Contact, state: RunState) -> Signal | None:
        # An API error fires no hook. A run needs none: its server tells everything.
        if contact.run or not contact.transcript or state is not RunState.WORKING:
            return None
        # Any other end may be the last turn's, since the transcript lags behind the hooks.
        failed = latest_outcome(Path(contact.transcript)) is Outcome.FAILED
        return Result(outcome=Outcome.FAILED) if failed else None

    def rescue(self, transcript: Path, since: datetime) -> str | None:
        return final_text(transcript, since)

    def last_words(self, transcript: str) -> str:
        return last_words(Path(transcript))

    def conversation_in(self, meta: Mapping[str, Any]) -> str | None:
        # Codex's own subagents have threads of their own, in their parent's session.
        return meta.get("sessionId")

    def conversations(
        self, environment: Mapping[str, str], roots: Sequence[Path]
    ) -> Iterable[Conversation]:
        return conversations.stored(environment, roots)

    def open_conversations(
        self, environment: Mapping[str, str], found: Sequence[Conversation], known: Container[int]
    ) -> set[str]:
        return conversations.open_ones(environment, (each.id for each in found))

    def integration(
        self, environment: Mapping[str, str], *, remove: bool
    ) -> dict[Path, str | None]:
        return integration.wanted_files(environment, remove=remove)
