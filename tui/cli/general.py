"""The general commands that do more than show the supervisor's answer."""

from contextlib import suppress
from pathlib import Path

import msgspec

from ...recovery.errors import Exit
from ...supervisor.api import operations
from ...supervisor.api.client import Client, Disconnected, ShutDown
from ...supervisor.api.views import Acknowledged
from ..loading import loading
from .console import Console


def ui(console: Console, asked: operations.Ui) -> int:
    console.need_terminal("`heeler status` and `heeler --help` work without one.")
    client = console.client
    selected = client.call(operations.Status(run=asked.run)).runs[0] if asked.run else None
    if (
        selected
        and Path(selected.repo).is_dir()
        and selected.repo != client.call(operations.Choices()).repo
    ):
        client = Client(console.home, Path(selected.repo))
    with loading():
        from ..app import open_cockpit

    open_cockpit(client, selected and selected.id)
    return console.show(Acknowledged())


def doctor(console: Console, _: operations.Doctor) -> int:
    from ...supervisor.doctor import examine
    from .. import settings

    findings = examine(console.home, settings.load)
    console.show(findings)
    return Exit.OK if findings.ok else Exit.FAILED


def events(console: Console, asked: operations.Events) -> int:
    if console.as_json and not asked.follow:
        return console.show(console.client.call(asked))
    resuming = False
    with suppress(ShutDown):
        while True:
            with suppress(Disconnected):
                for batch in console.client.stream(asked, resuming=resuming):
                    for event in batch.events:
                        console.show_line(event)
                        asked = msgspec.structs.replace(asked, after=event.seq)
                    if not asked.follow:
                        return Exit.OK
            resuming = True
    return Exit.OK


def shutdown(console: Console, asked: operations.Shutdown) -> int:
    answers = console.client.stream(asked)
    stopped = next(answers)
    with suppress(Disconnected):
        next(answers)  # The connection closes when the supervisor is gone.
    if console.as_json or stopped.runs:
        console.show(stopped)
    if not console.as_json:
        console.say("Heeler is shut down.")
    return Exit.OK
