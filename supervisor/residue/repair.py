"""Sets damaged rows aside, and mends the records that pointed at them, so that all else goes on.

It looks at where the records point, so a row that has simply gone is dealt with too.
"""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from ...recovery import backups, notices
from ...recovery.journal import SET_ASIDE
from ...recovery.notices import Notice
from .. import text
from ..delegation import parents, subagents
from ..engine import Engine
from ..engine.loading import LOST, UNDECODABLE, Bad
from ..engine.store import Store
from ..model.deliveries import Parent
from ..model.graph import cycles
from ..model.runs import Run
from ..model.steps import BlockKind, Step, StepSpec, StepStatus
from ..plans import transitions
from ..system import processes
from . import restoring

_CONSEQUENCES = {
    "runs": "Its pane, worktree and artifact are left alone, and `heeler recover` lists them.",
    "plans": "Its steps went with it. Its runs and branches stay.",
    "steps": "A failed step stands in its place.",
    "turns": "The run's artifact may still have its prompt.",
    "results": "The run's artifact may still have it.",
    "accounts": "Its spending is counted again if its run is still stored. Its budget is lost.",
    "alerts": "If its cause still holds, it is raised again.",
    "deliveries": "It is not sent again.",
}
_UNKNOWN = "A damaged step"
_AS_WRITTEN = ("plan", "spec", "slug", "environment", "repo", "base")


def repair(engine: Engine) -> list[Notice]:
    """Returns the notices that there was no room to keep."""
    store, unkept = engine.store, []
    damage = _damage(store)
    with store.transaction():
        for bad in damage:
            notice = notices.of_rows(engine.home, _told(bad), bad.rows)
            try:
                notices.keep_rows(notice, bad.rows)
            except OSError:
                unkept.append(notice)  # Its rows stay where they are, until the next start.
            else:
                _set_aside(store, bad, notice)
        _mend_parents(engine, [bad.key for bad in damage if bad.table == "parents"])
        _mend_plans(store)
        _mend_steps(engine, {bad.key: bad for bad in damage if bad.table == "steps"})
        if any(bad.table == "deliveries" for bad in damage):
            for run in [run for run in store.runs.values() if subagents.is_subagent(store, run)]:
                restoring.withhold(store, run, run.archived)
        store.ledger.catch_up()
    return unkept


def _damage(store: Store) -> list[Bad]:
    """The rows that were not loaded, and the damaged ones of those that stay on disk."""
    results = (Bad("results", r.name, "it is no result", [r]) for r in store.results.damaged())
    entries = (Bad(None, r.name, "it does not decode", [r]) for r in store.journal.damaged())
    return [*store.unloaded, *results, *entries]


def _set_aside(store: Store, bad: Bad, notice: Notice) -> None:
    """Delete the rows that a file now holds. A lost result must not pass for an empty one."""
    database, table = store.database, bad.table or "journal"
    for row in bad.rows if bad.table else ():
        database.delete_row(row)
    if table == "results" or (table == "turns" and database.get("results", bad.key) is None):
        database.put("results", bad.key, LOST.encode())
    store.note(SET_ASIDE, table=table, key=bad.key, reason=bad.reason[:200], path=str(notice.file))


def _told(bad: Bad) -> str:
    place, reason = bad.table or "the journal", bad.reason[:200].rstrip(".")
    told = f"The record `{bad.key[:200]}` in {place} is damaged, and was set aside ({reason})."
    return " ".join(text.printable(f"{told} {_CONSEQUENCES.get(place, '')}").split())


def _mend_parents(engine: Engine, lost: list[str]) -> None:
    store = engine.store
    for parent in [each for each in store.parents.values() if each.run]:
        if parent.run not in store.runs:
            store.put_parent(replace(parent, run=None), "parent.gone")
    for name in (name for name in lost if name not in store.parents):
        prefix, _, rest = name.partition("-")
        parent = Parent(id=name, kind="client" if prefix == "client" else "conversation")
        if prefix == "pid":
            pid = rest.partition("-")[0]
            lease = processes.identify(int(pid)) if pid.isdecimal() else None
            same = lease and parents.of_process(lease).id == name
            parent = Parent(id=name, kind="process", lease=lease if same else None)
        parents.renew(engine, parent)


