"""Accepts a follow-up: a new turn in a run's conversation."""

from ...recovery.errors import BadInput, Refused
from .. import text
from ..engine import Engine, budgets
from ..engine.store import Store
from ..model.deliveries import DeliveryState
from ..model.runs import Run
from ..runs import transitions as run_transitions
from . import transitions, typed_input
from .presence import presence

# A parent may answer a result before its transcript has shown the receipt.
_RECEIPT_SECONDS = 3


class NotLive(Refused):
    pass


async def send(engine: Engine, run_id: str, message: str) -> Run:
    return begin(engine.store, await accept(engine, run_id, message), message)


async def accept(engine: Engine, run_id: str, message: str) -> Run:
    """The run, if it can take the message now. `begin` must follow with no wait between."""
    store = engine.store
    if not message.strip():
        raise BadInput("usage", "The message is empty.")
    limit = engine.settings.limits.message_bytes
    text.check_size("The message", len(message.encode()), limit, "message_bytes")
    await typed_input.check_fits(engine, store.runs[run_id], message)
    await store.within(_RECEIPT_SECONDS, lambda: DeliveryState.SENT not in _results(store, run_id))
    run = store.runs[run_id]
    _check(engine, run)
    return run


def begin(store: Store, run: Run, message: str) -> Run:
    with store.transaction():
        run = run_transitions.open_turn(store, run, message)
        transitions.queue(store, "follow_up", run, run.turn)
    return run


def _results(store: Store, run_id: str) -> set[DeliveryState]:
    return {each.state for each in store.deliveries_of(run_id) if each.kind == "result"}


def _check(engine: Engine, run: Run) -> None:
    budgets.refuse(budgets.holding_run(engine.store, run))
    if not (receiver := presence(engine, run.id)):
        raise NotLive("not_live", f"{run.id} is {run.state}, so it takes no message.")
    if not receiver.reachable:
        raise Refused(
            "no_channel",
            f"The agent `{run.agent}` takes no messages, and Heeler does not type blindly.",
            "Type into its pane, or give the agent `send` or `input_prompt` in the configuration.",
        )
    if run.archived < run.turn:
        raise Refused(
            "turn_open", f"{run.id} has not finished turn {run.turn}.", "Wait for its result first."
        )
    if _results(engine.store, run.id) & {DeliveryState.QUEUED, DeliveryState.SENT}:
        raise Refused(
            "undelivered",
            f"The result of {run.id} has not reached its parent yet.",
            "Read that result first.",
        )
