"""Starts a step that was chosen or claimed: its workspace, blockers' commits, guard and run.

A step that is being refreshed goes straight on to its checks, unless the merge conflicts.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery import faults
from ...recovery.errors import HeelerError, explain
from ...recovery.space import LowSpace
from .. import environments, text
from ..agents import catalog
from ..engine import Engine
from ..engine.time_limits import time_limit
from ..model.runs import Cause, Run, RunState
from ..model.steps import BlockKind, Commits, Evidence, Step, StepStatus
from ..runs import archive
from ..runs import transitions as run_transitions
from ..runs.environment import step_environment
from ..system.git import merging, repository
from ..workspaces import preparation, provisions, submodules, survey
from ..workspaces.repo_config import Untrusted
from . import (
    checks,
    fallbacks,
    finish,
    flow,
    gater,
    hosting,
    messages,
    places,
    prompts,
    subplans,
    transitions,
)


class _Edited(HeelerError):
    pass


class _GuardFailed(HeelerError):
    def __init__(self, failure: Evidence) -> None:
        said = failure.output.strip().rpartition("\n")[2][-200:]
        message = f"Its guard failed: {text.ending(failure.command, failure.exit_code)} {said}"
        super().__init__("guard", message.strip())
        self.failure = failure


class _Ready(NamedTuple):
    choice: catalog.Choice | None
    head: str | None
    conflicts: list[str]
    pins: Step | None
    """For a refreshed step that needs no run."""


async def start(engine: Engine, step: Step) -> None:
    store = engine.store
    earlier = store.runs[step.run] if step.run else None
    if earlier and not _out_of_the_way(engine, step, earlier):
        return
    graph = store.graphs[step.plan]
    if step.unattended and not (step.workspace and (step.workspace.branch or step.spec.verify)):
        step = replace(step, received=flow.inflow(graph, step))
        _check_again(engine, step, await finish.refreshed(engine, step))
        return
    step = places.assign(engine, step)
    received = flow.inflow(graph, step)

    def overtaken() -> bool:
        changed = not store.unchanged(step) or flow.inflow(graph, step) != received
        return changed or engine.shutting_down

    ready, failure = None, None
    used = step.prepared_in if step.carries_on else 0
    with time_limit(store, step.spec.timeout, overtaken) as limit:
        try:
            ready = await _make_ready(engine, step, received, limit.gives_way)
        except (HeelerError, OSError) as error:
            failure = explain(error)
            # A low disk puts it back in the queue, and its own commands may print anything.
            settled = isinstance(error, LowSpace) or failure.code in ("set_up", "guard")
            if faults.passes(error) and not settled:
                raise
    if overtaken():
        return
    if limit.expired:
        transitions.move(store, store.step(step.address), StepStatus.FAILED, reason=limit.expired)
    elif failure:
        _give_up(engine, store.step(step.address), failure)
    if limit.expired or not ready:
        return
    choice, head, conflicts, pins = ready
    step = _begun(engine, store.step(step.address), received, head)
    if pins:
        _check_again(engine, step, pins)
    elif choice:
        step = replace(step, prepared_in=used + limit.spent if step.spec.timeout else 0)
        _launch(engine, step, choice, earlier and store.runs[earlier.id], conflicts)
    else:
        transitions.begin(
            store, replace(step, phase="claimed"), "step.claimed", holder=step.held_by_whom
        )


async def _make_ready(
    engine: Engine,
    step: Step,
    received: Commits,
    gives_way: Callable[[], bool],
) -> _Ready | None:
    """Its checkout, its set-up and its guard are each broken off once `gives_way` holds."""
    assert step.workspace
    environment = environments.recall(engine.home, step.environment)
    if step.spec.sandbox:
        await preparation.check_sandbox(engine, step.workspace, environment)
        places.check_not_led_astray(engine, step)
    nobody = step.holder or step.unattended
    choice = None if nobody else fallbacks.for_step(engine, step, hosting.machine(engine, step))
    await engine.rules_of(step).prepare(step, gives_way)
    preparing = _prepare(engine, step, received.get(step.repo, ()), environment)
    if not (prepared := await engine.store.unless(gives_way, preparing)):
        return None
    head, conflicts = prepared
    if step.unattended and conflicts:
        choice = fallbacks.for_step(engine, step, hosting.machine(engine, step))
    elif step.unattended:
        await _check_unedited(engine, step)
    if choice or step.holder or step.spec.verify or submodules.must_follow(step.workspace):
        variables = step_environment(engine, step)
        await preparation.set_up(engine, step.repo, step.workspace, variables, gives_way)
    pins = None
    if not (choice or step.holder):
        pins = await finish.refreshed(engine, _begun(engine, step, received, head))
    elif not step.carries_on and (
        failure := await checks.first_failure(engine, step, step.spec.guard, gives_way)
    ):
        raise _GuardFailed(failure)
    # Its agent may have met a limit during all that.
    choice = choice and fallbacks.for_step(engine, step, hosting.machine(engine, step))
    return _Ready(choice, head, conflicts, pins)


def _begun(engine: Engine, step: Step, received: Commits, head: str | None) -> Step:
    """The step once its workspace has what it was given."""
    assert step.workspace
    workspace, absorbed = step.workspace, step.absorbed
    if workspace.branch:
        before = step.received.get(step.repo, ()) if step.refreshing else ()
        base = _base(engine, step, received.get(step.repo, ()))
        absorbed = tuple(dict.fromkeys(filter(None, [*absorbed, *before, base])))
    start = workspace.start if workspace.branch or step.run or step.unattended else None
    workspace = replace(workspace, start=start or head)
    return replace(step, workspace=workspace, received=received, absorbed=absorbed)


def _check_again(engine: Engine, step: Step, pins: Step) -> None:
    store, causes = engine.store, [*step.stale, *["the base"] * step.lacks_base]
    with store.transaction():
        transitions.begin(store, replace(step, resumes=False), "step.refreshed", commit=pins.commit)
        said = f"Refreshed with the newer work of {text.listed(causes or ['its blockers'])}."
        transitions.logged(store, store.step(step.address), messages.HEELER, said)
        finish.record(engine, pins)


async def _check_unedited(engine: Engine, step: Step) -> None:
    """A worktree that was retained may have edits, and `verify` must see the commit alone."""
    if step.workspace and step.workspace.branch and step.spec.verify:
        git = engine.git_as_kept(step.repo, step.environment)
        if files := await survey.edited(engine, git, step.workspace):
            run, path = engine.store.runs.get(step.run or ""), step.workspace.path
            raise _Edited(
                "dirty_worktree",
                f"It cannot be checked while these have uncommitted changes: {text.listed(files)}.",
                f"Commit or undo them in {run.shown(path) if run else path}, then retry.",
            )


def _base(engine: Engine, step: Step, commits: tuple[str, ...]) -> str | None:
    plan = engine.store.plans[step.plan]
    # A later base than the plan's is for the steps that begin a line of work.
    return step.base if not commits or step.repo != plan.repo else plan.base_commit


async def _prepare(
    engine: Engine, step: Step, commits: tuple[str, ...], environment: environments.Environment
) -> tuple[str | None, list[str]]:
    """Its workspace's HEAD, and the files in which it must settle a conflict first."""
    assert step.workspace
    # Its own work comes first, so that a branch which `gc` has deleted begins there again.
    own = await _own_work(engine, step, environment)
    wanted = [*filter(None, [own, *commits, _base(engine, step, commits)])]
    late = step.mend or step.refreshing
    base = next(reversed(engine.store.bases(step)), None), _base(engine, step, commits)
    try:
        head = await preparation.prepare(
            engine, step.repo, step.workspace, wanted, environment, conflicts_last=late, base=base
        )
        return head, []
    except preparation.Conflict as conflict:
        if not _settles_conflicts(engine, step):
            raise
        return conflict.head, conflict.files


