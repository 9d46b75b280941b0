"""The answers about work that was opened, thrown away or found."""

from ...model.hosts import LOCAL
from .general import View
from .hosts import HostView
from .runs import RunView


class Opened(View, frozen=True, kw_only=True):
    path: str
    port: int | None
    """On this machine, also for work on a host."""
    host: str = LOCAL
    run: str | None
    """The run that was started for it, which `stop` ends."""
    conflicts: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Visit(View, frozen=True, kw_only=True):
    """The way into a folder on a host."""

    host: HostView
    folder: str
    entry: str
    """A script there that runs its arguments in the folder."""
    port: int | None
    forward: tuple[int, int] | None
    """A port here, and the one there that it is to lead to."""


class Entered(View, frozen=True, kw_only=True):
    opened: Opened
    environment: bytes
    """The caller's own as it is to be there, packed."""
    visit: Visit | None = None


class Left(View, frozen=True, kw_only=True):
    run: RunView
    committed: bool


class Discarded(View, frozen=True, kw_only=True):
    trash: str | None
    """The name that `trash restore` takes, or None if there was nothing to take."""
    files: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    step: str | None = None
    run: RunView | None = None
    warnings: tuple[str, ...] = ()


class Match(View, frozen=True, kw_only=True):
    run: str | None
    step: str | None
    """As PLAN/STEP."""
    excerpt: str
    name: str


class Matches(View, frozen=True, kw_only=True):
    matches: list[Match]
    warnings: tuple[str, ...] = ()
