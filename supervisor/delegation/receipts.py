"""Follows a delivery that has left, until its receiver's transcript shows what became of it."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...recovery.journal import now
from ..agents import catalog
from ..agents.adapter import Agent
from ..engine import Engine
from ..engine.store import Store
from ..model.deliveries import Delivery, DeliveryState
from ..model.runs import Run, RunState
from ..runs import transitions as run_transitions
from ..sandbox.untrusted import open_file
from ..system import processes
from . import transitions
from .presence import Presence, presence

# An agent writes its transcript a little late.
_FLUSH_SECONDS = 3
_OVERDUE_SECONDS = 20


async def follow(engine: Engine, delivery: Delivery) -> None:
    store = engine.store
    # Both before the look: what holds of them then covers all that the transcript can show.
    receiver, asked = presence(engine, delivery.to), now()
    gone = not (delivery.taker and processes.alive(delivery.taker))
    agent = catalog.agents(engine.settings).get(delivery.agent or "")
    received = agent and await asyncio.to_thread(_receipt, agent, delivery)
    if not store.unchanged(delivery):
        return
    if received:
        confirm(engine, delivery, received)
    elif not delivery.transcript:
        why = "Heeler was interrupted while it sent this, and cannot tell whether it arrived"
        transitions.trouble(store, delivery, delivery.trouble or why)
    elif gone or (not delivery.handed and _quiet(receiver, delivery, asked) > _FLUSH_SECONDS):
        transitions.move(store, delivery, DeliveryState.QUEUED)
    elif _quiet(receiver, delivery, asked) > _OVERDUE_SECONDS:
        transitions.trouble(store, delivery, "its agent is idle, and has not taken the message")


def confirm(engine: Engine, delivery: Delivery, received: datetime) -> None:
    store = engine.store
    state = DeliveryState.DELIVERED if delivery.state is DeliveryState.SENT else delivery.state
    with store.transaction():
        transitions.move(store, delivery, state, received=received)
        if message := store.messages.get(delivery.message or ""):
            store.put_message(replace(message, prompted=True), None)
        if not (run := store.runs.get(delivery.to)) or run.state is not RunState.IDLE:
            return
        at_work = delivery.wakes or is_at_work(store, run)
        woken = at_work and (not run.settled or run.settled < received)
        if message and woken and not run.turn_open:
            run = run_transitions.open_turn(store, run, f"[{delivery.marker}]\n{message.body}")
        if run.turn_open:
            run_transitions.move(store, run, RunState.WORKING, reason=None)


def is_at_work(store: Store, run: Run) -> bool:
    """On a step, so that a message begins a turn even if its agent does not say so."""
    step = store.step_of(run)
    return bool(run.reviews or (step and step.phase == "running"))


def _quiet(receiver: Presence | None, delivery: Delivery, at: datetime) -> float:
    """For how many seconds its receiver had been free to take it."""
    if not (receiver and delivery.sent) or receiver.busy:
        return 0
    return (at - max(delivery.sent, receiver.settled or delivery.sent)).total_seconds()


@dataclass
class _Searched:
    offset: int


@lru_cache(1024)
def _searched(_delivery: str, _sent: datetime, offset: int) -> _Searched:
    """How far the transcript is known to have no receipt. A busy receiver may write for hours."""
    return _Searched(offset)


def _receipt(agent: Agent, delivery: Delivery) -> datetime | None:
    # Its agent could put a pipe or a device there, which has no end.
    if not (delivery.transcript and delivery.sent and Path(delivery.transcript).is_file()):
        return None
    marker = delivery.marker.encode()
    searched = _searched(delivery.id, delivery.sent, delivery.offset)
    with suppress(FileNotFoundError), open_file(Path(delivery.transcript)) as lines:
        offset = lines.seek(searched.offset)
        for line in lines:
            # The last line may be half written.
            with suppress(msgspec.DecodeError):
                if marker in line and (received := agent.receipt(line, delivery.sent)):
                    return received
            if line.endswith(b"\n"):
                searched.offset = offset = offset + len(line)
    return None
