"""Reads an answer that comes in parts, because it may be too long for memory."""

from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from . import operations, views
from .client import Client, Disconnected
from .declaration import Operation

_Part = TypeVar("_Part", bound=views.Part)
_TRIES = 3


def parts(client: Client, operation: Operation[_Part]) -> Iterator[_Part]:
    """Of one answer. It asks again if the supervisor dies before the first."""
    for attempt in range(_TRIES):
        begun = False
        answers: Any = client.stream(operation, resuming=attempt > 0)
        with suppress(Disconnected), closing(answers):
            for part in answers:
                begun = True
                yield replace(part, more=UNSET)
                if part.more is not True:
                    return
        if begun:
            break
    raise Disconnected


def result_pieces(client: Client, run: str, turn: int) -> Iterator[str]:
    return (part.text for part in parts(client, operations.ResultText(run=run, turn=turn)))
