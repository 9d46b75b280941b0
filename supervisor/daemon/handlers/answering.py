"""Answers an agent's request for permission, if it is the one that the operator means."""

import asyncio
import shlex

from msgspec.structs import replace

from ....recovery import spool
from ....recovery.database import insisting
from ....recovery.errors import HeelerError, Refused
from ...agents import catalog
from ...api import operations, views
from ...model.permissions import Permission
from ...model.runs import Run, RunState
from ...runs import contacts
from ...workspaces import remote
from .. import lookup
from ..calls import Call

_SECONDS_TO_CATCH_UP, _SECONDS_TO_ANSWER, _SECONDS_TO_GO_ON = 3, 10, 3


async def answer(call: Call, asked: operations.AnswerRequest) -> views.Answered:
    engine, store, run_id = call.engine, call.store, lookup.run(call, asked.run).id
    call.check_size("The note", asked.note.encode())
    # What its agent has said meanwhile may be that it has gone on to another request.
    await store.within(_SECONDS_TO_CATCH_UP, lambda: not spool.pending(engine.home, run_id))
    request = _meant(call, run := store.runs[run_id], asked)
    engine.answering.add(run.id)
    try:
        await _send(call, run, request, asked)
    finally:
        engine.answering.discard(run.id)
    with insisting():
        run = store.runs[run.id]
        run = replace(run, permission=None) if run.permission == request else run
        detail = {"decision": asked.decision, "tool": request.tool, "note": asked.note or None}
        store.put_run(run, "run.answered", request=request.id, **detail)

    def has_gone_on() -> bool:
        now = store.runs[run_id]
        return now.state is not RunState.BLOCKED or now.permission is not None

    await store.within(_SECONDS_TO_GO_ON, has_gone_on)
    return views.Answered(run=run.id, decision=asked.decision, permission=request)


def _meant(call: Call, run: Run, asked: operations.AnswerRequest) -> Permission:
    if not (request := run.permission) or run.id in call.engine.answering:
        raise _gone(run)
    if asked.request == request.id or (not asked.request and _is_known(call, run, request)):
        return request
    again = shlex.join(["heeler", "answer", run.id, asked.decision, "--request", request.id])
    raise Refused(
        "request_changed",
        f"Nothing was answered, since {run.name} now asks something else: {request.question}",
        f"To answer that: {again}",
    )


def _is_known(call: Call, run: Run, request: Permission) -> bool:
    """The operator can mean no other: it is the run's first, or they have been shown or sent it."""
    notify = call.engine.settings.notify
    its = (a for a in call.engine.alerts.current() if a.run == run.id and a.permission == request)
    sent = notify.has_receivers and "question" not in notify.quiet
    return run.dialogs == 1 or any(a.printed == request.id or (sent and a.told) for a in its)


async def _send(call: Call, run: Run, request: Permission, asked: operations.AnswerRequest) -> None:
    engine = call.engine
    if run.remote:
        await remote.ask(engine, run.workspace, replace(asked, run=run.id, request=request.id))
        return
    agent, contact = catalog.named(engine.settings, run.agent), contacts.contact_of(engine, run)
    denial = f"The user did not allow this. {asked.note}".strip()
    try:
        async with asyncio.timeout(_SECONDS_TO_ANSWER):
            taken = contact and await agent.answer(
                engine.home, contact, request, denial if asked.decision == "deny" else None
            )
    except TimeoutError:
        problem = f"{run.name} did not say within {_SECONDS_TO_ANSWER} s that it has the answer."
        raise HeelerError("unanswered", problem, f"Look at it: heeler attach {run.id}") from None
    if not taken:
        raise _gone(run)


def _gone(run: Run) -> Refused:
    return Refused(
        "no_request",
        f"{run.name} has no open request that can be answered from here.",
        f"It may have been answered. To look at its pane: heeler attach {run.id}"
        if run.state.live
        else f"It is {run.state}.",
    )
