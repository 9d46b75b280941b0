"""`heeler mcp`: offers operations to an agent as tools, over standard input and output."""

import asyncio
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import msgspec
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...recovery.errors import BadInput, explain
from ...recovery.home import Home
from ..version import VERSION
from . import tools
from .client import Client, Disconnected
from .declaration import OPERATIONS, Answer, Operation
from .wire import ToolSession

# Progress keeps a client from timing a long wait out.
_PROGRESS_SECONDS = 10
# Each call has a thread while it waits. Python's own handful would let waits hold up a `stop`.
_MOST_CALLS = 1024
_TRIES_WHEN_DUE = 3

TOOLS = {op.tool_name(): op for op in OPERATIONS.values() if op.tool_for}


def input_schema(operation: type[Operation[Any]]) -> dict[str, Any]:
    _, components = msgspec.json.schema_components([operation])
    schema = components[operation.__name__]
    # Not every client follows a reference.
    for field in schema["properties"].values():
        if reference := field.pop("$ref", None):
            field |= components[reference.rpartition("/")[2]] | field
    return {key: value for key, value in schema.items() if key not in ("title", "description")}


class _Tools:
    def __init__(self, home: Home, integrated: bool) -> None:
        self._home = home
        self._session = ToolSession(id=uuid.uuid4().hex, integrated=integrated)

    async def _ask(
        self, context: ServerRequestContext[Any], operation: Operation[Answer]
    ) -> Answer:
        meta = msgspec.to_builtins(dict(context.meta or {}), enc_hook=str)
        client = Client(self._home, tools=msgspec.structs.replace(self._session, meta=meta))
        asking = asyncio.ensure_future(asyncio.to_thread(client.call, operation))
        asking.add_done_callback(lambda done: done.cancelled() or done.exception())
        began = time.monotonic()
        try:
            while not (await asyncio.wait([asking], timeout=_PROGRESS_SECONDS))[0]:
                await context.session.report_progress(round(time.monotonic() - began))
            return asking.result()
        finally:
            # If the agent has given up, hanging up lets the result go to it as a message.
            client.close()

    async def offer(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        offer = await self._ask(context, tools.Connect())
        return types.ListToolsResult(
            tools=[
                types.Tool(name=name, description=op.description(), input_schema=input_schema(op))
                for name, op in TOOLS.items()
                if name in offer.tools
            ]
        )

    async def call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            answer = await self._perform(context, _operation(params.name, params.arguments or {}))
        except Exception as fault:
            error = explain(fault)
            failure = {"code": error.code, "message": error.message, "next": error.next}
            return _result({"error": failure}, is_error=True)
        return _result(answer, is_error=False)

    async def _perform(self, context: ServerRequestContext[Any], asked: Operation[Any]) -> Any:
        answer = await self._ask(context, asked)
        if not (isinstance(asked, tools.SubagentStart | tools.SubagentSend) and asked.wait):
            return answer
        deadline = time.monotonic() + (asked.timeout_ms or tools.LONGEST_WAIT_MS) / 1000
        late = 0
        while late < _TRIES_WHEN_DUE:
            seconds = max(deadline - time.monotonic(), 0)
            late += not seconds
            with suppress(Disconnected):
                wait = tools.SubagentWait(id=answer.id, turn=answer.turn, seconds=seconds)
                waited = await self._ask(context, wait)
                return msgspec.structs.replace(waited, warnings=answer.warnings)
        raise Disconnected


def _operation(name: str, arguments: dict[str, Any]) -> Operation[Any]:
    if name not in TOOLS:
        raise BadInput("unknown_tool", f"There is no tool `{name}`.")
    try:
        return msgspec.convert(arguments, TOOLS[name])
    except msgspec.ValidationError as error:
        raise BadInput("bad_arguments", f"{name}: {error}.") from None


def _result(answer: object, *, is_error: bool) -> types.CallToolResult:
    text = msgspec.json.format(msgspec.json.encode(answer), indent=0).decode()
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


async def _serve(handlers: _Tools) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_MOST_CALLS))
    server = Server(
        "heeler", version=VERSION, on_list_tools=handlers.offer, on_call_tool=handlers.call
    )
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


def serve(home: Home, *, integrated: bool) -> None:
    asyncio.run(_serve(_Tools(home, integrated)))
