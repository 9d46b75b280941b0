"""Starts Heeler's programs by forking a process that has already imported them.

Imports are most of what it costs to start a supervisor. A fork is still a process of its own, with
the environment, folder and files that it was asked to have, and it can be killed like any other.
Two things differ: it does not descend from whoever asked for it, and tools such as `ps` show the
fork server's command line and environment.
"""

import fcntl
import gc
import json
import os
import runpy
import socket
import subprocess
import sys
import traceback
from pathlib import Path

MARK = "FORK_SERVER_OF"
"""Holds the test process's pid in the environment that the system shows for each fork."""

_PATIENCE = 120


class ForkServer:
    """Use it in a `with`."""

    def __init__(self):
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_PATIENCE)
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__],
                env={"LANG": "C.UTF-8", MARK: str(os.getpid())},
                stdin=theirs,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._channel.close()
        self._process.wait(_PATIENCE)

    def run(self, command, *, env, cwd, files):
        """Run `python … -m MODULE …` in a new session, and return its exit code.

        `files` maps each descriptor that it gets to one of this process's.
        """
        request = {"command": command, "env": env, "cwd": str(cwd), "files": list(files)}
        socket.send_fds(self._channel, [json.dumps(request).encode() + b"\n"], [*files.values()])
        with self._channel.makefile() as answers:
            return int(answers.readline())

    def made(self, pid, environment):
        """Whether the process that shows this environment is one of its forks."""
        return environment.get(MARK) == str(os.getpid()) and pid != self._process.pid


def _serve():
    from heeler.supervisor.daemon import server  # noqa: F401

    # Otherwise each fork's collector would touch, and so copy, all the shared memory.
    gc.freeze()
    with socket.socket(fileno=os.dup(0)) as channel:
        while received := _receive(channel):
            request, files = received
            if not (pid := os.fork()):
                channel.close()
                _become(request, files)
            for file in files:
                os.close(file)
            channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _receive(channel):
    data, files, _, _ = socket.recv_fds(channel, 2**16, 16)
    while data and not data.endswith(b"\n") and (more := channel.recv(2**16)):
        data += more
    return data and (json.loads(data), files)


def _become(request, files):
    """Do what starting Python with this request would, and never return."""
    try:
        os.setsid()
        os.chdir(request["cwd"])
        _renumber(files, request["files"])
        os.environ.clear()
        os.environ.update(request["env"])
        sys.orig_argv = command = request["command"]
        module, *sys.argv[1:] = command[command.index("-m") + 1 :]
        for folder in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)):
            if (customization := Path(folder, "sitecustomize.py")).exists():
                runpy.run_path(str(customization))
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def _renumber(files, numbers):
    # They move out of the way first, since one may have the number that another is to get.
    moved = [fcntl.fcntl(file, fcntl.F_DUPFD, max(numbers) + 1) for file in files]
    for file in files:
        os.close(file)
    for file, number in zip(moved, numbers, strict=True):
        os.dup2(file, number)
        os.close(file)


if __name__ == "__main__":
    _serve()
