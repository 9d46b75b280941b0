"""The supervisor's side of `reporter.mjs` and `letterbox.mjs`."""

import asyncio
import json
from contextlib import closing
from dataclasses import replace

import msgspec

from ....recovery.contacts import Contact
from ....recovery.errors import HeelerError
from ....recovery.home import Home
from ...model.permissions import Permission
from ...model.signals import Blocked, Left, Ready, Signal
from ...sandbox import untrusted
from .. import vetting, waiting_hooks
from ..adapter import FINISH_WITH_TOOLS, Agent
from ..events import Event


class InProcessAgent(Agent):
    """One that loads a script of Heeler's, which reports its events and takes its messages."""

    announces_itself = has_channel = forks = opens_git_folders = interrupts = True
    how_to_finish = FINISH_WITH_TOOLS
    conversation_ids = vetting.UUID
    """Their pattern."""

    def from_sandbox(self, event: Event) -> Event:
        event = vetting.event(event, "conversation", "transcript", self.conversation_ids)
        if not (event.run and event.data["do"] == "arrive"):
            return event
        given = event.data["channel"]
        channel = {**given, "socket": vetting.temporary(event.home, event.run, given["socket"])}
        return replace(event, data={**event.data, "channel": channel})

    async def send(self, contact: Contact, text: str) -> None:
        # With no answer the agent has ended, and only its transcript can tell whether it took this.
        if (said := await _ask(contact, text)) not in ("", "taken"):
            raise HeelerError("send", said)

    async def answer(
        self, home: Home, contact: Contact, request: Permission, denial: str | None
    ) -> bool:
        decision = json.dumps({"allowed": not denial, "reason": denial}).encode()
        return waiting_hooks.reply(home, contact.run or "", request, decision)


def hear(event: Event) -> Signal:
    """A script calls most signals by their own names."""
    data = event.data
    conversation = data["conversation"]
    match data["do"]:
        case "arrive":
            given = data.get("channel", data)
            channel = {key: given[key] for key in ("socket", "aborts") if key in given}
            event.renew(conversation, data.get("transcript"), channel)
            return Ready(conversation=conversation, transcript=data.get("transcript"))
        case "leave":
            event.leave(conversation)
            return Left(conversation=conversation)
        case "permission":
            request = waiting_hooks.request_of(event, data["tool"], data["input"])
            return Blocked(conversation=conversation, reason=data["reason"], permission=request)
        case name:
            return msgspec.convert({**data, "signal": name}, Signal)


async def abort(contact: Contact) -> str:
    return await _ask(contact, {"abort": True})


async def _ask(contact: Contact, request: object) -> str:
    with untrusted.socket_at(contact.channel["socket"]) as socket:
        reader, writer = await asyncio.open_unix_connection(socket)
    with closing(writer):
        writer.write(json.dumps(request).encode() + b"\n")
        return (await reader.readline()).decode().strip()
