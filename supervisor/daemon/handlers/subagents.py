"""A parent's tools. Each is one of the operator's operations, answered in a parent's terms."""

import asyncio
import json
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from ....recovery.errors import Refused, TimedOut
from ...api import operations, tools, views
from ...api.declaration import OPERATIONS
from ...delegation import envelope, parents, subagents
from ...delegation.presence import presence
from ...model.deliveries import Delivery, DeliveryState
from ...model.runs import Run, RunState
from ...residue import advice
from .. import lookup, permissions, sandboxed_callers
from ..calls import Call
from ..run_views import run_view
from ..tool_server import awaited
from . import recovery, runs

# If it was the tool server that hung up, and not the agent, the relay asks again by then.
_SECONDS_TO_COME_BACK = 2.0


async def connect(call: Call, _: tools.Connect) -> tools.Offer:
    if run := call.caller.run:
        with suppress(OSError):
            call.engine.home.tools_marker(run.id).touch(mode=0o600)
    offered = (op for op in OPERATIONS.values() if any(map(call.caller.among, op.tool_for)))
    offered = (op for op in offered if not call.caller.in_sandbox or sandboxed_callers.allows(op))
    step = permissions.own_step(call)
    stage = step.name if step and call.store.plans[step.plan].lifecycle else None
    return tools.Offer(
        tools=[op.tool_name() for op in offered if not op.stages or stage in op.stages]
    )


async def catalog(call: Call, asked: tools.Catalog) -> tools.CatalogView:
    runs = call.store.owned_by(asked.conversation)
    text = envelope.catalog(call.engine.home, asked.conversation, runs)
    return tools.CatalogView(text=text, open=sum(run.state.live for run in runs))


async def start(call: Call, asked: tools.SubagentStart) -> tools.Subagent:
    wanted = operations.Start(
        task=asked.task,
        profile=asked.profile,
        agent=asked.agent or None,
        model=asked.model or None,
        wait=asked.wait,
    )
    started = await runs.start(call, wanted)
    _note_wait(call, started.id, asked.wait)
    warnings = (*started.warnings, *([envelope.CLEANUP] if started.worktree else []))
    return replace(_subagent(call, started.id), warnings=warnings)


async def review(call: Call, asked: tools.BranchReview) -> tools.Subagent:
    wanted = operations.Start(
        task=asked.task,
        profile=asked.profile,
        agent=asked.agent or None,
        base=asked.branch or None,
        pr=asked.pr or None,
    )
    started = await runs.start(call, wanted)
    return replace(_subagent(call, started.id), warnings=started.warnings)


async def send(call: Call, asked: tools.SubagentSend) -> tools.Subagent:
    wanted = operations.Send(run=_own(call, asked.id).id, message=asked.message, wait=asked.wait)
    sent = await runs.send(call, wanted)
    _note_wait(call, sent.id, asked.wait)
    return _subagent(call, sent.id)


async def wait(call: Call, asked: tools.SubagentWait) -> tools.Subagent:
    run = _own(call, asked.id)
    _note_wait(call, run.id, True)
    try:
        taken = await runs.await_result(call, run, asked.turn, asked.seconds, with_receipt=True)
    except TimedOut:
        return replace(_subagent(call, run.id), timed_out=True)
    except asyncio.CancelledError:
        call.engine.waits.reserve(run.id, _SECONDS_TO_COME_BACK)
        raise
    finally:
        _note_wait(call, run.id, False)
    # A supervisor may have died between returning it and answering.
    return _subagent(call, run.id, taken or _returned(call, run, asked.turn))


def _note_wait(call: Call, run: str, waiting: bool) -> None:
    with suppress(OSError):
        marker = awaited(call.engine.home, run)
        if waiting:
            marker.touch(mode=0o600)
        elif marker.exists():
            marker.unlink()