async def _own_work(
    engine: Engine, step: Step, environment: environments.Environment
) -> str | None:
    if step.refreshing:
        return step.commit
    tip = step.resumes and step.run and engine.store.runs[step.run].tip
    git, branch = engine.git(step.repo, environment), step.workspace and step.workspace.branch
    if tip and branch and not await repository.resolve(git, f"refs/heads/{branch}"):
        return await repository.resolve(git, tip)
    return None


def _settles_conflicts(engine: Engine, step: Step) -> bool:
    """In a refresh, a conflict goes to the step's agent, also if a message has reopened that."""
    plan = engine.store.plans[step.plan]
    reopened = step.resumes and step.outdated and subplans.refreshing(engine.store, plan)
    if (step.unattended or reopened) and step.spec.kind in ("prompt", "goal"):
        return True
    return step.spec.on_conflict == "resolve" and not step.unattended


def _launch(
    engine: Engine, step: Step, choice: catalog.Choice, earlier: Run | None, conflicts: list[str]
) -> None:
    store, agent = engine.store, choice.agent
    assert step.workspace
    if not (earlier and step.resumes and earlier.agent == agent.name and not earlier.discarded):
        earlier = None
    if earlier and earlier.workspace.path != step.workspace.path and (earlier.remote or step.host):
        earlier = None  # Its conversation is on another machine.
    own_rules = engine.rules_of(step)
    task, mail = own_rules.task(step), messages.unprompted(store, step)
    if agent.reads_prose:
        remembers = earlier and agent.announces_itself and archive.has_transcript(earlier)
        before = flow.handing_over(store.graphs[step.plan], step)
        blockers = [hosting.as_seen_from(engine, step.host, each) for each in before]
        opening = f"The step `{step.name}` is open again." if remembers else task
        task = prompts.for_step(
            step,
            opening,
            blockers,
            mail,
            conflicts,
            agent,
            fresh=not remembers,
            commits=own_rules.commits_flow,
        )
    with store.transaction():
        run = run_transitions.create(
            store,
            run_transitions.new_id(store.runs),
            name=step.name,
            choice=choice,
            owner=f"plan-{store.plans[step.plan].slug}",
            repo=step.repo,
            workspace=step.workspace,
            environment=step.environment,
            task=task,
            step=step,
            continues=earlier,
        )
        messages.mark(store, mail, read=False)
        if not step.run and (said := provisions.withheld(engine, step.repo, run.workspace)):
            step = transitions.logged(store, step, messages.HEELER, said)
        begun = replace(step, run=run.id, phase="running", resumes=False, nudges=0, heartbeat=None)
        own = choice.profile_name == (step.spec.profile or "worker")
        begun = replace(begun, on_host=False)
        begun = replace(begun, carries_on=False, stand_in=None if own else choice.profile_name)
        begun = replace(begun, **transitions.UNDONE) if step.unattended else begun
        transitions.begin(store, begun, "step.started", commit=run.workspace.start)


