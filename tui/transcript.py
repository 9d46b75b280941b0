"""Runs a command as the CLI would, and keeps what it prints."""

from typing import Any

import msgspec

from ..recovery.errors import Exit, Refused
from ..supervisor.api.client import Client
from ..supervisor.api.declaration import Operation
from ..supervisor.api.views import View
from ..supervisor.api.wire import UNCONFIRMED
from .cli.console import Console
from .cli.performers import perform


class _Transcript(Console):
    def __init__(self, client: Client) -> None:
        super().__init__(as_json=False)
        self.home, self.client = client.home, client
        self.said: list[str] = []

    def say(self, text: str) -> None:
        self.said += [text] if text else []

    def warn(self, view: View) -> None:
        self.said += [f"Warning: {warning}" for warning in getattr(view, "warnings", ())]

    def show_exactly(self, view: View, text: str) -> Exit:
        self.say(text)
        return Exit.OK

    def show_line(self, view: View) -> None:
        self.say(msgspec.json.encode(view).decode())

    def confirm(self, question: str) -> None:
        """The cockpit asks, and on a yes runs the command again."""
        raise Refused(UNCONFIRMED, "\n".join([*self.said, question]))


def printed_by(client: Client, operation: Operation[Any]) -> str:
    perform(console := _Transcript(client), operation)
    return "\n".join(console.said).rstrip()
