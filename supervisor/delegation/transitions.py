"""The changes that can happen to a delivery's record. Each is checked and journalled here."""

import secrets
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...recovery.contacts import Contact
from ...recovery.journal import now
from ..engine.store import Store
from ..model.deliveries import DELIVERY_TRANSITIONS, Delivery, DeliveryKind, DeliveryState
from ..model.runs import Run
from ..system import processes


def queue(store: Store, kind: DeliveryKind, run: Run, turn: int) -> Delivery:
    to = run.id if kind == "follow_up" else run.owner
    delivery = Delivery(id=secrets.token_hex(8), kind=kind, run=run.id, turn=turn, to=to)
    return store.put_delivery(delivery, "delivery.queued")


def queue_message(store: Store, message: str, to: str) -> Delivery:
    delivery = Delivery(id=secrets.token_hex(8), kind="message", message=message, to=to)
    return store.put_delivery(delivery, "delivery.queued")


def move(store: Store, delivery: Delivery, state: DeliveryState, **changes: Any) -> Delivery:
    if state is not delivery.state and state not in DELIVERY_TRANSITIONS[delivery.state]:
        raise ValueError(f"delivery {delivery.id} cannot go from {delivery.state} to {state}")
    moved = replace(delivery, state=state, **{"trouble": None, **changes})
    if state is not delivery.state:
        return store.put_delivery(moved, f"delivery.{state}")
    if moved == delivery:
        return delivery
    return store.put_delivery(moved, "delivery.trouble" if moved.trouble else None)


def trouble(store: Store, delivery: Delivery, why: str | None) -> Delivery:
    return move(store, delivery, delivery.state, trouble=why)


def dispatch(
    store: Store, delivery: Delivery, state: DeliveryState, contact: Contact | None
) -> Delivery:
    """Record that it is about to leave, and where its receipt will show."""
    transcript = contact and contact.transcript
    written = Path(transcript) if transcript else None
    return move(
        store,
        delivery,
        state,
        sent=(sent := now()),
        agent=contact and contact.agent,
        taker=contact and processes.identify(contact.pid),
        transcript=transcript,
        offset=written.stat().st_size if written and written.exists() else 0,
        handed=False,
        received=sent if state is DeliveryState.RETURNED and not transcript else None,
    )
