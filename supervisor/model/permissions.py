"""An agent's request to use a tool, which the operator can answer from outside its pane."""

import shlex
from typing import Any, Literal

from msgspec import Struct, json

from ..text import printable

Decision = Literal["allow", "deny"]

_LARGEST = 2**17
"""In bytes. A request is part of its run's record, which is written with each change."""


class Permission(Struct, frozen=True, kw_only=True):
    id: str
    """Names this very request to its agent's adapter. No other request of its run has it."""
    tool: str
    arguments: dict[str, Any]

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def fits(self) -> bool:
        """A larger one is left to the dialog in its pane."""
        return len(json.encode(self)) <= _LARGEST

    @property
    def spelled_out(self) -> list[tuple[str, str]]:
        """Each argument, with nothing left out and nothing that could steer a terminal."""
        return [
            (_exactly(name), _exactly(it if isinstance(it, str) else json.encode(it).decode()))
            for name, it in self.arguments.items()
        ]

    @property
    def question(self) -> str:
        """In one line, in which `↵` stands for a line's end."""
        arguments = " · ".join(f"{name}: {value}" for name, value in self.spelled_out)
        return f"Allow {_exactly(self.tool)}? {arguments}".replace("\n", "↵").rstrip(" ")

    def how_to_allow(self, run: str) -> str:
        return shlex.join(["heeler", "answer", run, "allow", "--request", self.id])


def _exactly(text: str) -> str:
    return printable(text.replace("\r", "␍"))
