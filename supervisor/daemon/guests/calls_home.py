"""Keeps a guest's calls until its home fetches them, and answers for a home that is away."""

import math
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from ....recovery.errors import HeelerError, Refused
from ....recovery.journal import now
from ... import text
from ...api import guests, operations, views
from ...api.declaration import Operation
from ...engine.store import Store
from ...model.deliveries import Delivery
from ...model.guests import Duty, Errand
from ...model.plans import Message
from ...model.runs import Run
from ...model.steps import StepStatus
from ...plans import finish, messages
from ...system.git import worktrees
from ..calls import Call

_SECONDS_TO_COME_BACK = 12
"""For a home that has fetched a report, and may be fetching commits for it."""
_KEPT = "Its home cannot be reached just now. This is kept, and takes effect there once it can."
_ONLY_READ = (operations.StepShow, operations.MessageInbox)

_attended: dict[str, float] = {}
"""By run, until when its home counts as there."""
_following: dict[str, object] = {}
_awaited: dict[tuple[str, int], guests.Reply | None] = {}


def expect(run_id: str) -> None:
    for each in [each for each in _attended if not is_attended(each)]:
        del _attended[each]
    _attended[run_id] = time.monotonic() + _SECONDS_TO_COME_BACK


def is_attended(run_id: str) -> bool:
    return _attended.get(run_id, 0) > time.monotonic()


@contextmanager
def attended(store: Store, run_id: str) -> Iterator[None]:
    """Around a home's wait for news. A broken link may hang up after the next one has asked."""
    _attended[run_id], _following[run_id] = math.inf, (this := object())
    try:
        yield
    except BaseException:
        if _following.get(run_id) is this:
            del _attended[run_id], _following[run_id]
            store.touch(run_id)
        raise
    if _following.get(run_id) is this:
        del _following[run_id]
        expect(run_id)


def is_one(call: Call, operation: Operation[Any]) -> bool:
    guest = call.run and call.run.guest
    return bool(guest and guest.duty and operation.command in guests.ERRANDS)


async def carry(call: Call, operation: Operation[Any]) -> Any:
    store, run = call.store, call.run
    assert run and run.guest and run.guest.duty
    duty, arguments = run.guest.duty, msgspec.to_builtins(operation)
    most = call.engine.settings.limits.prompt_bytes
    text.check_size("The call", len(msgspec.json.encode(arguments)), most, "prompt_bytes")
    await _check_alone(call, run, operation)
    if is_attended(run.id) or not isinstance(operation, (*_ONLY_READ, operations.StepHeartbeat)):
        key = run.id, _keep(store, store.runs[run.id], operation.command, arguments)
        if reply := await _reply(store, key, reads=isinstance(operation, _ONLY_READ)):
            if reply.failure:
                raise reply.failure.error()
            return reply.answer
    return _stand_in(store, run, duty, operation)


async def _check_alone(call: Call, run: Run, operation: Operation[Any]) -> None:
    """The commonest reason to refuse a `done` needs no home to see."""
    if isinstance(operation, operations.StepDone) and run.worktree:
        git = call.engine.git_as_kept(run.worktree, run.environment)
        if reason := await worktrees.unsaved(git):
            raise finish.not_clean(reason)


def _keep(store: Store, run: Run, command: str, arguments: dict[str, Any]) -> int:
    assert run.guest
    guest = run.guest
    if guest.collected:
        raise Refused("not_yours", f"{run.id} has ended, and no longer speaks for its step.")
    # A log that is written to without pause must leave room for the step's end.
    if len(guest.errands) >= guests.MOST_ERRANDS - 10 * (command == operations.StepLog.command):
        raise HeelerError(
            "home_away", "Its home cannot be reached, and too many calls wait for it."
        )
    errand = Errand(
        number=guest.asked + 1, command=command, arguments=arguments, awaited=is_attended(run.id)
    )
    guest = replace(guest, errands=(*guest.errands, errand), asked=errand.number)
    store.put_run(replace(run, guest=guest), None)
    return errand.number


async def _reply(store: Store, key: tuple[str, int], *, reads: bool) -> guests.Reply | None:
    run_id, number = key
    _awaited[key] = None
    try:
        await store.within(_SECONDS_TO_COME_BACK, lambda: _awaited[key] or not is_attended(run_id))
    finally:
        reply, run = _awaited.pop(key), store.runs[run_id]
        if not reply and run.guest:
            kept = (each for each in run.guest.errands if not (reads and each.number == number))
            left = [replace(e, awaited=False) if e.number == number else e for e in kept]
            store.put_run(replace(run, guest=replace(run.guest, errands=tuple(left))), None)
    return reply


def _stand_in(store: Store, run: Run, duty: Duty, operation: Operation[Any]) -> Any:
    match operation:
        case operations.MessageInbox():
            raise HeelerError("home_away", "The inbox is at its home, which cannot be reached now.")
        case operations.StepHeartbeat():
            return views.Acknowledged()
        case operations.MessageSend(text=body, summary=summary):
            sender, to = f"{duty.plan}/{duty.name}", messages.COORDINATOR
            message = Message(
                id="", plan=duty.plan, sender=sender, to=to, summary=summary, body=body, time=now()
            )
            return views.Sent(message=message, warnings=(_KEPT,))
        case _:
            shows = isinstance(operation, operations.StepShow)
            return views.StepView(
                plan=duty.plan,
                name=duty.name,
                kind="run" if duty.scripted else "prompt",
                status=StepStatus.WORKING,
                text=store.turn(run.id, 1).prompt if run.turn and shows else "",
                run=run.id,
                worktree=run.worktree,
                branch=run.workspace.branch,
                warnings=("Its home cannot be reached, so no more is known." if shows else _KEPT,),
            )


def settle(store: Store, run: Run, asked: guests.Follow) -> None:
    """Drop the errands that are done. An agent that has stopped waiting is told of a refusal."""
    assert run.guest
    errands = {each.number: each for each in run.guest.errands}
    left = tuple(each for each in errands.values() if each.number > asked.heard)
    with store.transaction():
        for reply in (each for each in asked.replies if each.number in errands):
            if (run.id, reply.number) in _awaited:
                _awaited[run.id, reply.number] = reply
            elif reply.failure and run.state.live and run.takes_messages:
                summary = f"Your `{errands[reply.number].command}` was refused."
                tell(store, run, messages.HEELER, summary, reply.failure.error().in_full)
        if (guest := replace(run.guest, errands=left, ceiling=asked.ceiling)) != run.guest:
            store.put_run(replace(run, guest=guest), None)


def tell(
    store: Store,
    run: Run,
    sender: str,
    summary: str,
    body: str,
    name: str = "",
    *,
    wakes: bool = False,
) -> None:
    """`name` is the id that its delivery has at home."""
    name = name or secrets.token_hex(8)
    message = Message(
        id=f"m{name}", plan="", sender=sender, to=run.id, summary=summary, body=body, time=now()
    )
    store.put_message(message, None)
    queued = Delivery(
        id=name, kind="message", message=message.id, to=run.id, run=run.id, wakes=wakes
    )
    store.put_delivery(queued, "delivery.queued")
