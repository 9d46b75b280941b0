"""Reconciles one parent: what it has signalled, who holds it, and which runs it may start."""

import asyncio
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from ...recovery import spool
from ...recovery.errors import BadInput, Refused
from ...recovery.journal import now
from ..agents.catalog import Choice
from ..engine import Engine
from ..model.deliveries import Parent
from ..model.runs import Process, RunState
from ..model.signals import Blocked, Left, Result, Signal, Working
from ..runs import contacts, spooled
from ..system import processes
from . import subagents
from .presence import presence


async def reconcile(engine: Engine, parent_id: str) -> None:
    store = engine.store
    renew(engine, _listen(engine, parent_id))
    for run in store.owned_by(parent_id, open_only=True):
        await subagents.reconcile(engine, run.id)


def active(engine: Engine, parent: Parent) -> Parent:
    """Store a parent that is making a call, and so is in the middle of a turn."""
    parent = renew(engine, engine.store.parents.get(parent.id, parent))
    # Whatever it has signalled came before this call.
    return _keep(engine, replace(_listen(engine, parent.id), busy=True))


def _listen(engine: Engine, parent_id: str) -> Parent:
    for file in spool.pending(engine.home, parent_id):  # An earlier release's hooks wrote these.
        if found := spooled.signal_in(file):
            _keep(engine, _heard(engine.store.parents[parent_id], found.signal, found.at))
        file.unlink(missing_ok=True)
    return engine.store.parents[parent_id]


def hear(engine: Engine, file: Path) -> str | None:
    """An event of an agent that the user started. Returns the parent that it is, if it is one."""
    found = spooled.event_in(engine.home, file, None)
    parent = found and engine.store.parents.get(found.signal.conversation or "")
    if found and parent:
        _keep(engine, _heard(parent, found.signal, found.at))
    file.unlink(missing_ok=True)
    return parent.id if parent else None


def renew(engine: Engine, parent: Parent) -> Parent:
    """Bring its lease up to date. Only its own conversation, opened again, can take it back."""
    lease, lead = parent.lease, None
    if parent.kind == "conversation":
        leads = (run for run in engine.store.open_runs.values() if run.is_parent)
        lead = next((r.id for r in leads if r.state.live and r.conversation == parent.id), None)
        contact = contacts.live_contact(engine.home, parent.id)
        lease = processes.identify(contact.pid) if contact and not contact.run else None
    elif lease and not processes.alive(lease):
        lease = None
    if (lease, lead) == (parent.lease, parent.run) and parent.id in engine.store.parents:
        return _keep(engine, parent)
    parent = replace(parent, lease=lease, run=lead)
    event = "parent.held" if parent.held else "parent.gone"
    return engine.store.put_parent(parent, event, pid=lease and lease.pid, lead=lead)


def _keep(engine: Engine, parent: Parent) -> Parent:
    unchanged = engine.store.parents[parent.id] == parent
    return parent if unchanged else engine.store.put_parent(parent, None)


def _heard(parent: Parent, signal: Signal, at: datetime) -> Parent:
    match signal:
        case Working() | Blocked():
            return replace(parent, busy=True)
        case Result(outcome=outcome):
            return replace(parent, busy=False, outcome=outcome, settled=at)
        case Left():
            return replace(parent, busy=False)
        case _:
            return parent


async def read_traces(engine: Engine, parent_id: str) -> None:
    """What its hooks do not report. That takes reading its transcript, and so a thread."""
    parent = engine.store.held_parents.get(parent_id)
    there = parent and presence(engine, parent_id)
    if not (parent and there and there.agent and there.contact) or there.run:
        return
    state = RunState.WORKING if parent.busy else RunState.IDLE
    signal = await asyncio.to_thread(there.agent.observe, there.contact, state)
    if signal and engine.store.unchanged(parent) and not spool.pending(engine.home, spool.NO_RUN):
        _keep(engine, _heard(engine.store.parents[parent_id], signal, now()))


def admit(
    engine: Engine, parent: Parent | None, pid: int | None, choice: Choice, task: str
) -> str | None:
    """The id of the parent or process that owns it, if one does, which is then stored."""
    if parent and pid is not None:
        raise BadInput("usage", "A parent owns what it starts, so --owner-pid does not apply.")
    if parent:
        _check_admission(engine, parent, choice, task)
    elif pid is not None:
        if not (lease := processes.identify(pid)):
            raise BadInput("no_process", f"There is no process {pid} to own the run.")
        parent = of_process(lease)
    return parent and active(engine, parent).id


def of_process(lease: Process) -> Parent:
    return Parent(id=f"pid-{lease.pid}-{lease.started * 100:.0f}", kind="process", lease=lease)


def _check_admission(engine: Engine, parent: Parent, choice: Choice, task: str) -> None:
    if not task:
        raise BadInput("usage", "A subagent needs a task.")
    if choice.profile.access == "lead":
        raise Refused(
            "no_delegation",
            f"A subagent cannot delegate, so it cannot be a {choice.profile_name}.",
            "Use scout, researcher or worker.",
        )
    own = engine.store.owned_by(parent.id, open_only=True)
    workers = [run.id for run in own if run.access == "write" and run.state.live]
    limit = engine.settings.limits.workers_per_parent
    if choice.profile.access == "write" and len(workers) >= limit:
        raise Refused(
            "limit",
            f"The limit of {limit} worker(s) for a parent is reached, by {', '.join(workers)}.",
            "To have several work side by side, use `step_spawn` (`heeler step spawn`). Or send "
            "this one a follow-up, or stop it. The user can raise limits.workers_per_parent.",
        )
