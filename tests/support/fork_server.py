"""The process that `support.forks` asks for forks. Its standard input is a socket.

Each request is a line of JSON with some open files. The answer is the fork's exit code if the
request says to wait, and otherwise its pid.
"""

import fcntl
import gc
import json
import os
import runpy
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import anyio


def _load(kind):
    if kind == "supervisor":
        from heeler.supervisor.daemon import server  # noqa: F401
    else:
        from heeler.supervisor.api import mcp  # noqa: F401
    # Both use anyio, which imports most of itself only when it is first used.
    anyio.run(anyio.sleep, 0)
    # Otherwise each fork's collector would touch, and so copy, all the shared memory.
    gc.freeze()


def _serve():
    with socket.socket(fileno=os.dup(0)) as channel:
        while received := _receive(channel):
            request, files = received
            _reap()
            if not (pid := os.fork()):
                channel.close()
                _become(request, files)
            for file in files:
                os.close(file)
            answer = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) if request["wait"] else pid
            channel.sendall(b"%d\n" % answer)


def _reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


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
        sys.stdin, sys.stdout, sys.stderr = (
            os.fdopen(number, mode, 1, "utf-8", closefd=False) for number, mode in enumerate("rww")
        )
        os.environ.clear()
        os.environ.update(request["env"])
        sys.orig_argv = command = request["command"]
        module, *sys.argv[1:] = command[command.index("-m") + 1 :]
        for folder in filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)):
            if (customization := Path(folder, "sitecustomize.py")).exists():
                runpy.run_path(str(customization))
        runpy.run_module(module, run_name="__main__", alter_sys=True)
        os._exit(0)
    except SystemExit as end:
        os._exit(int(end.code or 0))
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
    _load(sys.argv[1])
    _serve()
