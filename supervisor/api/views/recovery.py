"""The answers about residue and the trash."""

from datetime import datetime

from msgspec import field

from ....recovery.residue import Action, ResidueClass
from .general import View
from .runs import RunView


class Residue(View, frozen=True, kw_only=True):
    run: str
    kind: ResidueClass = field(name="class")
    reason: str
    next: str
    action: Action | None = None
    """What `next` does, if it is Heeler's to do."""
    evidence: tuple[str, ...] = ()
    name: str | None = None
    owner: str | None = None
    repo: str | None = None
    step: str | None = None
    """As PLAN/STEP."""
    worktree: str | None = None
    artifact: str | None = None


class RecoveryView(View, frozen=True, kw_only=True):
    residue: list[Residue]
    cleaned: RunView | None = None


class PreviewView(View, frozen=True, kw_only=True):
    text: str


class TrashEntry(View, frozen=True, kw_only=True):
    run: str
    path: str
    files: list[str]
    expires: datetime
    commits: tuple[str, ...] = ()


class TrashList(View, frozen=True, kw_only=True):
    trash: list[TrashEntry]
    emptied: list[str] = []
    """The runs whose files `gc` has just deleted."""
    branches: dict[str, str] = {}
    """Those that `gc --branches` has just deleted, each with the commit that it was at."""
    runs: list[str] = []
    plans: list[str] = []
    """Those that `gc --older-than` has just removed."""
    kept: dict[str, str] = {}
    """The plans and lone runs of that age which it has kept, each with the reason."""


class Restored(View, frozen=True, kw_only=True):
    run: str
    path: str
    files: list[str]
    commits: tuple[str, ...] = ()
    branch: str | None = None
    """The one that has those commits."""
    warnings: tuple[str, ...] = ()
