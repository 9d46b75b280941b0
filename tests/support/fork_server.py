"""The process that `support.forks` asks for forks. Its standard input is a socket.

Each request is a line of JSON with some open files. The answer is the fork's exit code if the
request says to wait, and otherwise its pid.
"""

import fcntl
import gc
import json
import os
import runpy
import signal
import socket
import sys
import termios
import traceback
from contextlib import suppress
from pathlib import Path

import anyio


def _load(kind):
    if kind == "supervisor":
        from heeler.supervisor.daemon import server  # noqa: F401
    else:
        from heeler.tui import all_keys, app  # noqa: F401
        from heeler.tui.cli import commands as cli  # noqa: F401
        from heeler.tui.cli import program  # noqa: F401
        from heeler.tui.forms import commands, plans, proposal, runs, steps  # noqa: F401
    # Supervisors use anyio, which imports most of itself on its first use.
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
        if os.isatty(0):
            _take_terminal()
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


def _take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Textual reads and writes through these.
    sys.__stdin__, sys.__stdout__, sys.__stderr__ = sys.stdin, sys.stdout, sys.stderr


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
