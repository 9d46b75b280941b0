"""The errors that Heeler shows: what happened, what to do next, and an exit code."""

import errno
import os
from enum import IntEnum

FREE_SOME = "Free some space. `heeler gc --all` empties Heeler's trash."


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    REFUSED = 3
    TIMED_OUT = 4
    NEEDS_OPERATOR = 5


class HeelerError(Exception):
    """Something went wrong that a person can understand and act on."""

    exit = Exit.FAILED

    def __init__(
        self,
        code: str,
        message: str,
        next: str | None = None,
        problems: tuple[tuple[int, str], ...] = (),
    ) -> None:
        super().__init__(message)
        self.code = code
        # It may name a file whose bytes are not UTF-8, which could be neither stored nor sent.
        self.message = message.encode(errors="replace").decode()
        self.next = next
        self.problems = problems
        """For a bad file: each line number, and what is wrong there."""
        self.details: dict[str, object] = {}
        """More fields for its JSON."""

    @property
    def in_full(self) -> str:
        """What happened, and what to do next."""
        gap = "\n" if "\n" in self.message else " "
        return f"{self.message}{gap}{self.next}" if self.next else self.message


class BadInput(HeelerError):
    exit = Exit.BAD_INPUT


class Refused(HeelerError):
    """A rule or a limit forbids it."""

    exit = Exit.REFUSED


class TimedOut(HeelerError):
    """The wait is over, and the work goes on."""

    exit = Exit.TIMED_OUT


class NeedsOperator(HeelerError):
    """It can go on once a person has done something."""

    exit = Exit.NEEDS_OPERATOR


def ran_out(error: BaseException) -> bool:
    """Of space, of inodes or of quota."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def lacks_room(error: BaseException) -> bool:
    """As `ran_out`, also where git or a host has put that into words."""
    said = error.message if isinstance(error, HeelerError) else ""
    return ran_out(error) or any(os.strerror(it) in said for it in (errno.ENOSPC, errno.EDQUOT))


def explain(error: Exception) -> HeelerError:
    """Any exception, in the form that is shown to people."""
    if isinstance(error, HeelerError):
        return error
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        remedy = FREE_SOME if ran_out(error) else None
        return HeelerError("system", f"{error.strerror or error}{where}", remedy)
    return HeelerError(
        "internal",
        f"Unexpected {type(error).__name__}: {str(error).rstrip('.')}.",
        "This is a fault in Heeler. `heeler doctor` names the log to attach to a report.",
    )
