"""What a home asks of a host for `discard` and `trash restore`, by the rules of `guests.py`."""

from .guests import Commit, Folder, Name, Part, Place, Released, Request


class Tallied(Part, frozen=True, kw_only=True):
    trash: Folder
    files: tuple[str, ...] = ()
    operation: str | None = None


class Tally(Request[Tallied | None], frozen=True):
    """Say what is uncommitted in a workspace, if that is still there."""

    command = "guest tally"
    place: Place


class Discard(Request[Released], frozen=True):
    """Move what is uncommitted to the host's trash. With `whole`, its worktree and branch go."""

    command = "guest discard"
    place: Place
    name: Name
    """For its folder in the trash."""
    whole: bool
    floor: Commit | None = None
    """Where its branch is left if the worktree has to stay."""


class Restored(Part, frozen=True, kw_only=True):
    folder: Folder
    files: tuple[str, ...] = ()


class Restore(Request[Restored], frozen=True):
    """Put back what was discarded under this name, in a workspace that is ready."""

    command = "guest restore"
    place: Place
    name: Name
