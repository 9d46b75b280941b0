"""Runs for a moment when a relay cannot reach the tool server.

It starts a supervisor, as any command would. If that fails, it answers the agent with the reason.
It reads a line with any refusal that the relay has given up on, and then the lines that it keeps.
"""

import sys
from itertools import takewhile
from pathlib import Path
from typing import Any

import msgspec

from ....recovery.errors import HeelerError, explain
from ....recovery.home import Home
from ..client import Client, Disconnected
from ..operations import Info
from ..wire import Reply
from .lines import Line, order, tool_error
from .relay import DONE, NEW, OPENING

_INTERNAL_ERROR = -32603


def _answer(line: Line, **outcome: Any) -> None:
    message = msgspec.json.encode({"jsonrpc": "2.0", "id": line.envelope.id, **outcome})
    sys.stdout.buffer.write(order(line.key, DONE, message))


def _obstacle(refusal: bytes, *, resuming: bool) -> HeelerError | None:
    if refusal:
        failure = msgspec.json.decode(refusal, type=Reply).failure
        return failure.error() if failure else Disconnected()
    try:
        next(Client(Home.locate(), Path("/")).stream(Info(), resuming=resuming))
    except Disconnected:
        pass  # The relay tries again.
    except Exception as fault:
        return explain(fault)
    return None


def main() -> None:
    given = (line.removesuffix(b"\n") for line in sys.stdin.buffer)
    refusal = next(given)
    lines = [line for line in map(Line.read, takewhile(bool, given)) if line.note != OPENING]
    cancelled = {line.cancels for line in lines}
    requests: list[Line] = []
    # None of these is a reason to undo a shutdown.
    for line in lines:
        if line.envelope.method == "notifications/initialized":
            sys.stdout.buffer.write(order(line.key, OPENING))
        elif not line.is_request or line.envelope.id in cancelled:
            sys.stdout.buffer.write(order(line.key, DONE))
        elif line.envelope.method == "ping":
            _answer(line, result={})
        else:
            requests.append(line)
    resuming = all(line.note != NEW for line in requests)
    if requests and (error := _obstacle(refusal, resuming=resuming)):
        for line in requests:
            if line.envelope.method == "tools/call":
                _answer(line, result=tool_error(error))
            else:
                _answer(line, error={"code": _INTERNAL_ERROR, "message": error.in_full})


if __name__ == "__main__":
    main()
