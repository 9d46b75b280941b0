"""Operations on runs."""

from typing import Annotated, Literal

from msgspec import field

from .. import views
from ..declaration import Callers, Operation, Upload, argument, flag, option
from .arguments import Discard, MaybeRunRef, RunRef, SandboxFlag, Timeout, WaitFlag


class Start(Operation[views.RunView], frozen=True):
    """Start a run.

    A worker gets its own worktree and branch. A scout or researcher runs in the current folder,
    unless it is given a base, a branch or a pull request to read.
    """

    command = "start"
    callers = Callers.OWNER
    task: Annotated[str | None, argument("TASK", "Without one, the agent waits for typing.")] = None
    task_file: Annotated[Upload | None, option("F", "Read the task from a file.")] = None
    profile: Annotated[str, option("P", "The profile.")] = "worker"
    agent: Annotated[str | None, option("A", "The agent, instead of the profile's.")] = None
    model: Annotated[str | None, option("M", "The model, instead of the profile's.")] = None
    name: Annotated[str | None, option("N", "A name for the run and its branch.")] = None
    host: Annotated[str | None, option("H", "Where it works: a host, a label, local or any.")] = (
        None
    )
    base: Annotated[str | None, option("REF", "Start the worktree here, not at HEAD.")] = None
    branch: Annotated[str | None, option("B", "Work on this branch itself.")] = None
    folder: Annotated[
        str | None, option("DIR", "Work in this checkout or worktree, which is never removed.")
    ] = field(name="in", default=None)
    pr: Annotated[int | None, option("N", "Work on this pull request, or review it.")] = None
    issue: Annotated[int | None, option("N", "Add this issue's text to the task.")] = None
    owner_pid: Annotated[
        int | None,
        option("PID", "Make this process the owner. When it ends, the run is an orphan."),
    ] = None
    candidates: Annotated[
        str | None, option("N|P1,P2", "Make a plan in which several do it, and one is kept.")
    ] = None
    pick: Annotated[str | None, option("WHO", "human, first, or a profile that judges.")] = None
    budget_usd: Annotated[
        float | None, option("X", "The most that it may spend, with all that it delegates.")
    ] = None
    budget_tokens: Annotated[int | None, option("N", "The same in tokens.")] = None
    sandbox: SandboxFlag = False
    wait: WaitFlag = False
    timeout: Timeout = None


class Send(Operation[views.RunView], frozen=True):
    """Send a follow-up, which begins a new turn in the same conversation."""

    command = "send"
    callers = Callers.OWNER
    run: RunRef
    message: Annotated[str, argument("MESSAGE", "What to tell the agent.")]
    wait: WaitFlag = False
    timeout: Timeout = None


class Status(Operation[views.RunList], frozen=True):
    """Show a run, or this repository's open runs."""

    command = "status"
    repeatable = True
    run: Annotated[str | None, argument("RUN", "A run's id or name.")] = None
    all: Annotated[bool, flag("Add closed runs and other repositories.")] = False


class Wait(Operation[views.RunView], frozen=True):
    """Wait until a run's turn has a result."""

    command = "wait"
    repeatable = True
    run: RunRef
    timeout: Timeout = None


class Result(Operation[views.ResultView], frozen=True):
    """Print a run's latest result."""

    command = "result"
    repeatable = True
    run: RunRef


class ResultText(Operation[views.TextPart], frozen=True):
    """Read the whole of a turn's result."""

    command = "result-text"
    internal = True
    repeatable = True
    run: RunRef
    turn: int


class Peek(Operation[views.ScreenView], frozen=True):
    """Print a run's screen, or the last one of an ended run."""

    command = "peek"
    repeatable = True
    run: RunRef
    color: Annotated[bool, flag("Keep the colours, as escape sequences.")] = False
    history: Annotated[
        bool, flag("As plain text, with what scrolled away. For an agent, that is its artifact.")
    ] = False
    last: Annotated[int | None, option("N", "Only the last N characters of the history.")] = None


class Seen(Operation[views.Acknowledged], frozen=True):
    """Note that the operator has looked at a turn's result."""

    command = "seen"
    callers = Callers.OPERATOR
    internal = True
    repeatable = True
    run: RunRef
    turn: int


class Diff(Operation[views.DiffView], frozen=True):
    """Print a run's changes, committed or not."""

    command = "diff"
    repeatable = True
    run: RunRef


class Attach(Operation[views.RunView], frozen=True):
    """Show a run's real tmux pane, full screen. ctrl+] comes back."""

    command = "attach"
    run: RunRef


class Stop(Operation[views.RunView], frozen=True):
    """Stop a run with all its processes, and clean up. Unsaved work is retained."""

    command = "stop"
    callers = Callers.OWNER
    repeatable = True
    run: MaybeRunRef = None
    discard_incomplete: Discard = False
    all: Annotated[bool, flag("Every run in this repository, or all of a parent's subagents.")] = (
        False
    )


class Report(Operation[views.Acknowledged], frozen=True):
    """Tell Heeler a configured agent's state or result, from inside its pane."""

    command = "report"
    state: Annotated[
        Literal["working", "blocked", "idle", "limited"] | None,
        option("STATE", "working, blocked, idle, or limited: its allowance is used up."),
    ] = None
    note: Annotated[str | None, option("TEXT", "What it is blocked on, or limited by.")] = None
    until: Annotated[str | None, option("EPOCH_SECONDS", "When that limit resets.")] = None
    result: Annotated[str | None, option("TEXT", "End the turn with this result.")] = None
    result_file: Annotated[Upload | None, option("F", "Read the result from a file.")] = None
    failed: Annotated[bool, flag("The result describes a failure.")] = False
    tokens: Annotated[int | None, option("N", "All the tokens that this run has used so far.")] = (
        None
    )
    usd: Annotated[float | None, option("X", "What it has cost so far, in US dollars.")] = None
