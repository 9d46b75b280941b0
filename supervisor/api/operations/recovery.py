"""Operations on residue and the trash."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, argument, flag, option
from .arguments import Discard, MaybeRunRef, RunRef, Yes


class Recover(Operation[views.RecoveryView], frozen=True):
    """List what runs have left behind, each with its one safe next action, or clean one up."""

    command = "recover"
    callers = Callers.OWNER
    repeatable = True
    run: Annotated[
        str | None, argument("RUN", "The run to clean up, or the PLAN/STEP of a kept worktree.")
    ] = None
    discard_incomplete: Discard = False


class WatchResidue(Operation[views.RecoveryView], frozen=True):
    """Follow the residue of every repository."""

    command = "watch residue"
    internal = True
    repeatable = True


class Preview(Operation[views.PreviewView], frozen=True):
    """Read the start of an artifact."""

    command = "preview"
    internal = True
    repeatable = True
    callers = Callers.OPERATOR
    artifact: str


class Revive(Operation[views.RunList], frozen=True):
    """Continue a lost or stopped run's conversation in the same worktree, as a new run."""

    command = "revive"
    callers = Callers.OPERATOR
    run: MaybeRunRef = None
    all: Annotated[bool, flag("Every run that was lost or shut down, except scripts.")] = False
    message: Annotated[str | None, option("TEXT", "What it is to do next.")] = None


class Trash(Operation[views.TrashList], frozen=True):
    """List discarded work, and the ignored files, such as .env, of removed worktrees."""

    command = "trash"
    repeatable = True


class TrashRestore(Operation[views.Restored], frozen=True):
    """Put a run's files and commits back from the trash. Its worktree is made again for them."""

    command = "trash restore"
    callers = Callers.OPERATOR
    run: RunRef
    to: Annotated[str | None, option("DIR", "Put them in this folder instead.")] = None


class Gc(Operation[views.TrashList], frozen=True):
    """Empty what has been in the trash for seven days, and closed runs' files of that age."""

    command = "gc"
    callers = Callers.OPERATOR
    all: Annotated[bool, flag("Empty the whole trash, however new.")] = False
    branches: Annotated[bool, flag("Instead, delete Heeler's branches that have landed.")] = False
    older_than: Annotated[
        str | None,
        option("TIME", "Instead, remove closed runs and finished plans this old, such as 30d."),
    ] = None
    yes: Yes = False
