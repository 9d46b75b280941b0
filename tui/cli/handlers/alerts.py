"""The command that lists or counts the alerts."""

from pathlib import Path

from ....recovery.errors import Exit
from ....supervisor.api import operations
from ....supervisor.api.client import Client
from ..console import Console


def alerts(console: Console, asked: operations.Alerts) -> int:
    if not asked.count:
        return console.show(console.client.call(asked))
    from ....supervisor.alerts.counting import count

    if asked.clear:
        console.client.call(asked)
    # A prompt is also drawn in a folder that has been deleted.
    number = count(Client(console.home, Path("/")))
    if console.as_json:
        console.show_json({"count": number})
    else:
        console.say(str(number))
    return Exit.OK
