"""Operations that find a piece of work, try it, name it, or throw it away."""

from typing import Annotated

from .. import views
from ..declaration import Callers, Operation, argument, flag, option
from .arguments import RunRef, Yes


class Open(Operation[views.Opened], frozen=True):
    """Open a shell or the editor in some work, or run a command there.

    A gate, a plan, a finished step or a closed run gets a new worktree with its commits merged.
    That is removed afterwards, unless you leave uncommitted changes in it. A command comes after
    `--`, and its output and exit code are this command's.
    """

    command = "open"
    callers = Callers.OWNER
    work: Annotated[str, argument("RUN|STEP|PLAN", "A run, a step as PLAN/STEP, or a plan.")]
    words: Annotated[
        list[str] | None, argument("COMMAND", "A program and its arguments, instead of $SHELL.")
    ] = None
    editor: Annotated[bool, flag("Open $VISUAL or $EDITOR. A new worktree stays open.")] = False


class Enter(Operation[views.Entered], frozen=True):
    """Have a folder with some work in it, and say how to run a program there."""

    command = "enter"
    internal = True
    callers = Callers.OWNER
    work: str | None = None
    """Without any, the caller's own folder."""
    tile: bool = False
    """The shell is to run in a pane, and not in the caller's terminal."""
    editor: bool = False
    pid: int | None = None
    """A worktree that is made is needed only for as long as this process."""
    refuse_conflicts: bool = False
    in_place: bool = False
    """Even for a finished step, the worktree that it has left."""


class Leave(Operation[views.Left], frozen=True):
    """Give back a worktree that `enter` made."""

    command = "leave"
    internal = True
    repeatable = True
    callers = Callers.OWNER
    run: str


class DiscardWork(Operation[views.Discarded], frozen=True):
    """Throw a run's or a step's work away. `trash restore` brings it back for seven days.

    This stops the run, and moves its uncommitted files and unlanded commits to the trash. A step
    fails, and holds what waits for it until you retry or cancel it.
    """

    command = "discard"
    callers = Callers.OWNER
    tool_for = (Callers.PARENT,)
    repeatable = True
    work: Annotated[str, argument("RUN|STEP", "A run's id or name, or a step as PLAN/STEP.")]
    uncommitted: Annotated[bool, flag("Take only the uncommitted files.")] = False
    yes: Yes = False


class StopAll(Operation[views.RunList], frozen=True):
    """Stop the runs of the caller's repository, or a parent's subagents."""

    command = "stop-all"
    internal = True
    repeatable = True
    callers = Callers.OWNER
    discard_incomplete: bool = False


class Search(Operation[views.Matches], frozen=True):
    """Find this repository's runs and steps by prompt, result or handoff, or by a changed file."""

    command = "search"
    tool_for = (Callers.PARENT,)
    repeatable = True
    text: Annotated[
        str | None, argument("WORDS", "Each must occur, in any case. None is an operator.")
    ] = None
    file: Annotated[
        str | None, option("PATH", "Only those that changed this file, or a file in this folder.")
    ] = None
    all: Annotated[bool, flag("Add other repositories.")] = False
    limit: Annotated[int, option("N", "At most so many.")] = 100


class Rename(Operation[views.RunView], frozen=True):
    """Give a run another name. Its branch and its folder keep theirs."""

    command = "rename"
    callers = Callers.OWNER
    repeatable = True
    run: RunRef
    name: Annotated[str, argument("NAME", "The new name.")]
