"""Accepts a follow-up: a new turn in a run's conversation."""

from ...recovery.errors import BadInput, Refused
from .. import text
from ..engine import Engine
from ..residue import advice
from ..runs import moves as run_moves
from ..runs.records import Run
from ..store import Store
from . import moves
from .presence import presence
from .records import DeliveryState

# A parent may answer a result before its transcript has shown the receipt.
_RECEIPT_SECONDS = 3


async def send(engine: Engine, run_id: str, message: str) -> Run:
    store = engine.store
    if not message.strip():
        raise BadInput("usage", "The message is empty.")
    limit = engine.settings.limits.message_bytes
    text.check_size("The message", len(message.encode()), limit, "message_bytes")
    await store.within(_RECEIPT_SECONDS, lambda: DeliveryState.SENT not in _results(store, run_id))
    run = store.runs[run_id]
    _check(engine, run)
    with store.transaction():
        run = run_moves.open_turn(store, run, message)
        moves.queue(store, "follow_up", run, run.turn)
    return run


def _results(store: Store, run_id: str) -> set[DeliveryState]:
    return {each.state for each in store.deliveries_of(run_id) if each.kind == "result"}


def _instead(engine: Engine, run: Run) -> str:
    if run.successor:
        return f"It goes on as {run.successor}."
    if advice.is_script(engine, run) or advice.against_reviving(engine, run):
        return "Start a new run."
    return f"The operator can continue its conversation with `heeler revive {run.id}`."


def _check(engine: Engine, run: Run) -> None:
    if not (receiver := presence(engine, run.id)):
        refusal = f"{run.id} is {run.state}, so it takes no message."
        raise Refused("not_live", refusal, _instead(engine, run))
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