def _mend_plans(store: Store) -> None:
    """And the runs that named a plan or a run which has gone."""
    for plan in list(store.plans.values()):
        mended = plan
        if plan.coordinator and plan.coordinator not in store.parents:
            mended = replace(mended, coordinator=None)
        if plan.goal and plan.goal.partition("/")[0] not in store.plans:
            mended = replace(mended, goal=None, paused=True)
        if mended is not plan:
            store.put_plan(mended, "plan.mended")
    for run in list(store.runs.values()):
        mended = run
        if run.plan and run.plan not in store.plans:
            mended = replace(mended, plan=None, step=None)
        if run.successor and run.successor not in store.runs:
            # Its successor may still be at work in its worktree.
            mended = replace(mended, successor=None, doubtful=True)
        if mended is not run:
            store.put_run(mended, "run.mended")


def _mend_steps(engine: Engine, bad: dict[str, Bad]) -> None:
    store = engine.store
    runs = {f"{run.plan}/{run.step}": run for run in store.runs.values() if run.step}
    goals = {plan.goal: plan.name for plan in store.plans.values() if plan.goal}
    steps = list(store.all_steps())
    needed = {f"{step.plan}/{name}" for step in steps for name in (*step.spec.needs, *step.stale)}
    named = {*bad, *runs, *goals, *needed}
    lost = [each for each in named if each.partition("/")[0] in store.plans and "/" in each]
    lost = sorted(each for each in lost if not store.find_step(each))
    # All are there before any is failed, since that reaches the steps around it.
    for address in lost:
        step = _stand_in(engine, address, bad.get(address), runs.get(address), {*lost})
        store.put_step(replace(step, sub_plan=goals.get(address)), "step.mended")
    for step in steps:
        _mend_step(store, step)
    for step in map(store.step, lost):
        reason = "Its record was damaged and set aside, so what became of it is not known. "
        if step.spec.kind == "gate" and step.spec.title == _UNKNOWN:
            reason += "Nor is what it was to do or wait for. Add a new step, and cancel this one."
        else:
            reason += "Look at it and its branch, then retry or cancel it."
        transitions.move(store, step, StepStatus.FAILED, by_hand=True, reason=reason)


def _stand_in(
    engine: Engine, address: str, bad: Bad | None, run: Run | None, lost: set[str]
) -> Step:
    """As it was written, if its row or the backup still tells that."""
    plan_name, _, name = address.partition("/")
    plan = engine.store.plans[plan_name]
    # A gate, because it may have been one, and then no agent must get round it.
    step = Step(
        plan=plan.name,
        spec=StepSpec(name=name, kind="gate", title=_UNKNOWN),
        slug=text.slug(name),
        status=StepStatus.WAITING,
        environment="",
        repo=plan.repo,
    )
    edges = {each.name: each.spec.needs for each in engine.store.graphs[plan_name].steps.values()}
    for body in (bad and bad.rows[0].body, backups.row(engine.home, "steps", address)):
        with suppress(*UNDECODABLE):
            fields = msgspec.json.decode(body or b"", type=dict[str, Any])
            written = {key: fields[key] for key in _AS_WRITTEN if key in fields}
            found = msgspec.convert(written | {"status": StepStatus.WAITING}, Step)
            needs = (f"{plan.name}/{each}" for each in found.spec.needs)
            known = all(engine.store.find_step(each) or each in lost for each in needs)
            if found.address == address and known and not cycles(edges | {name: found.spec.needs}):
                step = found
                break
    return replace(step, run=run.id, workspace=run.workspace) if run else step


def _mend_step(store: Store, step: Step) -> None:
    mended = step = store.step(step.address)
    if step.run and step.run not in store.runs:
        why = f"the record of its run, {step.run}, was damaged, and that may still be at work"
        mended = replace(mended, run=None, resumes=False, kept=restoring.kept(step, why))
    elif step.sub_plan and step.sub_plan not in store.plans:
        why = f"the record of its sub-plan, {step.sub_plan}, was damaged"
    else:
        return
    mended = replace(mended, sub_plan=step.sub_plan if step.sub_plan in store.plans else None)
    step = store.put_step(mended, "step.mended")
    if step.status is StepStatus.WORKING:
        reason = f"It cannot go on, because {why}. See `heeler recover`, and then retry it."
        kind = BlockKind.NEEDS_INPUT
        transitions.move(store, step, StepStatus.BLOCKED, block_kind=kind, reason=reason)
