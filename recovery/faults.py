"""Why the database cannot be used, each cause with its own remedy."""

import errno
import os
import shlex
import sqlite3
import tempfile
from pathlib import Path
from typing import Literal

from . import space
from .errors import FREE_SOME, HeelerError, lacks_room, ran_out
from .passing import Passing

Cause = Literal["locked", "full", "read_only", "io", "damaged"]


class Damaged(Exception):
    pass


class Unwritable(HeelerError):
    """The fault is the machine's, and the same write will succeed once it is mended."""

    def __init__(self, cause: Cause, path: Path, said: str) -> None:
        quoted = shlex.quote(str(path))
        what, remedy = {
            "locked": (
                "another process holds it locked",
                f"End that process or its transaction, and try again. `lsof {quoted}` names it.",
            ),
            "full": ("its disk is full", FREE_SOME),
            "read_only": (
                "it is read-only",
                f"Check how it is mounted, and the owner and permissions of its folder and of "
                f"{quoted}*.",
            ),
            "io": (
                f"there was an I/O error ({said})",
                "Check the system's log for a failing drive, and `ulimit -f` for a limit on files.",
            ),
            "damaged": (
                f"it is damaged ({said})",
                "Try again in a moment. Heeler restarts, and restores its backup.",
            ),
        }[cause]
        verb = "use" if cause == "damaged" else "write to"
        super().__init__("storage", f"Cannot {verb} the database {path}: {what}.", remedy)
        self.cause: Cause = cause


def is_damage(error: BaseException) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def passes(error: BaseException) -> bool:
    """Whatever failed with it should be tried again later, and not given up."""
    return isinstance(error, Passing | Unwritable | space.LowSpace) or lacks_room(error)


def explained(error: sqlite3.Error | OSError, path: Path) -> HeelerError:
    if cause := _cause(error, path):
        return Unwritable(cause, path, str(error))
    return HeelerError("storage", f"Cannot use {path}: {error}.")


def _code(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _cause(error: sqlite3.Error | OSError, path: Path) -> Cause | None:
    if isinstance(error, OSError):
        return _of_system(error)
    match _code(error):
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_PROTOCOL:
            return "locked"
        case sqlite3.SQLITE_FULL:
            return "full"
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return "read_only"
        case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_CANTOPEN:
            return _found_by_trying(path)
        case _:
            return "damaged" if is_damage(error) else None


def _of_system(error: OSError) -> Cause:
    if ran_out(error):
        return "full"
    return "read_only" if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM) else "io"


def _found_by_trying(path: Path) -> Cause:
    """SQLite has the same words for a quota, a lack of inodes, a permission and a broken drive."""
    try:
        with (
            tempfile.TemporaryFile(dir=path.parent) as one,
            tempfile.TemporaryFile(dir=path.parent),
        ):
            one.write(bytes(2**16))
    except OSError as error:
        return _of_system(error)
    files = path.parent.glob(f"{path.name}*")
    return "io" if all(os.access(file, os.R_OK | os.W_OK) for file in files) else "read_only"
