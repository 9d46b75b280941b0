"""Follows each run on a host: asks how it stands, performs its agent's calls, and asks again.

A host never speaks first, and is only ever asked about a run that was sent to it. So a broken link
loses nothing: the next question gets the same answer.
"""

import asyncio
import tempfile
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from ...recovery import faults, space
from ...recovery.errors import BadInput, HeelerError, Refused, explain
from .. import environments
from ..api import guests, operations
from ..api.declaration import Operation
from ..api.wire import Failure
from ..engine import Engine
from ..model.guests import Errand
from ..model.runs import Run
from ..plans import messages, transitions
from ..runs import remote as remote_runs
from ..workspaces import remote
from . import lookup, reports
from .callers import Caller
from .calls import Call
from .handlers.messages import send_upward
from .handlers.steps import add_to_log
from .routes import HANDLERS

_LONGEST_RESULT = 2**30
_ONLY_ITS_OWN = "A run on a host can only speak of its own step."
_UPWARD = (None, messages.COORDINATOR)
# A host that always has news must not take all of the supervisor's time.
_SHORTEST_ROUND, _QUICK_ROUNDS = 0.05, 8


def is_due(run: Run) -> bool:
    return bool(
        run.remote and run.remote.started and not (run.remote.collected or run.workspace.given_up)
    )


class Polls:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._replies: dict[str, list[guests.Reply]] = {}
        """By run, those that its host has yet to be given."""

    async def follow(self, run_id: str) -> None:
        store = self._engine.store
        try:
            await store.unless(lambda: not is_due(store.runs[run_id]), self._follow(run_id))
        finally:
            store.followed.discard(run_id)
        self._replies.pop(run_id, None)

    async def _follow(self, run_id: str) -> None:
        engine, store, seen, rounds = self._engine, self._engine.store, None, 0
        while (run := store.runs[run_id]).remote and is_due(run):
            replies = self._replies.setdefault(run_id, [])
            asked = guests.Follow(
                run=run.id,
                tag=run.tag,
                seen=seen,
                results=run.remote.results,
                heard=run.remote.heard,
                turn=run.remote.results + run.turn_open,
                replies=tuple(replies),
                ceiling=remote_runs.ceiling(store, run),
            )
            try:
                report = await remote.ask(engine, run.workspace, asked)
            except HeelerError as error:
                if error.code != "unknown_run":
                    raise
                reports.forgotten(store, store.runs[run_id])
                return
            replies.clear()
            store.followed.discard(run_id)
            # In this order, since an agent says done before it ends its turn.
            for errand in report.errands:
                await self._perform(run_id, errand)
            with await self._outcome(run, report) or nullcontext() as long_text:
                reports.apply(engine, store.runs[run_id], report, long_text)
            seen = report.mark
            if (rounds := rounds + 1) > _QUICK_ROUNDS and not replies:
                await asyncio.sleep(_SHORTEST_ROUND)

    async def _outcome(self, run: Run, report: guests.Report) -> BinaryIO | None:
        """Fetch what belongs to a result: a lone run's commits, and the whole of a long text."""
        engine, host = self._engine, run.workspace.host
        if not (report.result and run.remote and host):
            return None
        if run.workspace.branch and not run.plan:
            git = engine.git_as_kept(run.repo, run.id, run.environment)
            try:
                await remote.bring(engine, git, run.workspace)
            except HeelerError as error:  # Landing it, or cleaning up, says what is wrong.
                if faults.passes(error):
                    raise
        if not report.result.cut:
            return None
        file = tempfile.TemporaryFile(dir=space.for_scratch())  # noqa: SIM115 (the caller closes it)
        asked = operations.ResultText(run=run.id, turn=run.remote.results + 1)
        async for part in engine.hosts.stream(host, asked):
            file.write(part.text.encode())
            if not part.more or file.tell() > _LONGEST_RESULT:
                break
        return file

    async def _perform(self, run_id: str, errand: Errand) -> None:
        engine, store = self._engine, self._engine.store
        if not (run := store.runs[run_id]).remote or errand.number <= run.remote.heard:
            return
        environment = environments.recall_if_kept(engine.home, run.environment) or {}
        call = Call(engine, Path(run.repo), environment, Caller(by_agent=True, run=run))
        try:
            answer = await _answer(call, run, errand)
            reply = guests.Reply(number=errand.number, answer=msgspec.to_builtins(answer))
        except (HeelerError, OSError) as error:
            if faults.passes(error):
                raise
            reply = guests.Reply(number=errand.number, failure=Failure.of(explain(error)))
        with store.transaction():
            remote_runs.note(store, run_id, None, heard=errand.number)
            step = store.step_of(run)
            if step and reply.failure and not errand.awaited and errand.command in guests.ERRANDS:
                said = f"A `{errand.command}` from while the link was down was refused: "
                transitions.logged(store, step, messages.HEELER, said + reply.failure.message)
        self._replies.setdefault(run_id, []).append(reply)


async def _answer(call: Call, run: Run, errand: Errand) -> Any:
    """What adds a line is stored with its number, so a crash cannot have it done twice.

    Any other is asked again after a crash, and finds that its step has moved on.
    """
    operation = _allowed(call, run, errand)
    if isinstance(operation, operations.StepLog):
        add = partial(add_to_log, call, operation)
    elif isinstance(operation, operations.MessageSend) and operation.step in _UPWARD:
        add = partial(send_upward, call, operation)
    else:
        answer: Any = HANDLERS[type(operation)](call, operation)
        return await answer
    with call.store.transaction():
        remote_runs.note(call.store, run.id, None, heard=errand.number)
        return add()


def _allowed(call: Call, run: Run, errand: Errand) -> Operation[Any]:
    """Each handler also refuses an agent a step that it does not hold."""
    own = call.store.step_served_by(run)
    if not (own and errand.command in guests.ERRANDS):
        raise Refused("not_from_host", _ONLY_ITS_OWN)
    kind = guests.ERRANDS[errand.command]
    call.check_allowed(kind)
    known = {field.encode_name for field in msgspec.structs.fields(kind)}
    try:
        given = {name: value for name, value in errand.arguments.items() if name in known}
        operation = msgspec.convert(given, kind)
    except msgspec.ValidationError as error:
        raise BadInput("bad_request", f"The request is not valid: {error}.") from None
    if (named := getattr(operation, "step", None)) not in _UPWARD:
        readable = own.spec.needs if kind is operations.StepShow else ()
        with suppress(BadInput):
            step = lookup.step(call, named)
            if step.plan == own.plan and step.name in (own.name, *readable):
                return operation
        raise Refused("not_from_host", _ONLY_ITS_OWN)
    return operation
