"""A changed file, a comment on one of its lines, and a stretch of time."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Activity = Literal["queued", "preparing", "working", "verifying", "idle", "waiting for you"]


class FileDiff(Struct, frozen=True, kw_only=True):
    path: str
    patch: str
    added: int | None
    """None for a binary file."""
    removed: int | None
    was: str | None = None
    """Its path before it was renamed."""
    project: str | None = None
    """The name of its repository, if that is not the plan's own."""
    cut: bool = False
    """Its patch is only the start of one that is too long."""
    revised: tuple[int, ...] | None = None
    """If it has changed since the operator's last look at this gate, the lines that have."""
    authors: tuple[str, ...] = ()
    """Those who changed it and can be written to, the latest last: steps' addresses, or a run."""


class Comment(Struct, frozen=True, kw_only=True):
    id: str
    to: str
    """One of its file's authors."""
    path: str
    line: int | None
    """None for a comment on the whole file."""
    removed: bool = False
    """The line is one that was removed, and is numbered as it was before."""
    code: str = ""
    """What the line said, by which it is found again once the file has changed."""
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Stretch(Struct, frozen=True):
    activity: Activity
    start: datetime
    end: datetime | None = None