def _out_of_the_way(engine: Engine, step: Step, earlier: Run) -> bool:
    """An earlier attempt must be dead, and have let go of the workspace, before the next begins."""
    kept = {item.kind: item.reason for item in earlier.retained}
    if "processes" in kept:
        _give_up(engine, step, HeelerError("survivors", f"Of {earlier.id}, {kept['processes']}."))
        return False
    if (
        earlier.state is RunState.CLOSED
        or earlier.workspace.given_up
        or (kept and "worktree" not in kept)
    ):
        return True
    # A conversation that is to go on first gets to the end of its turn.
    agent = catalog.agents(engine.settings).get(earlier.agent)
    talking = agent and agent.announces_itself and earlier.state.live and earlier.turn_open
    if not (step.resumes and talking):
        run_transitions.stop(engine.store, earlier, Cause.FINISHED)
    return False


def _give_up(engine: Engine, step: Step, error: HeelerError) -> None:
    reason = error.in_full
    store, blocked = engine.store, StepStatus.BLOCKED
    # A host's errors come home with only their code.
    in_the_way = error.code in (merging.IN_THE_WAY, submodules.BEHIND)
    if in_the_way or isinstance(error, preparation.Conflict | Untrusted | _Edited):
        transitions.move(store, step, blocked, block_kind=BlockKind.NEEDS_INPUT, reason=reason)
    elif isinstance(error, fallbacks.Limited):
        transitions.requeue(store, step, reason=error.message, awaits_agent=True)
    elif isinstance(error, LowSpace):
        transitions.requeue(store, step, reason=gater.waits_for_room(error))
    elif isinstance(error, _GuardFailed):
        kind, evidence = BlockKind.DEPENDENCY, (error.failure,)
        transitions.move(store, step, blocked, block_kind=kind, reason=reason, evidence=evidence)
    else:
        transitions.move(store, step, StepStatus.FAILED, reason=f"It could not start: {reason}")
