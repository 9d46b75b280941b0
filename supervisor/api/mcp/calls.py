"""Answers one agent's requests, by calling the supervisor in that agent's name."""

import asyncio
import os
import socket
import time
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR, CallToolRequestParams, CallToolResult, ListToolsResult, Tool
from msgspec.structs import replace

from ....recovery.errors import BadInput, HeelerError, explain
from ....recovery.home import Home
from ... import peers, startup
from .. import tools
from ..client import Client, Disconnected
from ..declaration import Answer, Operation
from ..wire import Peer, ToolSession
from .lines import Introduction, Line, tool_error, tool_result
from .relay import BEGUN, NEW
from .schemas import TOOLS, input_schema
from .session import Session

# Progress keeps a client from timing a long wait out.
_PROGRESS_SECONDS = 10
_PAUSE = 0.02

Context = ServerRequestContext[Any]


class Supervisor:
    """The one that started this server, which ends with it."""

    def __init__(self, home: Home, pid: int) -> None:
        self.home, self.pid = home, pid
        self.ending = asyncio.Event()


class _Ended(Exception):
    """The supervisor is ending, and has done nothing for this call."""


class _Client(Client):
    """It calls no supervisor but its own, since no other would believe whom it speaks for."""

    supervisor: int

    def _await_vacancy(self, patience: peers.Patience) -> None:
        raise _Ended

    def _connect(self, resuming: bool, patience: peers.Patience) -> socket.socket:
        while not self._closed and os.getppid() == self.supervisor:
            if connection := startup.connect(self.home):
                return connection
            time.sleep(_PAUSE)  # It puts back a socket that was deleted.
            patience.waited()
        raise _Ended


class _Wait(msgspec.Struct):
    """The note on a call that has only its result left to wait for."""

    id: str
    turn: int
    warnings: tuple[str, ...]
    began: float
    deadline: float


class Calls:
    def __init__(
        self, supervisor: Supervisor, session: Session, peer: Peer, introduction: Introduction
    ) -> None:
        self._supervisor, self._session = supervisor, session
        self._environment = introduction.environment
        self._caller = ToolSession(
            id=introduction.id, integrated=introduction.integrated, peer=peer
        )

    async def offer(self, context: Context, _: object) -> ListToolsResult:
        try:
            offer = await self._ask(context, tools.Connect(), time.time())
        except (HeelerError, OSError) as fault:
            raise MCPError(INTERNAL_ERROR, explain(fault).message) from None
        return ListToolsResult(tools=[_described(name) for name in TOOLS if name in offer.tools])

    async def call(self, context: Context, params: CallToolRequestParams) -> CallToolResult:
        try:
            asked = _operation(params.name, params.arguments or {})
            result = tool_result(await self._perform(context, asked))
        except Exception as fault:
            result = tool_error(explain(fault))
        return CallToolResult.model_validate(result)

    async def _perform(self, context: Context, asked: Operation[Any]) -> Any:
        line, began = self._line(context), time.time()
        if line.note in (NEW, BEGUN):
            answer = await self._ask(context, asked, began)
            if not (isinstance(asked, tools.SubagentStart | tools.SubagentSend) and asked.wait):
                return answer
            deadline = time.time() + (asked.timeout_ms or tools.LONGEST_WAIT_MS) / 1000
            wait = _Wait(answer.id, answer.turn, answer.warnings, began, deadline)
            line.note = msgspec.json.encode(wait)
            await self._session.note(line, line.note)
        wait = msgspec.json.decode(line.note, type=_Wait)
        seconds = max(wait.deadline - time.time(), 0)
        waiting = tools.SubagentWait(id=wait.id, turn=wait.turn, seconds=seconds)
        return replace(await self._ask(context, waiting, wait.began), warnings=wait.warnings)

    def _line(self, context: Context) -> Line:
        if not (line := self._session.requests.get(context.request_id)):
            raise BadInput("bad_request", "The request was cancelled, or is not valid JSON.")
        return line

    async def _ask(self, context: Context, operation: Operation[Answer], began: float) -> Answer:
        line = self._line(context)
        if line.note == BEGUN and not operation.repeatable:
            raise HeelerError(
                "disconnected",
                "Heeler was interrupted before it answered, so this may or may not have been done.",
                "Look at how things stand before you ask again.",
            )
        if not line.folder:
            raise BadInput("no_folder", "The current folder no longer exists.")
        if line.note == NEW:
            await self._session.note(line, BEGUN)
        try:
            return await self._exchange(context, operation, Path(line.folder), began)
        except _Ended:
            await self._session.note(line, line.note)
        except Disconnected:
            if not operation.repeatable:
                raise
        # It gets no answer, so its relay takes it to the next server.
        line.left = True
        self._supervisor.ending.set()
        return await asyncio.Future()

    async def _exchange(
        self, context: Context, operation: Operation[Answer], folder: Path, began: float
    ) -> Answer:
        meta = msgspec.to_builtins(dict(context.meta or {}), enc_hook=str)
        caller = replace(self._caller, meta=meta)
        client = _Client(self._supervisor.home, folder, caller, self._environment)
        client.supervisor = self._supervisor.pid
        asking = asyncio.ensure_future(asyncio.to_thread(lambda: next(client.stream(operation))))
        asking.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            while not (await asyncio.wait([asking], timeout=_PROGRESS_SECONDS))[0]:
                await context.session.report_progress(round(time.time() - began))
            return asking.result()
        finally:
            # If the agent has given up, hanging up lets the result go to it as a message.
            client.close()


@cache
def _described(name: str) -> Tool:
    operation = TOOLS[name]
    return Tool(
        name=name, description=operation.description(), input_schema=input_schema(operation)
    )


def _operation(name: str, arguments: dict[str, Any]) -> Operation[Any]:
    if name not in TOOLS:
        raise BadInput("unknown_tool", f"There is no tool `{name}`.")
    try:
        return msgspec.convert(arguments, TOOLS[name])
    except msgspec.ValidationError as error:
        raise BadInput("bad_arguments", f"{name}: {error}.") from None
