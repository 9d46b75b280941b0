"""Starts Heeler's programs by forking a process that has already imported them.

Imports are most of what it costs to start a supervisor or a cockpit. A fork is still a process
of its own, with the environment, folder and files that it was asked to have, and it can
be killed like any other. Two things differ: it does not descend from whoever asked for it, and
tools such as `ps` show the fork server's command line and environment.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil

_MARK = "FORK_SERVER"
_PATIENCE = 120


class Forks:
    """Use it in a `with`. It starts each of its servers when that is first needed."""

    def __init__(self):
        self._servers = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers.values():
            server.close()

    def run_supervisor(self, command, *, env, cwd, files):
        """Return the exit code of its first process. `files` maps its descriptors to ours."""
        return self._server("supervisor").ask(command, env, cwd, files, wait=True)

    def start_on_terminal(self, arguments, *, env, cwd, terminal):
        """`heeler`, on an open terminal that belongs to no session."""
        command = [sys.executable, "-P", "-m", "heeler.tui", *map(str, arguments)]
        files = dict.fromkeys(range(3), terminal)
        return psutil.Process(self._server("cockpit").ask(command, env, cwd, files, wait=False))

    def is_supervisor(self, pid, environment):
        """Whether the process that shows this environment is a supervisor that was forked here."""
        server = self._servers.get("supervisor")
        return server and environment.get(_MARK) == server.mark and pid != server.pid

    def _server(self, kind):
        if kind not in self._servers:
            self._servers[kind] = _Server(kind)
        return self._servers[kind]


class _Server:
    def __init__(self, kind):
        self.mark = f"{kind} for {os.getpid()}"
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_PATIENCE)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("fork_server.py"), kind],
                env={"LANG": "C.UTF-8", _MARK: self.mark},
                stdin=theirs,
                start_new_session=True,
            )
        self.pid = self._process.pid

    def ask(self, command, env, cwd, files, *, wait):
        request = {"command": command, "env": env, "cwd": str(cwd), "files": [*files], "wait": wait}
        socket.send_fds(self._channel, [json.dumps(request).encode() + b"\n"], [*files.values()])
        with self._channel.makefile() as answers:
            return int(answers.readline())

    def close(self):
        self._channel.close()
        self._process.wait(_PATIENCE)
