"""Operations on residue: listing it, cleaning it up and reviving it."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError, Refused
from ....recovery.files import read_plain
from ....recovery.residue import ResidueClass
from ...api import operations, views
from ...delegation import parents
from ...model.runs import Run, RunState
from ...model.steps import Step
from ...plans import reconcile
from ...residue import advice, revival
from ...residue.survey import survey
from ...runs import archive, signals
from .. import lookup
from ..calls import Call
from ..run_views import run_view
from .runs import check_room, halt, launched

_BETWEEN_SURVEYS = 0.25
_PATIENCE = 15
_SECONDS_TO_REACH = 20
_PREVIEW_BYTES = 2**15


async def recover(call: Call, asked: operations.Recover) -> views.RecoveryView:
    if not asked.run:
        if asked.discard_incomplete:
            raise BadInput("usage", "--discard-incomplete needs a run.")
        return views.RecoveryView(residue=await residue_for(call))
    listed = asked.run in call.store.runs or await residue_for(call, asked.run)
    if listed and not call.parent and (step := call.store.find_step(asked.run)):
        await _clean_after(call, step)
        return views.RecoveryView(residue=await residue_for(call, step.address))
    run_id = asked.run if listed else lookup.run(call, asked.run).id
    await clean(call, run_id, discard=asked.discard_incomplete)
    cleaned = run_view(call.engine, call.store.runs[run_id])
    return views.RecoveryView(residue=await residue_for(call, run_id), cleaned=cleaned)


async def _clean_after(call: Call, step: Step) -> None:
    """Try again to give back a worktree that no run has. One with work in it still stays."""
    await reconcile.give_workspace_back(call.engine, step, call.git(step.repo))
    now = call.store.find_step(step.address)
    if now and not now.on_host and step.workspace and not Path(step.workspace.path).exists():
        call.store.put_step(replace(now, kept=None), "step.cleaned")


async def residue_for(call: Call, run_id: str | None = None) -> list[views.Residue]:
    """A parent is shown nothing of the operator's runs or of plans, and its own are not residue."""
    store = call.store
    await _caught_up(call)
    found = [each for each in await survey(call.engine) if run_id in (None, each.run)]
    if not (parent := call.parent):
        return found
    return [
        each
        for each in found
        if each.run not in store.runs
        or (
            each.owner in store.parents
            and (each.owner, each.kind) != (parent.id, ResidueClass.LIVE_OWNER)
        )
    ]


async def _caught_up(call: Call) -> None:
    """Take in the ends of owners and panes that the next sweep would notice."""
    store = call.store
    for parent in list(store.held_parents.values()):
        parents.renew(call.engine, parent)
    gone = [run.id for run in store.open_runs.values() if signals.launcher_gone(run)]
    for run_id in gone:
        store.touch(run_id)

    def taken_in() -> bool:
        # While nothing can be written, nothing is.
        return bool(store.database.trouble) or not any(store.runs[run].state.live for run in gone)

    await store.within(_PATIENCE, taken_in)


async def clean(call: Call, run_id: str, *, discard: bool) -> None:
    found = await residue_for(call, run_id)
    run = call.store.runs.get(run_id)
    if refused := next((each for each in found if not each.kind.may_be_cleaned), None):
        raise Refused(
            str(refused.kind),
            f"{run_id} is {refused.kind}, and is left alone. {refused.reason}",
            refused.next,
        )
    if not run and found:
        raise Refused(
            "no_run", f"{run_id} has no run to clean up. {found[0].reason}", found[0].next
        )
    if not run:
        raise BadInput("unknown_run", f"There is no run `{run_id}`.")
    parent = call.store.parents.get(run.owner)
    if call.parent and not (parent and (parent.id == call.parent.id or not parent.held)):
        raise Refused("live_owner", f"{run.id} has an owner who can look after it.")
    if run.state.live and not found:
        raise Refused(
            "live_owner", f"{run.id} is {run.state}, not residue.", f"heeler stop {run.id}"
        )
    if run.state is RunState.CLOSED:
        archive.drop_locator(call.engine.home, run)
    else:
        await halt(call, run, discard=discard)


async def watch(call: Call, _: operations.WatchResidue) -> AsyncIterator[views.RecoveryView]:
    stirred, last = asyncio.Event(), None

    def stir(_: object) -> None:
        stirred.set()

    call.store.listeners.append(stir)
    try:
        while True:
            stirred.clear()
            if (found := await survey(call.engine)) != last:
                yield views.RecoveryView(residue=(last := found))
            await asyncio.sleep(_BETWEEN_SURVEYS)
            await stirred.wait()
    finally:
        call.store.listeners.remove(stir)


async def preview(call: Call, asked: operations.Preview) -> views.PreviewView:
    file = Path(asked.artifact)
    ours = file.parent.parent == call.engine.home.artifacts
    data = await asyncio.to_thread(read_plain, file, _PREVIEW_BYTES) if ours else None
    return views.PreviewView(text=(data or b"").decode(errors="replace"))


async def revive(call: Call, asked: operations.Revive) -> views.RunList:
    engine, store = call.engine, call.store
    if asked.all == bool(asked.run):
        raise BadInput("usage", "Name a run, or give --all.")
    engine.reload_settings()
    if asked.message is not None:
        _check_message(call, asked.run, asked.message)
    await _caught_up(call)
    await store.within(
        _PATIENCE, lambda: all(_settled(call, run) for run in store.open_runs.values())
    )
    wanted, warnings = [], []
    due = [lookup.run(call, asked.run)] if asked.run else revival.due(engine)
    if hosts := {run.workspace.host for run in due if run.workspace.host}:
        await engine.hosts.reach(hosts, call.environment, _SECONDS_TO_REACH)
    for run in [store.runs[run.id] for run in due]:
        try:
            revival.check(engine, run, call.environment)
            wanted.append(run)
        except HeelerError as error:
            if asked.run:
                raise
            warnings.append(f"{run.id} was not revived. {error.message}")
    check_room(call, sum(not run.remote for run in wanted))
    with store.transaction():
        task = asked.message or ""
        revived = [revival.revive(engine, run, call.environment, task).id for run in wanted]
    for run_id in revived:
        try:
            await launched(call, run_id)
        except HeelerError as error:
            if asked.run or call.engine.tmux.silent:
                raise
            warnings.append(error.message)
    runs = [run_view(engine, store.runs[run_id]) for run_id in revived]
    return views.RunList(runs=runs, warnings=tuple(warnings))


def _check_message(call: Call, named: str | None, message: str) -> None:
    if not (named and message.strip()):
        raise BadInput("usage", "A message needs some text, and one run to go to.")
    call.check_size("The message", message.encode())
    if advice.is_script(call.engine, run := lookup.run(call, named)):
        raise BadInput("usage", f"{run.name} is a script, which has no conversation to continue.")


def _settled(call: Call, run: Run) -> bool:
    """If it is lost, its processes have been ended and its step has been told."""
    step = call.store.step_of(run)
    told = not (step and step.run == run.id and step.phase == "running")
    return run.state is not RunState.LOST or bool(run.ended and told)
