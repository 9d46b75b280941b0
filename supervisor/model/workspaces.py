"""What is stored about the folder that a run or a step works in."""

from typing import Literal

from msgspec import Struct

WorkspaceKind = Literal["worktree", "scratch", "dir"]


class Copy(Struct, frozen=True, kw_only=True):
    """A working tree at one moment: its commit, and the trees of its index and of its files."""

    head: str
    staged: str
    files: str


class Workspace(Struct, frozen=True, kw_only=True):
    """The folder that a run works in."""

    kind: WorkspaceKind
    path: str
    branch: str | None = None
    start: str | None = None
    """The commit that its own work starts from."""
    base: str | None = None
    """For a lone worker, the branch that it started from and lands in."""
    port: int | None = None
    checkout: str | None = None
    """For a worktree, the root of the user's working tree that the work was started from."""
    subfolder: str | None = None
    """The folder below that root in which the command was given."""
    borrowed: bool = False
    """The user named it: a worktree's branch, or else the folder. Heeler never deletes that."""
    proposed: bool = False
    """Its branch is the head of a pull request, to which `land --pr` therefore pushes."""
    checked_out: str | None = None
    """The branch that a borrowed folder was on when the run began."""
    foreign: bool = False
    """It holds a stranger's commits, so Heeler runs none of their code to set it up."""
    sandboxed: bool = False
    """Its set-up and tear-down run in a sandbox, and Heeler's git is wary in it."""
    wary: bool = False
    """It takes in a sandbox's commits, so Heeler's git is wary in it."""
    copy: Copy | None = None
    """What a fork's worktree has yet to be given."""
    host: str | None = None
    """The other machine that has it. `path` is then `HOST:KEY`, which is no folder here."""
    given_up: bool = False
    """The operator has given that host up, so nothing that comes from it counts as work."""
    branch_there: str | None = None
    """Its branch on such a host, once `branch` is the one that holds what came back."""

    @property
    def made_by_heeler(self) -> bool:
        """Of the folder. A worktree that Heeler made may still be on a `borrowed` branch."""
        return self.kind != "dir"

    @property
    def first_commit(self) -> str | None:
        """Where its worktree is made. A fork's own work includes the original's commits."""
        return self.copy.head if self.copy else self.start
