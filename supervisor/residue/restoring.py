"""Makes records that came from a backup safe. The world went on after it was taken.

So nothing is started, sent or removed on their word until the operator has looked.
"""

import secrets
import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from ...recovery import backups, notices
from ...recovery.notices import Notice
from ..delegation import subagents
from ..engine import Engine
from ..engine.store import Store
from ..model.deliveries import Delivery, DeliveryState
from ..model.pull_requests import PullRequest
from ..model.runs import Cause, Run
from ..model.steps import BlockKind, Step, StepStatus
from ..plans import transitions
from ..runs import archive, signals

_WHY = "the database was restored from a backup"
_UNKNOWN = "its record was damaged or restored, so Heeler cannot tell whether it arrived"


def notice(store: Store) -> Notice | None:
    """If the database has just been replaced."""
    last = store.journal.last()
    if not (last and last.kind in (backups.RESTORED, backups.AFRESH) and "path" in last.detail):
        return None
    told = f"The database was damaged, and was set aside ({last.detail['reason'][:200]})."
    if last.kind == backups.RESTORED:
        taken = datetime.fromisoformat(last.detail["backup"]).astimezone()
        told += (
            f" Heeler restored its backup of {taken:%Y-%m-%d %H:%M:%S}, which was "
            f"{backups.age(last.detail['age_seconds'])} old, and knows nothing of what came later. "
            "Unfinished plans were paused. See `heeler recover` before `heeler plan resume`."
        )
    else:
        told += " There was no sound backup, so its runs are no longer known."
    found = Notice(Path(last.detail["path"]), " ".join(told.split()))
    with suppress(OSError):
        notices.keep_beside(found)
    return found


def pending(store: Store) -> bool:
    """`settle` adds to the journal, so it is done once however often it is interrupted."""
    last = store.journal.last()
    return bool(last and last.kind == backups.RESTORED)


def settle(engine: Engine) -> None:
    store = engine.store
    for plan in list(store.plans.values()):
        if (pulls := _unfollowed(plan.pull_requests)) != plan.pull_requests:
            store.put_plan(replace(plan, pull_requests=pulls), "plan.mended")
    for run in list(store.runs.values()):
        if (pulls := _unfollowed(run.pull_requests)) != run.pull_requests:
            store.put_run(replace(run, pull_requests=pulls), "run.mended")
    paused = [plan for plan in store.plans.values() if not store.graphs[plan.name].finished]
    for plan in paused:
        store.put_plan(replace(plan, paused=True), "plan.paused", reason=_WHY)
    for run in list(store.open_runs.values()):
        _settle_run(engine, run)
    for graph in store.graphs.values():
        for name in list(graph.steps):
            _settle_step(store, graph.steps[name])
    # It may have arrived since. As one that left and has no transcript to show, it stays put.
    for delivery in [each for each in store.deliveries.values() if each.open]:
        unknown = replace(delivery, state=DeliveryState.SENT, transcript=None, trouble=_UNKNOWN)
        store.put_delivery(unknown, "delivery.trouble")
    store.note("database.settled", paused=[plan.name for plan in paused])


def _unfollowed(pulls: tuple[PullRequest, ...]) -> tuple[PullRequest, ...]:
    """Their feedback may have gone to the agents since."""
    why = f"Heeler has stopped following the pull request, because {_WHY}."
    return tuple(replace(p, following=None, stuck=why) if p.following else p for p in pulls)


def _settle_run(engine: Engine, run: Run) -> None:
    # It may hold later results, which the next turn's would be written over.
    artifact = archive.artifact_path(engine.home, run)
    with suppress(OSError):
        if artifact.stat().st_size > run.archived_end:
            copy = artifact.with_name(f"{run.id}.before-restore-{secrets.token_hex(2)}.md")
            shutil.copy(artifact, copy)
    cause = Cause.FINISHED if run.cause is Cause.ASKED else run.cause
    run = replace(run, doubtful=True, cause=cause, discard=False)
    run = engine.store.put_run(run, None)
    if subagents.is_subagent(engine.store, run):
        at_work = run.state.live and run.pane and not signals.launcher_gone(run)
        withhold(engine.store, run, run.results if at_work else run.turn, notice=not at_work)


def withhold(store: Store, run: Run, turns: int, *, notice: bool = False) -> None:
    """Its parent may have had these results, so they must not be queued for it."""
    posted = {(each.kind, each.turn) for each in store.deliveries_of(run.id)}
    blank = Delivery(id="", kind="result", to=run.owner, run=run.id, state=DeliveryState.SENT)
    missing = [replace(blank, turn=turn, trouble=_UNKNOWN) for turn in range(1, turns + 1)]
    if notice:
        missing.append(replace(blank, kind="notice", turn=run.turn, state=DeliveryState.DROPPED))
    for delivery in (each for each in missing if (each.kind, each.turn) not in posted):
        store.put_delivery(replace(delivery, id=secrets.token_hex(8)), "delivery.withheld")


def kept(step: Step, why: str) -> str | None:
    """For `Step.kept`, which stops the worktree of a step that is over from being removed."""
    there = step.workspace and step.workspace.branch and Path(step.workspace.path).exists()
    return step.kept or (why if there or step.on_host else None)


def _settle_step(store: Store, step: Step) -> None:
    if step.status.satisfied and kept(step, _WHY) != step.kept:
        store.put_step(replace(step, kept=_WHY), "step.retained", reason=_WHY)
    run = store.runs[step.run] if step.run and step.phase == "running" else None
    at_work = run and run.state.live and run.pane and not signals.launcher_gone(run)
    if step.status is StepStatus.WORKING and not (at_work or step.phase == "claimed"):
        reason = f"It was working when the backup was taken, and {_WHY}. Look at its branch."
        kind = BlockKind.TRANSIENT
        transitions.move(store, step, StepStatus.BLOCKED, block_kind=kind, reason=reason)
