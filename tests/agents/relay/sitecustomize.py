"""Makes `heeler mcp` hand its work to a fork. `support.tool_relay` says why, and is the other end.

Every Python that an agent starts imports this, so it imports nothing before it has to.
"""

import os
import sys

_LINE = 3


def _stand_in(address):
    """Stay as the process that the agent started, for as long as the fork works for it."""
    import json
    import socket

    request = {
        "command": sys.orig_argv,
        "env": {**os.environ, "TOOL_RELAY_FOR": str(os.getpid())},
        "cwd": os.getcwd(),  # noqa: PTH109
    }
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(f"\0{address}")
        socket.send_fds(line, [b"!"], [0, 1, 2])
        line.sendall(json.dumps(request).encode() + b"\n")
        line.recv(1)
    os._exit(0)


def _work_for(pid):
    """Speak in the name of that process, whose ancestors say who is calling, and end with it."""
    import threading

    def end_with_it():
        os.read(_LINE, 1)
        os._exit(0)

    os.getpid = lambda: pid
    threading.Thread(target=end_with_it, daemon=True).start()


if "TOOL_RELAY_FOR" in os.environ:
    _work_for(int(os.environ.pop("TOOL_RELAY_FOR")))
elif "TOOL_RELAY" in os.environ and sys.orig_argv[2:5] == ["-m", "heeler.tui", "mcp"]:
    _stand_in(os.environ["TOOL_RELAY"])
