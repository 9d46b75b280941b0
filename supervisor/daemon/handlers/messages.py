"""Operations on messages between a coordinator and its steps."""

import shlex

from msgspec.structs import replace

from ....recovery.errors import BadInput, Refused
from ...api import operations, views
from ...delegation import typed_input
from ...engine import budgets
from ...model.plans import Message
from ...model.runs import OPERATOR
from ...model.steps import Step, StepStatus
from ...plans import messages, refresh, retries
from .. import lookup, permissions
from ..calls import Call

_LATEST = 100


async def send(call: Call, asked: operations.MessageSend, *, refreshes: bool = False) -> views.Sent:
    """With `refreshes`, whatever the message makes stale is refreshed."""
    store = call.store
    if not asked.text.strip():
        raise BadInput("usage", "The message is empty.")
    call.check_size("The message", (asked.summary + asked.text).encode())
    upward = asked.step in (None, messages.COORDINATOR)
    step = lookup.step(call, None if upward else asked.step)
    if upward:
        permissions.check_holds(call, step)
        sender, to = step.address, messages.coordinator_of(store.plans[step.plan])
    else:
        permissions.check_coordinates(call, step)
        sender, to = messages.COORDINATOR if call.by_agent else OPERATOR, step.address
        if step.run and step.phase == "running":
            await typed_input.check_fits(call.engine, store.runs[step.run], asked.text)
            step = lookup.step(call, step.address)
    with store.transaction():
        reopened = not upward and _take_in(call, step)
        message = messages.post(
            store, step.plan, sender, to, asked.text, about=step.address, summary=asked.summary
        )
        if refreshes:
            refresh.ask(call.engine, store.plans[step.plan], call.environment)
    return views.Sent(
        message=message, reopened=reopened, warnings=() if upward else _unheard(call, step)
    )


def _take_in(call: Call, step: Step) -> bool:
    """Do what a message does to its step, and say whether that reopens it."""
    store, kind = call.store, step.spec.kind
    ended = retries.needs_reopening(step)
    if kind == "gate" or step.status is StepStatus.DROPPED or (kind == "run" and ended):
        again = f"To do it again: heeler step set {shlex.quote(step.address)} ready"
        what = "a gate" if kind == "gate" else f"{step.status}, with no conversation to reopen"
        raise Refused(
            "no_listener", f"`{step.address}` is {what}.", None if kind == "gate" else again
        )
    # An answer settles what it had asked.
    messages.mark(
        store, [m for m in store.about(step.address) if m.sender == step.address], read=True
    )
    if step.status.satisfied:
        call.engine.check_rules(step, "reopened")
    if ended:
        call.engine.reload_settings()
        budgets.refuse_if_stopped(store, step)
        retries.reopen(call.engine, step, call.environment)
    elif step.phase == "running" and (step.spec.checkin, step.go_ahead) == (True, False):
        store.put_step(replace(step, go_ahead=True), "step.go_ahead")
    return ended


def _unheard(call: Call, step: Step) -> tuple[str, ...]:
    run = call.store.runs[step.run] if step.run and step.phase == "running" else None
    deaf = run and not run.takes_messages
    return ("Its agent takes no messages, so it must look in its inbox.",) if deaf else ()


async def inbox(call: Call, asked: operations.MessageInbox) -> views.Inbox:
    store = call.store
    if asked.step:
        if not permissions.holds(call, step := lookup.step(call, asked.step)):
            permissions.check_coordinates(call, step)
        return views.Inbox(messages=store.about(step.address)[-_LATEST:])
    repo = await call.repo()
    mine = [each for each in store.messages.values() if _is_for(call, each, repo)]
    # The oldest unread ones are never pushed out by newer ones.
    unread = [each for each in mine if not each.read][:_LATEST]
    listed = sorted(
        {each.id: each for each in (*unread, *mine[-_LATEST:])}.values(), key=lambda m: m.time
    )
    messages.mark(store, listed, read=True)
    return views.Inbox(messages=listed)


def _is_for(call: Call, message: Message, repo: str) -> bool:
    store = call.store
    if not call.by_agent:
        plan = store.plans.get(message.plan)
        return bool(plan and plan.repo == repo) and messages.reaches_operator(store, message.to)
    step = store.find_step(message.to)
    return bool(step and permissions.holds(call, step)) or bool(
        call.parent and message.to == call.parent.id
    )
