"""Runs the `heeler` program inside the test's process, which saves starting Python each time.

It is the program's own `main`, with its parser, its client and its output. While it runs, this
process has the command's environment, folder and streams, so only the main thread may use it.
"""

import gc
import io
import os
import signal
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from heeler.tui.main import main

_SUPERVISOR = "heeler.supervisor.daemon"


class _TimeIsUp(BaseException):
    """It is no `Exception`, which the program would catch and report as an error of its own."""


def run(arguments, *, cwd, env, input, forks, timeout):
    """A supervisor that the command starts comes from `forks`."""
    stdin, stdout, stderr = _stream(input or ""), _stream(), _stream()
    streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
    try:
        with (
            chdir(cwd),
            _environment(env),
            _forking_supervisors(forks),
            patch.multiple(sys, argv=["heeler", *arguments], **streams),
            _deadline(timeout),
        ):
            main()
    except SystemExit as end:
        code = int(end.code or 0)
    except _TimeIsUp:
        raise AssertionError(f"gave up waiting for {arguments}\n{_written(stderr)}") from None
    finally:
        # The program exempts all that exists from collection, as it does not expect to live long.
        gc.unfreeze()
    return subprocess.CompletedProcess(arguments, code, _written(stdout), _written(stderr))


def _stream(text=""):
    return io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8")


def _written(stream):
    stream.seek(0)
    return stream.read()


@contextmanager
def _environment(variables):
    def adopt(wanted):
        for name in os.environ.keys() - wanted.keys():
            del os.environ[name]
        os.environ.update(wanted)

    own = dict(os.environ)
    adopt(variables)
    try:
        yield
    finally:
        adopt(own)


def _forking_supervisors(forks):
    def fork(command, *, env, cwd, stdout, stderr, pass_fds, **_):
        with Path(os.devnull).open() as nothing:
            files = {0: nothing.fileno(), 1: stdout.fileno(), 2: stderr.fileno()}
            files |= {number: number for number in pass_fds}
            code = forks.run_supervisor(command, env=env, cwd=cwd, files=files)
        return subprocess.CompletedProcess(command, code)

    def fork_or_start(command, *, start=subprocess.run, **options):
        return (fork if _SUPERVISOR in command else start)(command, **options)

    return patch.object(subprocess, "run", fork_or_start)


@contextmanager
def _deadline(seconds):
    def interrupt(*_):
        raise _TimeIsUp

    earlier = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
