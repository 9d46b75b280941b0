"""What a command in a sandbox may ask of the supervisor, which is outside and has all rights."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...recovery.errors import Refused
from .. import environments
from ..api import operations, tools
from ..api.declaration import Operation
from ..api.wire import Request
from ..engine import Engine
from ..lifecycle import packfile
from ..model.graph import Graph
from ..model.runs import Run
from ..model.steps import StepSpec
from ..plans import sandboxing

# By name, so that a new command or tool is refused until somebody has thought about it.
_ALLOWED = {
    *("connect", "catalog", "start", "start-candidates", "send", "stop", "status", "wait"),
    *("result", "result-text", "peek", "diff", "pick", "compare", "discard", "branch review"),
    *(f"message {verb}" for verb in ("send", "inbox")),
    *(f"subagent {verb}" for verb in ("start", "send", "wait", "status", "stop")),
    *(f"plan {verb}" for verb in ("run", "new", "add", "wait", "status", "list", "ready", "check")),
    *(f"plan {verb}" for verb in ("export", "refresh", "pause", "resume", "abandon")),
    *(f"plan {verb}" for verb in ("create", "claim", "close")),
    *(f"step {verb}" for verb in ("show", "claim", "done", "fail", "block", "unblock", "log")),
    *(f"step {verb}" for verb in ("heartbeat", "release", "spawn", "stop", "retry", "update")),
    *(f"step {verb}" for verb in ("link", "unlink", "cancel", "verdict")),
    *(f"workflow {verb}" for verb in ("validate", "start", "status", "reconcile", "abandon")),
    *(f"lifecycle {verb}" for verb in ("start", "status", "packs", "activate", "submit")),
    *(f"lifecycle {verb}" for verb in ("capture", "verify", "deliver")),
}


def allows(operation: type[Operation[Any]]) -> bool:
    return operation.command.removeprefix("tool ") in _ALLOWED


def as_its_run(engine: Engine, run_id: str, request: Request) -> Request:
    """Nothing that it says of itself counts: its folder and its variables are the run's."""
    run = engine.store.runs.get(run_id)
    kept = run and environments.recall_if_kept(engine.home, run.environment)
    environment = environments.pack(kept or environments.untied(environments.clean(engine.home)))
    return replace(request, cwd=run.workspace.path if run else "/", environment=environment)


def _refusal(what: str, advice: str = "Ask the operator to do it.") -> Refused:
    return Refused("sandboxed", f"A sandboxed run cannot {what}.", advice)


def check(engine: Engine, run: Run | None, asked: Operation[Any]) -> None:
    if not run:
        if isinstance(asked, tools.Connect):
            return  # It is offered no tools.
        raise Refused("sandboxed", "This sandboxed command is no run's, so it cannot call Heeler.")
    if not allows(type(asked)):
        raise _refusal(f"use `{asked.command}`")
    match asked.start if isinstance(asked, operations.StartCandidates) else asked:
        case operations.Start() as start if (
            start.folder or start.branch or start.pr or start.issue or start.owner_pid
        ):
            raise _refusal("use --in, --branch, --pr, --issue or --owner-pid")
        case tools.BranchReview(pr=number) if number:
            raise _refusal("fetch a pull request")
        case operations.PlanList(all=True):
            raise _refusal("look at other repositories")
        case tools.Catalog(conversation=named) if named != run.conversation:
            raise _refusal("speak for another conversation")
        case operations.DiscardWork(uncommitted=True):
            # A run that goes on could swap a folder for a link while its files are moved.
            raise _refusal("discard only what is uncommitted", "Ask that run to undo it.")
        case tools.PlanCreate(cwd=folder) if folder and folder not in (".", run.workspace.path):
            raise _refusal("begin a plan in another folder", "Leave `cwd` out.")
        case tools.ValidateTemplate(template=file) | tools.StartWorkflow(template=file) if file:
            raise _refusal("have Heeler read a file", "Give its content as `template_text`.")
        case operations.LifecycleChoices(pack=pack) if pack not in packfile.known(engine.home):
            raise _refusal("have Heeler read a file", "Name one of `lifecycle packs`.")
        case operations.StepClaim() | tools.PlanClaim() if not run.writes:
            raise _refusal("claim a step unless it may write")
        case operations.StepClaim(worktree=True) | tools.PlanClaim(worktree=True):
            raise _refusal("reach another worktree", "Claim it without one, and work here.")
        case _:
            pass


def check_may_feed(graph: Graph, name: str) -> None:
    """A new blocker's files are run by this step, and by all that come after it."""
    if not graph.steps[name].spec.sandbox:
        for each in (name, *sorted(graph.after(name))):
            if sandboxing.runs_unconfined(graph.steps[each]):
                raise _refusal(f"give more work to `{each}`, which is not sandboxed")


def check_places(run: Run, checkout: str, steps: Iterable[StepSpec]) -> None:
    """A step may write in its folder, so that must be Heeler's or the caller's own."""
    own = Path(run.workspace.path)
    advice = "Leave that key out, and the step gets a worktree of its own."
    for step in steps:
        if step.project and Path(checkout, step.project) not in (Path(checkout), own):
            raise _refusal(f"give `{step.name}` another `project`", advice)
        if step.dir and not (run.writes and Path(step.project or checkout, step.dir) == own):
            raise _refusal(f"let `{step.name}` work in {step.dir}", advice)
