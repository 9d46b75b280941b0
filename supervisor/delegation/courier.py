"""Takes one receiver's deliveries to it, in order and one at a time."""

import asyncio
from functools import partial

from ...recovery import spool
from ...recovery.errors import HeelerError, explain
from ...recovery.files import write_whole
from ...recovery.journal import now
from .. import text
from ..agents.adapter import Agent
from ..engine import Engine
from ..model.deliveries import Delivery, DeliveryState
from ..model.runs import Run, RunState
from ..model.signals import Working
from ..runs import signals
from ..system.tmux import TmuxSilent
from . import envelope, receipts, transitions
from .presence import Presence, presence

_NO_CHANNEL = "its parent takes no messages, and must collect it with subagent_status"
_PAUSES_FOR_A_RECEIPT = (0.02, 0.05, 0.1, 0.2, 0.3)
_RETRY_SECONDS = 2


async def reconcile(engine: Engine, to: str) -> None:
    store = engine.store
    for delivery in store.open_deliveries(to):
        if delivery.state is not DeliveryState.QUEUED:
            await receipts.follow(engine, delivery)
        if (delivery := store.deliveries[delivery.id]).open and _moot(engine, delivery):
            transitions.move(store, delivery, DeliveryState.DROPPED)
    waiting = store.open_deliveries(to)
    if any(each.state is DeliveryState.SENT and not each.trouble for each in waiting):
        return
    queued = [each for each in waiting if each.state is DeliveryState.QUEUED]
    due = [each for each in queued if each.kind == "follow_up" or each.run not in engine.waits]
    if not due or engine.shutting_down or not (receiver := presence(engine, to)):
        return
    if not receiver.reachable:
        for delivery in due:
            if delivery.message:  # It stays in the inbox.
                transitions.move(store, delivery, DeliveryState.DROPPED)
            else:
                transitions.trouble(store, delivery, _NO_CHANNEL)
    elif receiver.contact and not _resting(due[0]):
        await _send(engine, receiver, due[0])


def _moot(engine: Engine, delivery: Delivery) -> bool:
    if delivery.message:
        message = engine.store.messages.get(delivery.message)
        receiver = engine.store.runs.get(delivery.to)
        read = not message or (message.read and delivery.state is DeliveryState.QUEUED)
        return read or bool(receiver and not receiver.state.live)
    run = engine.store.runs[delivery.run]
    if delivery.kind == "follow_up":
        return not run.state.live
    stands = run.state in (RunState.LOST, RunState.RETAINED) and not run.successor
    return delivery.kind == "notice" and delivery.state is DeliveryState.QUEUED and not stands


def _resting(delivery: Delivery) -> bool:
    """Its last try failed a moment ago."""
    tried = delivery.trouble and delivery.sent
    return bool(tried and (now() - tried).total_seconds() < _RETRY_SECONDS)


async def _send(engine: Engine, receiver: Presence, delivery: Delivery) -> None:
    store, agent, contact, run = engine.store, receiver.agent, receiver.contact, receiver.run
    assert agent and contact
    text = envelope.message(engine, delivery, agent.longest_message)
    hand_over = partial(agent.send, contact, text)
    if run and not agent.has_channel:
        if receiver.busy:
            return
        obstacle = await _obstacle_to_typing(engine, run, agent)
        if not (store.unchanged(delivery) and (run := store.unchanged(run))):
            return
        if obstacle:
            transitions.trouble(store, delivery, obstacle)
            return
        hand_over = partial(_type_in, engine, run, text)
    with store.transaction():
        delivery = transitions.dispatch(store, delivery, DeliveryState.SENT, contact)
        if run and not agent.has_channel:
            # Nothing more may be typed until it has reported itself idle again.
            signals.apply(store, run, Working(prompt=text), now())
    try:
        await hand_over()
    except TmuxSilent:
        raise
    except (HeelerError, OSError) as error:
        transitions.move(store, delivery, DeliveryState.QUEUED, trouble=explain(error).message)
        return
    if not delivery.transcript:
        receipts.confirm(engine, delivery, delivery.sent or now())
        return
    transitions.move(store, delivery, DeliveryState.SENT, handed=True)
    for pause in _PAUSES_FOR_A_RECEIPT:
        if (delivery := store.deliveries[delivery.id]).state is DeliveryState.SENT:
            await asyncio.sleep(pause)
            await receipts.follow(engine, delivery)


async def _obstacle_to_typing(engine: Engine, run: Run, agent: Agent) -> str | None:
    """Why nothing may be typed into this idle run now."""
    if not run.signal:
        return "its agent has not reported itself idle"
    pane = await engine.tmux.find(run.tag)
    if not (pane and run.pane) or pane.dead or pane.id != run.pane.id:
        return "its pane is gone"
    line = await engine.tmux.cursor_line(pane)
    if line is None:
        return "somebody is scrolling in its pane"
    if line.strip() != (agent.input_prompt or "").strip() or spool.pending(engine.home, run.id):
        return "its input line is not empty"
    return None


async def _type_in(engine: Engine, run: Run, message: str) -> None:
    """For an idle agent that has no channel and has opted in."""
    file = engine.home.run_folder(run.id) / "message"
    # With no escape character left, the text cannot end the paste early.
    write_whole(file, text.printable(message).encode())
    pane = await engine.tmux.find(run.tag)
    if not (pane and await engine.tmux.submit(pane, file)):
        raise HeelerError("tmux", "its pane is gone")
