"""Every operation, declared once. The CLI imports this on each call, so it stays light."""

from typing import Annotated, Any, Literal

from . import views
from .declaration import Callers, Operation, Upload, argument, flag, option

RunRef = Annotated[str, argument("RUN", "A run's id or name, or a step as PLAN/STEP.")]
PlanRef = Annotated[str, argument("PLAN", "A plan's name.")]
StepRef = Annotated[str, argument("STEP", "A step, as PLAN/STEP.")]
OwnStep = Annotated[str | None, argument("STEP", "PLAN/STEP; inside a step's run, that step.")]
PlanFile = Annotated[Upload, argument("FILE", "A plan in YAML or JSON; - is standard input.")]
Timeout = Annotated[float | None, option("S", "Stop waiting after S seconds; the work goes on.")]
WaitFlag = Annotated[bool, flag("Wait for the result.")]
Discard = Annotated[bool, flag("Drop a conversation that has no result. This cannot be undone.")]


class Ui(Operation[views.Acknowledged], frozen=True):
    """Open the cockpit. `heeler` alone does the same."""

    command = "ui"
    run: Annotated[str | None, argument("RUN", "The run to select.")] = None


class Demo(Operation[views.PlanView], frozen=True):
    """Run a plan on a throwaway repository, with no key or network."""

    command = "demo"
    headless: Annotated[bool, flag("Print progress instead of opening the cockpit.")] = False


class Info(Operation[views.InfoView], frozen=True):
    """Show the version, the state folder, and the supervisor's and tmux's processes."""

    command = "info"
    repeatable = True


class Doctor(Operation[views.DoctorView], frozen=True):
    """Check tmux, git, the agents, the configuration and disk use."""

    command = "doctor"


class Events(Operation[views.EventList], frozen=True):
    """Print the journal as JSON Lines."""

    command = "events"
    repeatable = True
    follow: Annotated[bool, flag("Keep printing events as they happen.")] = False
    after: Annotated[int, option("SEQ", "Only events after this number.")] = 0
    run: Annotated[str | None, option("RUN", "Only this run's events.")] = None
    plan: Annotated[str | None, option("PLAN", "Only this plan's events.")] = None
    step: Annotated[str | None, option("STEP", "Only the events of this PLAN/STEP.")] = None


class Shutdown(Operation[views.RunList], frozen=True):
    """Stop every run without discarding anything, then tmux and the supervisor."""

    command = "shutdown"
    callers = Callers.OPERATOR


class Watch(Operation[views.Update], frozen=True):
    """Follow the caller's repository. Results are cut short; `result` has them whole."""

    command = "watch"
    internal = True
    repeatable = True
    plan: str | None = None
    """Follow this plan alone."""


class Choices(Operation[views.ChoicesView], frozen=True):
    """List what can be started here."""

    command = "choices"
    internal = True
    repeatable = True


class Start(Operation[views.RunView], frozen=True):
    """Start a run.

    A worker gets its own worktree and branch. A scout or researcher runs in the current folder.
    """

    command = "start"
    callers = Callers.OWNER
    task: Annotated[str | None, argument("TASK", "Without one, the agent waits for typing.")] = None
    task_file: Annotated[Upload | None, option("F", "Read the task from a file.")] = None
    profile: Annotated[str, option("P", "The profile.")] = "worker"
    agent: Annotated[str | None, option("A", "The agent, instead of the profile's.")] = None
    model: Annotated[str | None, option("M", "The model, instead of the profile's.")] = None
    name: Annotated[str | None, option("N", "A name for the run and its branch.")] = None
    base: Annotated[str | None, option("REF", "Start the worktree here, not at HEAD.")] = None
    owner_pid: Annotated[
        int | None,
        option("PID", "Make this process the owner. When it ends, the run is an orphan."),
    ] = None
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


class Peek(Operation[views.ScreenView], frozen=True):
    """Print a run's screen, or the last one of an ended run."""

    command = "peek"
    repeatable = True
    run: RunRef
    color: Annotated[bool, flag("Keep the colours, as escape sequences.")] = False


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
    run: RunRef
    discard_incomplete: Discard = False


class Recover(Operation[views.RecoveryView], frozen=True):
    """List what runs have left behind, each with its one safe next action, or clean one up."""

    command = "recover"
    callers = Callers.OWNER
    repeatable = True
    run: Annotated[str | None, argument("RUN", "The run to clean up.")] = None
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
    run: Annotated[str | None, argument("RUN", "A run's id or name, or a step as PLAN/STEP.")] = (
        None
    )
    all: Annotated[bool, flag("Every run that was lost or shut down, except scripts.")] = False


class Trash(Operation[views.TrashList], frozen=True):
    """List the ignored files, such as .env, that were kept from removed worktrees."""

    command = "trash"
    repeatable = True


