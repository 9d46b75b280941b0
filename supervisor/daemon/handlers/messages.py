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
    if asked.step in (None, messages.COORDINATOR):
        return send_upward(call, asked)
    _check_text(call, asked)
    store, step = call.store, lookup.step(call, asked.step)
    permissions.check_coordinates(call, step)
    if step.run and step.phase == "running":
        await typed_input.check_fits(call.engine, store.runs[step.run], asked.text)
        step = lookup.step(call, step.address)
    with store.transaction():
        reopened = _take_in(call, step)
        sender = messages.COORDINATOR if call.by_agent else OPERATOR
        message = _post(call, asked, step, sender, step.address)
        if refreshes:
            refresh.ask(call.engine, store.plans[step.plan], call.environment)
    return views.Sent(message=message, reopened=reopened, warnings=_unheard(call, step))


def send_upward(call: Call, asked: operations.MessageSend) -> views.Sent:
    """From the caller's own step to its coordinator."""
    _check_text(call, asked)
    permissions.check_holds(call, step := lookup.step(call, None))
    to = messages.coordinator_of(call.store.plans[step.plan])
    with call.store.transaction():
        return views.Sent(message=_post(call, asked, step, step.address, to))


def _check_text(call: Call, asked: operations.MessageSend) -> None:
    if not asked.text.strip():
        raise BadInput("usage", "The message is empty.")
    call.check_size("The message", (asked.summary + asked.text).encode())


def _post(call: Call, asked: operations.MessageSend, step: Step, sender: str, to: str) -> Message:
    return messages.post(
        call.store, step.plan, sender, to, asked.text, about=step.address, summary=asked.summary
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
