"""Operations that begin, await and end a run's turns, for the operator and for parents alike."""

import re
from contextlib import nullcontext

from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError, Refused
from ... import environments, text
from ...agents import catalog
from ...delegation import admission, children, follow_ups
from ...delegation.records import Delivery
from ...furnishing import recipe
from ...plans import gater
from ...runs import moves, workspaces
from ...runs.records import OPERATOR, Cause, Run, Workspace
from ...system.git import repository
from .. import lookup, operations, views, waiting
from ..calls import Call, handles
from ..presenting import run_view

_STOP_PATIENCE = 60


@handles(operations.Start)
async def start(call: Call, asked: operations.Start) -> views.RunView:
    engine, store = call.engine, call.store
    settings = engine.reload_settings()
    task = _task(asked, settings.limits.prompt_bytes)
    choice = catalog.choose(settings, call.environment, asked.profile, asked.agent, asked.model)
    origin = await call.origin()
    run_id = moves.new_id(store.runs)
    name = " ".join((asked.name or _name_from(task) or choice.agent.name).split())[:100]
    if choice.profile.access == "write":
        slug, commit = f"{text.slug(name)}-{run_id}", await origin.base_commit(asked.base)
        recipe.trusted(engine.home, origin.repo, origin.checkout)
        workspace = workspaces.worktree(engine.home, origin.repo, "runs", slug, commit)
        workspace = replace(workspace, base=asked.base or origin.branch)
    elif asked.base:
        raise BadInput("no_worktree", f"--base needs a worktree, and a {asked.profile} has none.")
    else:
        head = await repository.resolve(origin.git)
        workspace = Workspace(kind="dir", path=str(call.cwd), start=head)
    warnings = await origin.warnings() if workspace.branch else ()
    check_room(call, 1)
    with store.transaction():
        owner = admission.owner(engine, call.parent, asked.owner_pid, choice, task) or OPERATOR
        environments.keep(engine.home, run_id, call.environment)
        moves.create(
            store,
            run_id,
            name=name,
            choice=choice,
            owner=owner,
            repo=origin.repo,
            workspace=workspace,
            environment=run_id,
            task=task,
        )
    with engine.waits.hold(run_id) if call.parent and asked.wait else nullcontext():
        run = await launched(call, run_id)
        _reserve(call, run, asked.wait)
    return replace(run_view(engine, run), warnings=warnings)


def check_room(call: Call, wanted: int) -> None:
    call.check_open()
    if gater.taken_places(call.store) + wanted > (limit := call.engine.settings.limits.live_runs):
        raise Refused(
            "limit",
            f"The limit of {limit} live runs is reached.",
            "Stop one, or raise limits.live_runs in the configuration.",
        )


async def launched(call: Call, run_id: str) -> Run:
    store = call.store
    await store.until(lambda: store.runs[run_id].pane or store.runs[run_id].state.at_rest)
    run = store.runs[run_id]
    if run.cause is Cause.EXITED and run.exit_code is None:
        raise HeelerError("not_started", f"{run.id} {run.reason}", run.next)
    return run


def _task(asked: operations.Start, limit: int) -> str:
    if asked.task is not None and asked.task_file:
        raise BadInput("usage", "Give a task or --task-file, not both.")
    data = asked.task_file.data if asked.task_file else (asked.task or "").encode()
    text.check_size("The task", len(data), limit, "prompt_bytes")
    task = text.decode(asked.task_file.name, data) if asked.task_file else asked.task or ""
    return task if task.strip() else ""


def _name_from(task: str) -> str:
    return "-".join(re.findall(r"\w+", task[:200].lower())[:3])[:24]


def _reserve(call: Call, run: Run, wait: bool) -> None:
    if call.parent and wait:
        call.engine.waits.reserve(run.id)


@handles(operations.Send)
async def send(call: Call, asked: operations.Send) -> views.RunView:
    call.engine.reload_settings()
    run = await follow_ups.send(call.engine, lookup.run(call, asked.run).id, asked.message)
    _reserve(call, run, asked.wait)
    return run_view(call.engine, run)


@handles(operations.Wait)
async def wait(call: Call, asked: operations.Wait) -> views.RunView:
    run = lookup.run(call, asked.run)
    await await_result(call, run, run.turn, asked.timeout)
    return run_view(call.engine, call.store.runs[run.id])


async def await_result(
    call: Call, run: Run, turn: int, timeout: float | None, *, with_receipt: bool = False
) -> Delivery | None:
    """Wait for a turn's result. A parent takes it, so that it gets no message too."""

    def answered() -> bool:
        now = call.store.runs[run.id]
        return now.state.at_rest or (now.state.live and now.archived >= max(turn, 1))

    what, again = f"{run.id} has no result", f"heeler wait {run.id}"
    with call.engine.waits.hold(run.id) if call.parent else nullcontext():
        await waiting.until(call, answered, timeout, what, again)
        if not call.by_agent:
            moves.mark_seen(call.store, call.store.runs[run.id], max(turn, 1))
        return _collect(call, run, with_receipt)


@handles(operations.Stop)
async def stop(call: Call, asked: operations.Stop) -> views.RunView:
    run = lookup.run(call, asked.run)
    await halt(call, run, discard=asked.discard_incomplete)
    return run_view(call.engine, call.store.runs[run.id])


async def halt(
    call: Call, run: Run, *, discard: bool, with_receipt: bool = False
) -> Delivery | None:
    """Stop a run and wait for its clean-up. Its parent takes a result that it has not had."""
    store = call.store
    own = bool(call.parent and call.parent.id == run.owner)
    what, again = f"{run.id} is still stopping", f"heeler stop {run.id}"
    with call.engine.waits.hold(run.id) if own else nullcontext():
        moves.stop(store, store.runs[run.id], Cause.ASKED, discard=discard)
        await waiting.until(
            call, lambda: store.runs[run.id].state.at_rest, _STOP_PATIENCE, what, again
        )
        return _collect(call, run, with_receipt) if own else None


def _collect(call: Call, run: Run, with_receipt: bool) -> Delivery | None:
    return call.parent and children.collect(call.engine, run, with_receipt=with_receipt)
