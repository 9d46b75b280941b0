"""Takes a step that the gater chose to a run: its workspace, its blockers' commits, its prompt."""

import os.path
from pathlib import Path

from msgspec.structs import replace

from ...recovery.errors import HeelerError, explain
from .. import environments
from ..agents import catalog
from ..engine import Engine
from ..runs import moves as run_moves
from ..runs import workspaces
from ..runs.records import Cause, Run, Workspace
from ..runs.states import RunState
from . import briefing, flow, moves
from .records import Plan, Step
from .states import BlockKind, StepStatus


async def start(engine: Engine, step: Step) -> None:
    store = engine.store
    if step.run and not _out_of_the_way(engine, step, store.runs[step.run]):
        return
    plan, graph = store.plans[step.plan], store.graphs[step.plan]
    workspace = step.workspace or _workspace(engine, plan, step)
    if not step.workspace:
        step = store.put_step(
            replace(step, workspace=workspace), "step.preparing", path=workspace.path
        )
    commits = flow.inflow(graph.blockers(step)).get(plan.repo, ())
    try:
        environment = environments.recall(engine.home, step.environment)
        spec = step.spec
        choice = catalog.choose(
            engine.settings, environment, spec.profile or "worker", spec.agent, spec.model
        )
        wanted = [*commits, plan.base_commit] if plan.base_commit else commits
        head = await workspaces.prepare(engine, plan.repo, workspace, wanted, environment)
    except (HeelerError, OSError) as error:
        if store.step(step.address) == step:
            _give_up(engine, step, explain(error))
        return
    if store.step(step.address) != step or engine.shutting_down:
        return
    step = replace(step, workspace=(workspace := replace(workspace, start=workspace.start or head)))
    task = spec.text
    if choice.agent.reads_prose:
        task = briefing.brief(step, flow.handing_over(graph, step), choice.agent.how_to_finish)
    with store.transaction():
        run = run_moves.create(
            store,
            run_moves.new_id(store.runs),
            name=step.name,
            choice=choice,
            owner=f"plan-{plan.slug}",
            repo=plan.repo,
            workspace=workspace,
            environment=step.environment,
            task=task,
            step=step,
        )
        store.put_step(replace(step, run=run.id, phase="running"), "step.started", commit=head)


def _out_of_the_way(engine: Engine, step: Step, earlier: Run) -> bool:
    """An earlier attempt must be dead, and have let go of the workspace, before the next begins."""
    kept = {item.kind: item.reason for item in earlier.retained}
    if "processes" in kept:
        _give_up(engine, step, HeelerError("survivors", f"Of {earlier.id}, {kept['processes']}."))
        return False
    if earlier.state is RunState.CLOSED or (kept and "worktree" not in kept):
        return True
    run_moves.stop(engine.store, earlier, Cause.FINISHED)
    return False


def _give_up(engine: Engine, step: Step, error: HeelerError) -> None:
    reason = f"{error.message} {error.next}" if error.next else error.message
    if isinstance(error, workspaces.Conflict):
        kind = BlockKind.NEEDS_INPUT
        moves.move(engine.store, step, StepStatus.BLOCKED, block_kind=kind, reason=reason)
    else:
        moves.move(engine.store, step, StepStatus.FAILED, reason=f"It could not start: {reason}")


def _workspace(engine: Engine, plan: Plan, step: Step) -> Workspace:
    home, kind = engine.home, step.spec.workspace
    if kind == "worktree":
        return workspaces.worktree(home, plan.repo, plan.slug, step.slug)
    if kind == "scratch":
        return Workspace(kind=kind, path=str(home.scratch / plan.slug / step.slug))
    folder = plan.checkout / Path(os.path.expanduser(step.spec.dir or "."))  # noqa: PTH111
    return Workspace(kind=kind, path=str(folder.resolve()))
