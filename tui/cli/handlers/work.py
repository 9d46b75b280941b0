"""The commands that open work in the caller's own terminal, and that stop runs."""

import os
import shlex
import signal
import sys

from ....recovery.errors import BadInput, Exit, HeelerError
from ....supervisor import environments
from ....supervisor.api import operations, views
from ....supervisor.model.runs import RunState
from ...hosts import route
from ..console import Console

_NOT_RUNNABLE, _NOT_FOUND = 126, 127


def open_work(console: Console, asked: operations.Open) -> int:
    if asked.editor and asked.words:
        raise BadInput("usage", "Give --editor or a command, not both.")
    if console.as_json and not (asked.words or asked.editor):
        # A script cannot use a shell, so it is told of one that stays open in a pane.
        return console.show(console.client.call(operations.Enter(asked.work, tile=True)).opened)
    # A graphical editor returns at once, so nothing tells when its folder is no longer needed.
    pid = None if asked.editor else os.getpid()
    entering = operations.Enter(asked.work, pid=pid, refuse_conflicts=bool(asked.words))
    entered = console.client.call(entering, console.progress)
    console.warn(opened := entered.opened)
    if entered.visit:
        return _visit(console, asked, opened, entered.visit)
    environment = environments.unpack(entered.environment)
    if asked.editor:
        code = _run(console, _editor(opened.path), opened.path, environment)
        if opened.run:
            console.progress(f"{opened.path} stays until you run: heeler stop {opened.run}")
        if console.as_json:
            console.show(opened)
        return code
    if not asked.words and console.on_terminal:
        console.progress(f"This is {opened.path}\n`exit` leaves it.")
    words = asked.words or [os.environ.get("SHELL") or "/bin/sh"]
    code = _run(console, words, opened.path, environment)
    if opened.run:
        _leave(console, opened)
    return code


def _visit(
    console: Console, asked: operations.Open, opened: views.Opened, visit: views.Visit
) -> int:
    from ....supervisor.system import ssh, visits

    words = asked.words or (visits.editor(os.environ) if asked.editor else visits.shell())
    if not (asked.words or asked.editor) and console.on_terminal:
        port = f", and localhost:{opened.port} leads to its port" if opened.port else ""
        console.progress(f"This is {opened.path} on {opened.host}{port}.\n`exit` leaves it.")
    command = route(console.home.sockets, visit.host).visit(
        ["/bin/sh", visit.entry, *words], visit.forward, terminal=all(map(os.isatty, (0, 1, 2)))
    )
    code = _run(console, command, os.curdir, ssh.environment(os.environ))
    if asked.editor and console.as_json:
        console.show(opened)
    return code


def _editor(folder: str) -> list[str]:
    """As git reads the variables: they hold a line for the shell."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    return ["/bin/sh", "-c", f"{editor} {shlex.quote(folder)}"]


def _run(console: Console, words: list[str], folder: str, environment: dict[str, str]) -> int:
    import subprocess

    sys.stdout.flush()
    try:
        child = subprocess.Popen(words, cwd=folder, env=environment)
    except OSError as error:
        console.progress(f"Cannot run {words[0]}: {error.strerror}.")
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE

    def pass_on(number: int, _: object) -> None:
        if number in (signal.SIGTERM, signal.SIGHUP):  # The terminal sends it the others itself.
            child.send_signal(number)

    numbers = (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP)
    before = {number: signal.signal(number, pass_on) for number in numbers}
    try:
        code = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return code if code >= 0 else 128 - code


def _leave(console: Console, opened: views.Opened) -> None:
    """Nothing that goes wrong here may hide the command's exit code."""
    try:
        left = console.client.call(operations.Leave(opened.run or ""))
    except HeelerError as error:
        console.progress(f"Warning: {error.message}")
        return
    if (run := left.run).state is RunState.RETAINED:
        why = "; ".join(kept.reason for kept in run.retained)
        console.progress(f"{opened.path} is kept, because {why}.")
        console.progress(f"Go back with `heeler open {run.id}`, or `heeler discard {run.id}`.")
    elif left.committed:
        console.progress(f"Your commits are on {run.branch}. To land them: heeler land {run.id}")


def stop(console: Console, asked: operations.Stop) -> int:
    if asked.all == (asked.run is not None):
        raise BadInput("usage", "Name a run, or give --all.", "See `heeler stop --help`.")
    if not asked.all:
        return console.show(console.client.call(asked))
    stopped = console.client.call(operations.StopAll(asked.discard_incomplete))
    if stopped.runs or console.as_json:
        return console.show(stopped)
    console.warn(stopped)
    console.say("Nothing was running here.")
    return Exit.OK
