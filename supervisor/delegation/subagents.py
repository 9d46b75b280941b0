"""What is due for a parent's run: posting its results, and stopping it once nobody needs it."""

from datetime import datetime

from ..engine import Engine
from ..engine.store import Store
from ..model.deliveries import Delivery, DeliveryState
from ..model.runs import Cause, Outcome, Run, RunState
from ..runs import archive
from ..runs import transitions as run_transitions
from . import transitions
from .presence import Presence, presence


def is_subagent(store: Store, run: Run) -> bool:
    return run.owner in store.parents and store.parents[run.owner].kind != "process"


def is_orphan(store: Store, run: Run) -> bool:
    return run.state.live and run.owner in store.parents and not store.parents[run.owner].held


def post(store: Store, run: Run) -> None:
    """Queue what its parent has yet to be told. It belongs in the transaction that made it so."""
    if not is_subagent(store, run):
        return
    posted = {(each.kind, each.turn) for each in store.deliveries_of(run.id)}
    # A turn that a shutdown or a revival broke off goes on in the next run, and has no result yet.
    broken_off = run.outcome is Outcome.ABORTED and (run.successor or run.cause is Cause.SHUTDOWN)
    for turn in range(1, min(run.archived, run.turn - bool(broken_off)) + 1):
        if ("result", turn) not in posted:
            transitions.queue(store, "result", run, turn)
    unasked = run.state is RunState.RETAINED and run.cause in (Cause.FINISHED, Cause.EXITED)
    if (unasked or run.state is RunState.LOST) and ("notice", run.turn) not in posted:
        transitions.queue(store, "notice", run, run.turn)


def collect(engine: Engine, run: Run, *, with_receipt: bool) -> Delivery | None:
    """Take its oldest unsent result, for a call to answer with.

    `with_receipt` says that the answer will carry the marker. Should that never reach the
    parent's transcript, the result goes back into the queue.
    """
    store = engine.store
    queued = [each for each in store.open_deliveries(run.owner) if each.run == run.id]
    queued = [each for each in queued if each.state is DeliveryState.QUEUED]
    parent = presence(engine, run.owner)
    contact = parent.contact if parent and parent.reachable and with_receipt else None
    with store.transaction():
        for notice in (each for each in queued if each.kind == "notice"):
            transitions.move(store, notice, DeliveryState.DROPPED)
        result = next((each for each in queued if each.kind == "result"), None)
        return result and transitions.dispatch(store, result, DeliveryState.RETURNED, contact)


async def reconcile(engine: Engine, run_id: str) -> None:
    store = engine.store
    run = store.runs[run_id]
    if not run.state.live or not _unwanted(engine, run):
        return
    # When tmux dies, a parent may be found lost a moment before its subagents are.
    if is_orphan(store, run) and not run.remote and not await engine.tmux.find(run.tag):
        return
    if (run := store.unchanged(run)) and _unwanted(engine, run):
        run_transitions.stop(store, run, Cause.FINISHED)


def _unwanted(engine: Engine, run: Run) -> bool:
    store = engine.store
    at_rest = run.state is RunState.IDLE and run.archived == run.turn
    if is_orphan(store, run):
        return at_rest and archive.locator_agrees(engine.home, run)
    parent = presence(engine, run.owner)
    if not (parent and parent.settled) or parent.busy or run.id in engine.waits:
        return False
    if parent.outcome is Outcome.ABORTED:
        return engine.settings.stop_subagents_on_abort and _asked(store, run) < parent.settled
    # After Esc in its pane, somebody is about to tell it something.
    return at_rest and run.outcome is not Outcome.ABORTED and _read(store, run, parent)


def _asked(store: Store, run: Run) -> datetime:
    return store.turn(run.id, run.turn).opened if run.turn else run.created


def _read(store: Store, run: Run, parent: Presence) -> bool:
    """Its parent has had all its results, and has ended a turn well since."""
    line = (each for each in store.owned_by(run.owner) if each.origin == run.origin)
    results = [d for each in line for d in store.deliveries_of(each.id) if d.kind == "result"]
    settled = parent.settled if parent.outcome is Outcome.OK else None
    return bool(settled and results and all(d.received and d.received < settled for d in results))
