"""Hands a remote run's deliveries to its host, whose own courier takes them to the agent."""

from msgspec.structs import replace

from ...recovery.journal import now
from ..api import guests
from ..engine import Engine
from ..engine.store import Store
from ..model.deliveries import Delivery, DeliveryState
from ..model.runs import Run
from ..workspaces import remote
from . import receipts, transitions


async def send(engine: Engine, run: Run, delivery: Delivery) -> None:
    store = engine.store
    asked = guests.Deliver(run=run.id, delivery=delivery.id, kind="follow_up", body="")
    if message := store.messages.get(delivery.message or ""):
        about = {"body": message.body, "sender": message.sender, "summary": message.summary}
        asked = replace(asked, kind="message", wakes=receipts.is_at_work(store, run), **about)
    else:
        asked = replace(asked, body=store.turn(run.id, delivery.turn).prompt)
    if await remote.ask(engine, run.workspace, asked) and store.unchanged(delivery):
        transitions.move(store, delivery, DeliveryState.SENT, sent=now(), handed=True)


def acknowledge(store: Store, run: Run, receipt: guests.Receipt) -> None:
    """What the host says of a delivery counts only if that is to this run."""
    if not (delivery := store.awaiting.get(run.id, {}).get(receipt.delivery)):
        return
    if delivery.state is DeliveryState.QUEUED:
        delivery = transitions.move(store, delivery, DeliveryState.SENT, sent=now(), handed=True)
    if receipt.state is DeliveryState.DELIVERED:
        transitions.move(store, delivery, DeliveryState.DELIVERED, received=now())
        if message := store.messages.get(delivery.message or ""):
            store.put_message(replace(message, prompted=True), None)
    elif receipt.state is DeliveryState.DROPPED:
        transitions.move(store, delivery, DeliveryState.DROPPED)
    else:
        transitions.trouble(store, delivery, remote.said(receipt.trouble))
