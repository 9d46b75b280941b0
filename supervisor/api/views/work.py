"""The answers about work that was opened, thrown away or found."""

from .general import View
from .runs import RunView


class Opened(View, frozen=True, kw_only=True):
    path: str
    port: int | None
    run: str | None
    """The run that was started for it, which `stop` ends."""
    conflicts: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Entered(View, frozen=True, kw_only=True):
    opened: Opened
    environment: bytes
    """The caller's own as it is to be there, packed."""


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
