"""Claude Code as an agent."""

import time
from collections.abc import Awaitable, Callable, Container, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path

import msgspec

from ....recovery.contacts import Contact
from ....recovery.home import Home
from ...model.permissions import Permission
from ...model.runs import Outcome, RunState, Usage
from ...model.signals import Signal
from .. import vetting
from ..adapter import FINISH_WITH_TOOLS, Agent, Invocation, Launch, Needs
from ..conversations import Conversation
from ..events import Event
from . import (
    allowances,
    conversations,
    events,
    inbox,
    integration,
    observation,
    permissions,
    sandboxing,
    status,
    usage,
)
from . import transcript as transcripts
from .invocation import TRUSTED, for_launch, profiles_settings, why_no_hooks


class Claude(Agent):
    name = program = "claude"
    oldest_version = newest_tested = (2, 1, 358)
    announces_itself = has_channel = forks = adds_git_excludes = True
    interrupts = counts_late = True
    longest_message = inbox.LONGEST_MESSAGE
    limit_prompt = allowances.PROMPT
    silence = "A dialog may hold it up, or your organisation's settings may forbid its hooks."
    how_to_finish = FINISH_WITH_TOOLS

    def __init__(self) -> None:
        self._pace = inbox.Pace()

    def invocation(self, launch: Launch) -> Invocation:
        return for_launch(self.program, launch)

    def sandbox_needs(self, launch: Launch) -> Needs:
        return sandboxing.needs(launch, profiles_settings(launch))

    def trust_on_host(
        self, environment: Mapping[str, str], repo: str, names: Container[str]
    ) -> dict[str, str]:
        project = sandboxing.users_state(environment).get("projects", {}).get(repo, {})
        obeyed = ".claude" in names or ".mcp.json" in names
        return TRUSTED if project.get("hasTrustDialogAccepted") or not obeyed else {}

    def from_sandbox(self, event: Event) -> Event:
        return vetting.event(event, "session_id", "transcript_path")

    async def send(self, contact: Contact, text: str) -> None:
        await inbox.send(contact, text, self._pace)

    async def answer(
        self, home: Home, contact: Contact, request: Permission, denial: str | None
    ) -> bool:
        return permissions.answer(home, contact, request, denial)

    async def interrupt(self, contact: Contact, press: Callable[[str], Awaitable[None]]) -> None:
        # Only this key also ends a running command. Twice at rest, it would open a menu.
        if status.read(contact.channel["status"]).doing in ("busy", "waiting"):
            await press("Escape")

    def receipt(self, line: bytes, sent: datetime) -> datetime | None:
        return transcripts.receipt(line)

    def hear(self, event: Event) -> Signal | None:
        return events.hear(event)

    def observe(self, contact: Contact, state: RunState) -> Signal | None:
        return observation.unsignalled(
            contact, state, status.read(contact.channel["status"]), time.time()
        )

    def count(self, folder: Path, transcript: Path, *, final: bool) -> Usage | None:
        # The status line comes before the transcript has the reply, and not at all after the end.
        with usage.ledger(folder, needed=False) as ledger:
            ledger.catch_up(transcript, final=final)
            return msgspec.convert(ledger.usage, Usage)

    def why_silent(self, launch: Launch) -> str | None:
        return why_no_hooks(launch)

    def rescue(self, transcript: Path, since: datetime) -> str | None:
        last = transcripts.ending(transcript, since)
        return last.text if last and last.outcome is Outcome.OK else None

    def last_words(self, transcript: str) -> str:
        return transcripts.last_words(Path(transcript))

    def conversations(
        self, environment: Mapping[str, str], roots: Sequence[Path]
    ) -> Iterable[Conversation]:
        return conversations.stored(environment, roots)

    def open_conversations(
        self, environment: Mapping[str, str], found: Sequence[Conversation], known: Container[int]
    ) -> set[str]:
        return conversations.open_ones(environment)

    def integration(
        self, environment: Mapping[str, str], *, remove: bool
    ) -> dict[Path, str | None]:
        return integration.wanted_files(environment, remove=remove)
