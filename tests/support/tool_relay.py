"""Serves the `heeler mcp` that a real agent starts from a fork, which has its imports done.

Those imports cost as much as starting the agent does. The agent still starts the real command. That
process sends its streams here, and stays until the fork ends.
"""

import json
import os
import socket
import sys
import threading
import uuid
from contextlib import suppress
from pathlib import Path

_CUSTOMIZATION = Path(__file__).resolve().parents[1] / "agents" / "relay"


class ToolRelay:
    """Use it in a `with`. It serves the processes that have its `variables`."""

    def __init__(self, forks):
        self._forks = forks
        address = uuid.uuid4().hex
        # An abstract address leaves no file, and belongs to the tests' network namespace.
        self._listener = socket.create_server(f"\0{address}", family=socket.AF_UNIX)
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self.variables = {"PYTHONPATH": str(_CUSTOMIZATION), "TOOL_RELAY": address}

    def __enter__(self):
        # Pi waits only ten seconds for its tools, so the imports come before any agent starts.
        with Path(os.devnull).open("r+") as nothing:
            command = [sys.executable, "-m", "heeler.tui", "--version"]
            files = dict.fromkeys(range(3), nothing.fileno())
            self._forks.start_tools(command, env={}, cwd="/", files=files)
        self._thread.start()
        return self

    def __exit__(self, *_):
        with self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
            self._thread.join()

    def _serve(self):
        while line := self._accept():
            with line:
                self._relay(line)

    def _accept(self):
        with suppress(OSError):
            return self._listener.accept()[0]
        return None

    def _relay(self, line):
        _, streams, _, _ = socket.recv_fds(line, 1, 3)
        with line.makefile() as requests:
            request = requests.readline()
        # The end of a test may have killed the process before it had said everything.
        if request.endswith("\n"):
            files = dict(enumerate([*streams, line.fileno()]))
            self._forks.start_tools(**json.loads(request), files=files)
        for stream in streams:
            os.close(stream)
