"""Takes one receiver's deliveries to it, in order and one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from ...recovery import spool
from ...recovery.errors import HeelerError, explain
from ...recovery.journal import now
from ..engine import Engine, budgets
from ..model.deliveries import Delivery, DeliveryState
from ..model.runs import Outcome, Run, RunState
from ..model.signals import Result, Working
from ..runs import signals
from ..system.tmux_versions import TmuxSilent
from . import envelope, limit_prompts, receipts, remote, transitions, typed_input
from .presence import Presence, presence

_NO_CHANNEL = "its parent takes no messages, and must collect it with subagent_status"
_PAUSES_FOR_A_RECEIPT = (0.02, 0.05, 0.1, 0.2, 0.3)
_RETRY_SECONDS = 2


async def reconcile(engine: Engine, to: str) -> None:
    store = engine.store
    for delivery in store.open_deliveries(to):
        # A host follows the deliveries that it was given, and reports on them.
        if delivery.state is not DeliveryState.QUEUED and not (
            to in store.runs and store.runs[to].remote
        ):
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
    if receiver.run and _must_wait(engine, receiver.run, due):
        return
    if receiver.run and budgets.holding_run(store, receiver.run):
        return  # A message would begin a turn.
    if not receiver.reachable:
        for delivery in due:
            if delivery.message:  # It stays in the inbox.
                transitions.move(store, delivery, DeliveryState.DROPPED)
            else:
                transitions.trouble(store, delivery, _NO_CHANNEL)
    elif (run := receiver.run) and run.remote:
        # What is to be typed waits here, where it is dropped if the agent reads its inbox first.
        ready = receiver.agent and (receiver.agent.has_channel or not receiver.busy)
        if ready and run.pane:
            await remote.send(engine, run, due[0])
    elif receiver.contact:
        for delivery in due:
            if _resting(delivery) or await _send(engine, receiver, delivery):
                break


def _must_wait(engine: Engine, run: Run, due: list[Delivery]) -> bool:
    """It is at a usage limit, or may have gone on by itself in a signal that is still unread."""
    goes_on = any(each.message and each.turn for each in due)
    return run.waits_for_reset or bool(goes_on and spool.pending(engine.home, run.id))


def _moot(engine: Engine, delivery: Delivery) -> bool:
    if delivery.message:
        message = engine.store.messages.get(delivery.message)
        receiver = engine.store.runs.get(delivery.to)
        overtaken = receiver and 0 < delivery.turn < receiver.turn
        read = not message or (
            bool(message.read or overtaken) and delivery.state is DeliveryState.QUEUED
        )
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


async def _send(engine: Engine, receiver: Presence, delivery: Delivery) -> bool:
    """Whether those behind it must wait, as they need not for one that is too long to type."""
    store, agent, contact, run = engine.store, receiver.agent, receiver.contact, receiver.run
    assert agent and contact
    text = envelope.message(engine, delivery, agent.longest_message)
    hand_over = partial(agent.send, contact, text)
    if run and run.limits_in_a_row:
        await limit_prompts.dismiss(engine, run, agent)
        if not (store.unchanged(delivery) and store.unchanged(run)):
            return True
    if run and not agent.has_channel:
        if receiver.busy:
            return True
        obstacle = await typed_input.obstacle(engine, run, agent)
        cut = not obstacle and await typed_input.would_be_cut(engine, run, text)
        if not (store.unchanged(delivery) and (run := store.unchanged(run))):
            return True
        if obstacle:
            transitions.trouble(store, delivery, obstacle)
            return True
        if cut:
            _refuse(engine, delivery, cut)
            return False
        hand_over = partial(typed_input.type_in, engine, run, text)
    with store.transaction():
        delivery = transitions.dispatch(store, delivery, DeliveryState.SENT, contact)
        if run and not agent.has_channel:
            # Nothing more may be typed until it has reported itself idle again.
            signals.apply(store, run, Working(prompt=text), now())
    await _hand_over(engine, delivery, hand_over)
    return True


async def _hand_over(
    engine: Engine, delivery: Delivery, hand_over: Callable[[], Awaitable[None]]
) -> None:
    store = engine.store
    try:
        await hand_over()
    except TmuxSilent:
        raise
    except (HeelerError, OSError) as error:
        transitions.move(store, delivery, DeliveryState.QUEUED, trouble=explain(error).message)
        return
    except Exception as error:  # As a plug-in may raise. It is not known to be safe to send again.
        transitions.trouble(store, delivery, f"its agent's adapter raised {error!r} as it was sent")
        raise
    if not delivery.transcript:
        receipts.confirm(engine, delivery, delivery.sent or now())
        return
    transitions.move(store, delivery, DeliveryState.SENT, handed=True)
    for pause in _PAUSES_FOR_A_RECEIPT:
        if (delivery := store.deliveries[delivery.id]).state is DeliveryState.SENT:
            await asyncio.sleep(pause)
            await receipts.follow(engine, delivery)


def _refuse(engine: Engine, delivery: Delivery, why: str) -> None:
    """A result or a plan's message waits to be fetched. A follow-up's turn fails."""
    store = engine.store
    if delivery.kind != "follow_up":
        place = "its inbox" if delivery.message else "subagent_status"
        transitions.trouble(store, delivery, f"{why}, so the agent must get it from {place}")
        return
    with store.transaction():
        transitions.move(store, delivery, DeliveryState.DROPPED)
        failure = Result(text=f"The message was not sent, because {why}.", outcome=Outcome.FAILED)
        signals.apply(store, store.runs[delivery.run], failure, now())
