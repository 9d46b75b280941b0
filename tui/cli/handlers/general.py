"""The commands on Heeler itself: doctor, hosts install, events, shutdown, completion and schema."""

from contextlib import suppress

import msgspec

from ....recovery.errors import Exit
from ....supervisor.api import operations
from ....supervisor.api.client import Disconnected, ShutDown
from ....supervisor.api.parts import parts
from ..console import Console, print_json


def doctor(console: Console, asked: operations.Doctor) -> int:
    from ....supervisor.doctor import examine
    from ... import settings

    findings = examine(console.home, settings.load, notify=asked.notify)
    console.show(findings)
    return Exit.OK if findings.ok else Exit.FAILED


def install(console: Console, asked: operations.HostsInstall) -> int:
    return console.show(console.client.call(asked, console.progress))


def events(console: Console, asked: operations.Events) -> int:
    if not asked.follow:
        console.show_list("events", (part.events for part in parts(console.client, asked)))
        return Exit.OK
    resuming = False
    with suppress(ShutDown):
        while True:
            with suppress(Disconnected):
                for batch in console.client.stream(asked, resuming=resuming):
                    console.show_lines(batch.events)
                    if batch.events:
                        asked = msgspec.structs.replace(
                            asked, after=batch.events[-1].seq, last=None
                        )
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


def completion(console: Console, asked: operations.Completion) -> int:
    from ..completion import script

    source = script(asked.shell)
    if console.as_json:
        print_json({"shell": asked.shell, "script": source})
    else:
        print(source)
    return Exit.OK


def schema(console: Console, asked: operations.Schema) -> int:
    from .. import schemas

    found = schemas.schema(asked.format)
    if console.as_json:
        print_json(found)
    else:
        print(msgspec.json.format(msgspec.json.encode(found)).decode())
    return Exit.OK
