"""What a relay and the tool server say to each other: lines of fields, with tabs between them.

    relay   ID  INTEGRATED  ENVIRONMENT     first, once the supervisor has admitted it
    relay   KEY  NOTE  FOLDER  MESSAGE      a message of the agent's
    relay                                   an empty line: the agent has hung up
    server  KEY  NOTE  MESSAGE              a new note for that key, and maybe a message to pass on

The environment and the folder are in hexadecimal. Between lines the server sends spaces, to show
that it is alive. A note is all that the next server will know of a message:

    new        Nothing has been done for it.
    begun      It may have been done, so it is done again only if that is harmless.
    opening    It is part of the handshake, and has been answered.
    done       The relay forgets it.
    {...}      A subagent has been given its task, and this is the wait for its result.
"""

import os
from contextlib import suppress
from typing import Any, NamedTuple, Self

import msgspec

from ....recovery.errors import HeelerError
from ... import environments


class Introduction(NamedTuple):
    id: str
    integrated: bool
    environment: environments.Environment

    @classmethod
    def read(cls, line: bytes) -> Self:
        name, integrated, packed = line.decode().split("\t")
        return cls(name, integrated == "1", environments.unpack(bytes.fromhex(packed)))


class Envelope(msgspec.Struct):
    """As much of a message as tells a request from a notification or an answer."""

    id: int | str | None = None
    method: str | None = None

    @classmethod
    def of(cls, message: str) -> Self:
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(message, type=cls)
        return cls()


class Line(msgspec.Struct):
    key: int
    note: bytes
    folder: str
    """Empty if it has been deleted."""
    message: str
    envelope: Envelope
    left: bool = False
    """For the next server."""

    @classmethod
    def read(cls, line: bytes) -> Self:
        key, note, folder, data = line.split(b"\t", 3)
        message = data.decode(errors="replace")
        path = os.fsdecode(bytes.fromhex(folder.decode()))
        return cls(int(key), note, path, message, Envelope.of(message))

    @property
    def is_request(self) -> bool:
        return self.envelope.id is not None and bool(self.envelope.method)

    @property
    def cancels(self) -> int | str | None:
        if self.envelope.method == "notifications/cancelled":
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(self.message, type=_Cancellation).params.request_id
        return None


class _Cancelled(msgspec.Struct, rename="camel"):
    request_id: int | str


class _Cancellation(msgspec.Struct):
    params: _Cancelled


def order(key: int, note: bytes, message: bytes = b"") -> bytes:
    return b"%d\t%s\t%s\n" % (key, note, message)


def tool_result(answer: object, *, is_error: bool = False) -> dict[str, Any]:
    text = msgspec.json.format(msgspec.json.encode(answer), indent=0).decode()
    return {"content": [{"type": "text", "text": text}], "isError": is_error}


def tool_error(error: HeelerError) -> dict[str, Any]:
    failure = {"code": error.code, "message": error.message, "next": error.next}
    return tool_result({"error": failure}, is_error=True)