class TrashRestore(Operation[views.Restored], frozen=True):
    """Put a run's files back from the trash, in its worktree, which is made again for them."""

    command = "trash restore"
    callers = Callers.OPERATOR
    run: Annotated[str, argument("RUN", "A run's id or name.")]
    to: Annotated[str | None, option("DIR", "Put them in this folder instead.")] = None


class Gc(Operation[views.TrashList], frozen=True):
    """Empty what has been in the trash for seven days, and closed runs' files of that age."""

    command = "gc"
    callers = Callers.OPERATOR
    all: Annotated[bool, flag("Empty the whole trash, however new.")] = False


class Mcp(Operation[views.Acknowledged], frozen=True):
    """Serve the agent tools over standard input and output."""

    command = "mcp"
    integrated: Annotated[
        bool, flag("Offer nothing inside a run, whose agent has a server of its own.")
    ] = False


class Integrate(Operation[views.IntegrationView], frozen=True):
    """Set up an agent that you start yourself as a parent. Shows the change and asks first."""

    command = "integrate"
    agent: Annotated[str, argument("AGENT", "claude, codex or pi.")]
    remove: Annotated[bool, flag("Undo it.")] = False
    yes: Annotated[bool, flag("Do not ask.")] = False


class Report(Operation[views.Acknowledged], frozen=True):
    """Tell Heeler a configured agent's state or result, from inside its pane."""

    command = "report"
    state: Annotated[
        Literal["working", "blocked", "idle"] | None, option("STATE", "working, blocked or idle.")
    ] = None
    note: Annotated[str | None, option("TEXT", "What it is blocked on.")] = None
    result: Annotated[str | None, option("TEXT", "End the turn with this result.")] = None
    result_file: Annotated[Upload | None, option("F", "Read the result from a file.")] = None
    failed: Annotated[bool, flag("The result describes a failure.")] = False


class PlanValidate(Operation[views.Validation], frozen=True):
    """List every problem in a plan file, or draw its graph. Starts nothing."""

    command = "plan validate"
    file: PlanFile


class PlanRun(Operation[views.PlanView], frozen=True):
    """Create a plan from a file, whole or not at all, and start it."""

    command = "plan run"
    callers = Callers.OPERATOR
    file: PlanFile
    wait: Annotated[bool, flag("Show progress, and exit as `plan wait` does.")] = False
    timeout: Timeout = None


class PlanWait(Operation[views.PlanView], frozen=True):
    """Wait until no step is working or about to start.

    Exits 0 if every step is satisfied, 5 if a gate or a blocked step needs the operator, else 1.
    """

    command = "plan wait"
    repeatable = True
    plan: PlanRef
    timeout: Timeout = None


class PlanStatus(Operation[views.PlanView], frozen=True):
    """Show a plan and its steps."""

    command = "plan status"
    repeatable = True
    plan: PlanRef


class PlanList(Operation[views.PlanList], frozen=True):
    """List this repository's plans."""

    command = "plan list"
    repeatable = True
    all: Annotated[bool, flag("Add other repositories.")] = False


class StepShow(Operation[views.StepView], frozen=True):
    """Show a step with its text, handoff and evidence."""

    command = "step show"
    tool_for = Callers.WORKER
    repeatable = True
    step: OwnStep = None


class StepDone(Operation[views.StepView], frozen=True):
    """Say that a step is done. Commit first: its worktree must be clean."""

    command = "step done"
    tool_for = Callers.WORKER
    repeatable = True
    step: OwnStep = None
    summary: Annotated[str, option("TEXT", "What the next steps should know.")] = ""
    metadata: Annotated[dict[str, Any] | None, option("JSON", "An object for them.")] = None


class StepFail(Operation[views.StepView], frozen=True):
    """Give up on a step, which holds its dependents."""

    command = "step fail"
    tool_for = Callers.WORKER
    step: OwnStep = None
    note: Annotated[str, option("TEXT", "Why.")] = ""


class StepRetry(Operation[views.StepView], frozen=True):
    """Try a failed or blocked step again, on the same branch and worktree."""

    command = "step retry"
    callers = Callers.OPERATOR
    step: StepRef
    keep_environment: Annotated[
        bool, flag("Use the environment of the last attempt instead of yours.")
    ] = False


class Approve(Operation[views.StepView], frozen=True):
    """Approve a gate, for the commits that have reached it."""

    command = "approve"
    callers = Callers.APPROVER
    step: StepRef
    note: Annotated[str, option("TEXT", "What the next steps should know.")] = ""


class Reject(Operation[views.StepView], frozen=True):
    """Reject a gate, which fails it and holds its dependents."""

    command = "reject"
    callers = Callers.APPROVER
    step: StepRef
    note: Annotated[str, option("TEXT", "Why.")] = ""