async def status(call: Call, asked: tools.SubagentStatus) -> dict[str, Any]:
    if asked.id is msgspec.UNSET:
        runs = [_subagent(call, run) for run in lookup.visible_runs(call)]
        return msgspec.to_builtins(tools.Subagents(runs=runs))
    run, taken = _own(call, asked.id), None
    if not _takes_messages(call, run) or run_view(call.engine, run).trouble:
        taken = subagents.collect(call.engine, run, with_receipt=True)
    if not _takes_messages(call, run):
        taken = taken or _returned(call, run, run.turn)
    return msgspec.to_builtins(_subagent(call, run.id, taken))


async def stop(call: Call, asked: tools.SubagentStop) -> tools.Subagent:
    run, discard = _own(call, asked.id), bool(asked.discard_incomplete_result)
    return _subagent(call, run.id, await runs.halt(call, run, discard=discard, with_receipt=True))


async def recover(call: Call, asked: tools.SubagentRecover) -> tools.Leftovers:
    cleaned = None
    if asked.id is not msgspec.UNSET:
        run = call.store.runs.get(asked.id)
        if run and run.owner != asked.parent_session_id:
            raise Refused("mismatched", f"The journal gives {run.id} another owner than that.")
        await recovery.clean(call, asked.id, discard=bool(asked.discard_incomplete_result))
        cleaned = _subagent(call, asked.id)
    found = await recovery.residue_for(call, asked.id or None)
    return tools.Leftovers(residue=[_leftover(each) for each in found], cleaned=cleaned)


def _own(call: Call, name: str) -> Run:
    run = lookup.run(call, name)
    parents.active(call.engine, call.store.parents[run.owner])
    return run


def _takes_messages(call: Call, run: Run) -> bool:
    parent = presence(call.engine, run.owner)
    return bool(parent and parent.reachable)


def _returned(call: Call, run: Run, turn: int) -> Delivery | None:
    deliveries = call.store.deliveries_of(run.id)
    return next(
        (d for d in deliveries if (d.turn, d.state) == (turn, DeliveryState.RETURNED)), None
    )


def _subagent(call: Call, run_id: str, taken: Delivery | None = None) -> tools.Subagent:
    run = call.store.runs[run_id]
    view = run_view(call.engine, run)
    shared = set(tools.Subagent.__struct_fields__) & set(view.__struct_fields__)
    facts: dict[str, Any] = {name: getattr(view, name) for name in shared} | {"result": None}
    facts |= {"reason": view.trouble or (view.reason and envelope.defused(view.reason))}
    if taken:
        turn = call.store.turn(run.id, taken.turn)
        result = envelope.defused(call.store.results.get(run.id, turn.number).whole())
        facts |= {"receipt": taken.marker, "turn": turn.number, "outcome": turn.outcome}
        facts |= {"result": result}
    facts["next"] = _next(call, run, taken)
    return tools.Subagent(**facts)


def _next(call: Call, run: Run, taken: Delivery | None) -> str | None:
    if run.state is RunState.RETAINED:
        own = call.parent and call.parent.id == run.owner
        return _as_tool(advice.for_run(call.engine, run).action, run.id, None if own else run.owner)
    unread = any(each.run == run.id for each in call.store.open_deliveries(run.owner))
    if taken or not (unread or (run.turn_open and run.state.live)):
        return None
    if _takes_messages(call, run):
        return (
            "Its result will wake you as a <subagent_result> message. End your turn; do not poll."
        )
    return "No message can reach you, so collect its result with subagent_status."


def _as_tool(action: str | None, run: str, owner: str | None) -> str:
    arguments = {"id": run, **({"parentSessionId": owner} if owner else {})}
    tool = "subagent_recover" if owner else "subagent_stop"
    if action == "discard":
        call = f"{tool}({json.dumps({**arguments, 'discardIncompleteResult': True})})"
        return f"Only if the user agrees to lose its conversation: {call}"
    return f"Once what it kept is safe: {tool}({json.dumps(arguments)})"


def _leftover(residue: views.Residue) -> tools.Leftover:
    mine = residue.action in ("recover", "discard")
    return tools.Leftover(
        run=residue.run,
        kind=residue.kind,
        reason=residue.reason,
        evidence=residue.evidence,
        parent_session_id=residue.owner,
        next=_as_tool(residue.action, residue.run, residue.owner)
        if mine
        else f"Leave it, and tell the user: {residue.next}",
    )
