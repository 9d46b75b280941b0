"""Operations that end work wholesale: `discard`, and `stop --all`."""

import asyncio
import shlex

from msgspec.structs import replace

from ....recovery import reserve
from ....recovery.errors import Refused
from ... import text
from ...api import operations, views
from ...model.runs import Run, RunState
from ...model.steps import Step, StepStatus
from ...plans import transitions
from ...residue import discarding, own_share
from ...residue.own_share import Owner, Share
from ...runs import cleanup
from .. import calls, lookup
from ..calls import Call
from ..run_views import run_view
from .runs import halt

_PATIENCE = 60


async def discard(call: Call, asked: operations.DiscardWork) -> views.Discarded:
    call.check_open()
    engine, store, whole = call.engine, call.store, not asked.uncommitted
    is_step = lookup.is_address(call, asked.work) and not call.parent
    work = lookup.step(call, asked.work) if is_step else lookup.run(call, asked.work)

    async def look() -> tuple[Owner, Share]:
        owner = own_share.owner_of(store, work)
        return owner, await own_share.share_of(engine, call.git(), owner, uncommitted=not whole)

    await discarding.finish(engine)
    await _at_rest(call, work)
    owner, share = await look()
    run = owner.run
    if run and run.state.live and run.turn_open and not whole:
        raise Refused("still_working", f"{run.id} is still working.", f"heeler stop {run.id}")
    stops = whole and run and run.state is not RunState.CLOSED
    if stops or not share.empty:
        calls.confirm(asked.yes, _question(call, owner, share, whole))
    if run and stops:
        await halt(call, run, discard=True)
        await _at_rest(call, work)

    async def take() -> tuple[Owner, Share, str | None]:
        async with discarding.one_at_a_time:
            owner, share = await look()
            if whole and owner.run and not (owner.run.ended and owner.run.state.at_rest):
                raise Refused("in_use", f"{owner.run.id} has not ended, so its work stays.")
            if share.empty:
                return owner, share, None
            # Only now, since the run that was stopped may be what filled the disk.
            reserve.draw(engine.home, 8)
            note, kept = await discarding.discard(engine, call.git(), owner, share, whole=whole)
            warnings = (*share.warnings, *([f"Its worktree stays: {kept}"] if kept else ()))
            return owner, share._replace(warnings=warnings), note.name

    # A caller that hangs up must not leave it half done.
    owner, share, name = await asyncio.shield(engine.track(take()))
    return views.Discarded(
        trash=name,
        files=tuple(map(text.file_name, share.files)),
        commits=tuple(share.commits),
        step=owner.step and owner.step.address,
        run=owner.run and run_view(engine, store.runs[owner.run.id]),
        warnings=share.warnings,
    )


async def _at_rest(call: Call, work: Run | Step) -> None:
    """A run that is ending may yet remove its worktree, and its step has yet to be told."""
    store = call.store

    def settled() -> bool:
        run, step, _, _ = own_share.owner_of(store, work)
        if not run or run.state.live or cleanup.awaits_verdict(run, step):
            return True
        return run.state.at_rest and not (step and step.phase)

    await store.within(_PATIENCE, settled)


def _question(call: Call, owner: Owner, share: Share, whole: bool) -> str:
    run, step = owner.run, owner.step
    taken = text.file_name(str(share))
    lines = [f"From {owner.name}, this moves {taken} to the trash, for seven days."]
    lines = [f"{owner.name} has made nothing so far."] if share.empty else lines
    if whole and run and run.state.live:
        lines.append(f"It stops {run.id} first.")
    if whole and run and (run.turn_open or any(k.kind == "conversation" for k in run.retained)):
        lines.append("Its unfinished conversation cannot be revived afterwards.")
    if step and share.tip and step.status is not StepStatus.DROPPED:
        held = sorted(call.store.graphs[step.plan].after(step.name))
        holds = f", and holds {text.listed(held)}" if held else ""
        lines.append(f"The step fails{holds} until you retry or cancel it.")
    return "\n".join([*lines, *share.warnings])


async def stop_all(call: Call, asked: operations.StopAll) -> views.RunList:
    store, repo = call.store, await call.repo()
    warnings = [] if call.parent else _pause_plans(call, repo)
    runs = [
        run
        for run in lookup.visible_runs(call).values()
        if (call.parent or run.repo == repo)
        and (not run.state.at_rest or (asked.discard_incomplete and run.id in store.open_runs))
    ]
    await asyncio.gather(*(halt(call, run, discard=asked.discard_incomplete) for run in runs))
    views_of = [run_view(call.engine, store.runs[run.id]) for run in runs]
    return views.RunList(runs=views_of, warnings=tuple(warnings))


def _pause_plans(call: Call, repo: str) -> list[str]:
    """Those whose next steps would take the places of the stopped ones."""
    store, said = call.store, []
    with store.transaction():
        for plan in list(store.plans.values()):
            graph = store.graphs[plan.name]
            preparing = [s for s in graph.having(StepStatus.WORKING) if s.phase == "preparing"]
            due = [*preparing, *(graph.steps[name] for name in graph.startable)]
            # With its rivals stopped, a finished candidate would be kept, and the plan go on.
            joins = (graph.steps[name] for name in graph.gates)
            due += [
                join
                for join in joins
                if join.status.unstarted and join.reviewer_profile and graph.finalists(join)
            ]
            if not any(step.repo == repo and not step.holder for step in due):
                continue
            if not plan.paused:
                store.put_plan(replace(plan, paused=True), "plan.paused")
                resume = f"heeler plan resume {shlex.quote(plan.name)}"
                said.append(f"`{plan.name}` has steps to start, so it is paused until: {resume}")
            for step in (each for each in preparing if not each.holder):
                transitions.requeue(store, step)
    return said
