"""Hands a message to the socket on which Claude Code takes messages from other sessions."""

import asyncio
import json
import time
from contextlib import closing, suppress

from ....recovery.contacts import Contact
from ....recovery.errors import HeelerError
from ...sandbox import untrusted
from ...system import processes
from . import status

# A line of a million characters is known to get through, and JSON may double a text.
LONGEST_MESSAGE = 400_000


class Pace:
    """An inbox takes 30 messages at once and then one in two seconds. It drops the rest unsaid.

    This allows half that burst, as a supervisor that has just ended may have used the other half.
    """

    _BURST, _SECONDS_EACH = 15, 2.1

    def __init__(self) -> None:
        self._rested: dict[str, float] = {}

    def delay(self, inbox: str, now: float) -> float:
        """Books one message, and says for how many seconds to hold it back."""
        self._rested = {key: then for key, then in self._rested.items() if then > now}
        rested = self._rested[inbox] = self._rested.get(inbox, now) + self._SECONDS_EACH
        return max(0, rested - now - self._BURST * self._SECONDS_EACH)


async def send(contact: Contact, text: str, pace: Pace) -> None:
    if not contact.channel["socket"]:
        raise HeelerError("send", "this Claude Code has no inbox: cross-session messaging is off")
    await asyncio.sleep(pace.delay(contact.channel["socket"], time.monotonic()))
    await _until_no_dialog(contact)
    frames = (
        {"type": "auth", "token": contact.channel["token"]},
        # Without `later`, it would be tucked into the result of whatever tool runs next.
        {"type": "user", "priority": "later", "message": {"role": "user", "content": text}},
    )
    with untrusted.socket_at(contact.channel["socket"]) as socket:
        reader, writer = await asyncio.open_unix_connection(socket)
    with closing(writer):
        for frame in frames:
            writer.write(json.dumps(frame, ensure_ascii=False).encode(errors="replace") + b"\n")
        await writer.drain()
        # It never answers, but hangs up once it has read everything. By now it may have the
        # message, so only its transcript can tell.
        with suppress(OSError):
            writer.write_eof()
            await reader.read()


async def _until_no_dialog(contact: Contact) -> None:
    """The inbox is the process's, and a dialog such as /resume may change its conversation."""
    process = processes.identify(contact.pid)
    while (now := status.read(contact.channel["status"])).doing == "waiting":
        if not (process and processes.alive(process)):
            raise HeelerError("send", "Claude Code has ended")
        await asyncio.sleep(0.05)
    if now.conversation not in ("", contact.conversation):
        raise HeelerError("send", "Claude Code has opened another conversation")
