"""Reconciles one parent: what it has signalled, who holds it, and what that means for its runs."""

from datetime import datetime

from msgspec.structs import replace

from ...recovery import spool
from ...recovery.journal import now
from ..engine import Engine
from ..runs import listening, reaching, signals
from ..runs.states import RunState
from ..system import processes
from . import children
from .presence import presence
from .records import Parent


async def advance(engine: Engine, parent_id: str) -> None:
    store = engine.store
    parent = renew(engine, _listen(engine, parent_id))
    if signal := _observed(engine, parent):
        _keep(engine, _heard(parent, signal, now()))
    for run in store.owned_by(parent_id, open_only=True):
        await children.tend(engine, run.id)


def active(engine: Engine, parent: Parent) -> Parent:
    """Store a parent that is making a call, and so is in the middle of a turn."""
    parent = renew(engine, engine.store.parents.get(parent.id, parent))
    # Whatever it has signalled came before this call.
    return _keep(engine, replace(_listen(engine, parent.id), busy=True))


def _listen(engine: Engine, parent_id: str) -> Parent:
    for _, signal, at in listening.spooled(engine.home, parent_id):
        _keep(engine, _heard(engine.store.parents[parent_id], signal, at))
    return engine.store.parents[parent_id]


def renew(engine: Engine, parent: Parent) -> Parent:
    """Bring its lease up to date. Only its own conversation, opened again, can take it back."""
    lease, lead = parent.lease, None
    if parent.kind == "conversation":
        leads = (run for run in engine.store.open_runs.values() if run.is_parent)
        lead = next((r.id for r in leads if r.state.live and r.conversation == parent.id), None)
        contact = reaching.live_contact(engine.home, parent.id)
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


def _heard(parent: Parent, signal: signals.Signal, at: datetime) -> Parent:
    match signal:
        case signals.Working() | signals.Blocked():
            return replace(parent, busy=True)
        case signals.Result(outcome=outcome):
            return replace(parent, busy=False, outcome=outcome, settled=at)
        case signals.Left():
            return replace(parent, busy=False)
        case _:
            return parent


def _observed(engine: Engine, parent: Parent) -> signals.Signal | None:
    there = presence(engine, parent.id)
    if not (there and there.agent and there.contact) or there.run:
        return None
    signal = there.agent.observe(there.contact, RunState.WORKING if parent.busy else RunState.IDLE)
    return None if spool.pending(engine.home, parent.id) else signal
