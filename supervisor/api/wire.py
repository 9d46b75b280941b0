"""The socket's messages: one JSON request a connection, then one or more JSON replies.

Between replies the supervisor sends a space each second, to show that it is alive. JSON ignores
it, and so does a client of any version.
"""

import re
from typing import IO, Any, Literal, Self

from msgspec import Raw, Struct, json

from ...recovery.errors import Exit, HeelerError, Refused
from ..version import VERSION
from .declaration import Upload

SIGN_OF_LIFE = b" "
UNCONFIRMED = "unconfirmed"
RESTARTING = "restarting"
"""The failure with which an outdated supervisor ends. It has done nothing for the request."""

# The most that a request may hold, whatever the configured limits say.
LARGEST_UPLOAD = 64 * 2**20


def read_upload(name: str, file: IO[bytes]) -> Upload:
    if len(data := file.read(LARGEST_UPLOAD + 1)) > LARGEST_UPLOAD:
        raise Refused(
            "limit", f"{name} is over the limit of {LARGEST_UPLOAD:,} bytes for any file."
        )
    return Upload(name, data)


def json_text(value: Any) -> str:
    """JSON need not escape these controls, but a terminal would obey them."""
    text = json.encode(value).decode()
    return re.sub(r"[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)


class Peer(Struct, frozen=True):
    """Who is at the other end of a connection. The system says so, and never the caller."""

    pid: int
    sandbox: str | None = None
    """If it is in one, the run that this belongs to, or empty for no run."""


class ToolSession(Struct, frozen=True, kw_only=True):
    """Marks a request as coming from `heeler mcp`."""

    id: str
    integrated: bool
    meta: dict[str, Any] = {}
    """What the agent sent beside this call's arguments."""
    peer: Peer | None = None
    """The relay that the tool server speaks for. Nobody else may name one."""


class Request(Struct, frozen=True, kw_only=True):
    command: str
    arguments: Raw
    cwd: str
    environment: bytes
    """NUL-separated, as a variable may hold any bytes."""
    version: str = VERSION
    tools: ToolSession | None = None
    progress: bool = False
    """The caller takes replies that only say how the call is going."""
    print_as: Literal["text", "json"] | None = None
    """The caller would rather have the command's output than its answer."""


class Failure(Struct, frozen=True):
    exit: Exit
    code: str
    message: str
    next: str | None
    problems: tuple[tuple[int, str], ...]
    details: dict[str, Any] = {}

    @classmethod
    def of(cls, error: HeelerError) -> Self:
        return cls(error.exit, error.code, error.message, error.next, error.problems, error.details)

    def error(self) -> HeelerError:
        error = HeelerError(self.code, self.message, self.next, self.problems)
        error.exit, error.details = self.exit, self.details
        return error


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    answer: Raw = Raw(b"null")
    failure: Failure | None = None
    progress: str | None = None
    printed: str | None = None
    """In place of the answer. Few commands have it, and those not always."""
