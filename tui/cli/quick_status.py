"""Has a running supervisor print `heeler status`, which prompts and scripts call over and over.

Importing msgspec and click takes longer than all the rest of the command, so this does without
them. It only ever gives the output of a call that went well. Anything else, from an unknown flag to
an upgrade, is left to the ordinary path, which asks again: that is harmless for a read.
"""

import io
import json
import os
from binascii import b2a_base64
from contextlib import suppress
from pathlib import Path

from ...recovery.home import Home
from ...supervisor import environments, peers, startup
from ...supervisor.api.line import Line
from ...supervisor.version import VERSION


def output(arguments: list[str]) -> str | None:
    match [word for word in arguments if word != "--json"]:
        case ["status"]:
            asked = {}
        case ["status", "--all"]:
            asked = {"all": True}
        case ["status", run] if not run.startswith("-"):
            asked = {"run": run}
        case _:
            return None
    with suppress(OSError):
        request = {
            "command": "status",
            "arguments": asked,
            "cwd": str(Path.cwd()),
            "environment": b2a_base64(environments.pack(os.environ), newline=False).decode(),
            "version": VERSION,
            "print_as": "json" if "--json" in arguments else "text",
        }
        if (reply := _exchange(json.dumps(request).encode() + b"\n")).endswith(b"\n"):
            return json.loads(reply).get("printed")
    return None


def _exchange(request: bytes) -> bytes:
    home = Home.locate()
    if not (connection := startup.connect(home)):
        return b""
    with connection, io.BufferedReader(line := Line(connection, peers.Patience(home))) as replies:
        line.send(request)
        return replies.readline()
