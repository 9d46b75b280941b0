"""The socket's messages: one JSON request a connection, then one or more JSON replies."""

from typing import Self

from msgspec import Raw, Struct

from ...recovery.errors import Exit, HeelerError

# The most that a request may hold, whatever the configured limits say.
LARGEST_UPLOAD = 64 * 2**20


class Request(Struct, frozen=True, kw_only=True):
    command: str
    arguments: Raw
    pid: int
    cwd: str
    environment: bytes
    """NUL-separated, as a variable may hold any bytes."""


class Failure(Struct, frozen=True):
    exit: Exit
    code: str
    message: str
    next: str | None
    problems: tuple[tuple[int, str], ...]

    @classmethod
    def of(cls, error: HeelerError) -> Self:
        return cls(error.exit, error.code, error.message, error.next, error.problems)

    def error(self) -> HeelerError:
        error = HeelerError(self.code, self.message, self.next, self.problems)
        error.exit = self.exit
        return error


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    answer: Raw = Raw(b"null")
    failure: Failure | None = None
