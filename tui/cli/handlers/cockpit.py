"""The commands that open the cockpit: `heeler`, `heeler ui` and `heeler demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

from ....supervisor.api import operations
from ....supervisor.api.client import Client
from ....supervisor.api.views import Acknowledged
from ...imports import quick_imports
from ..console import Console

if TYPE_CHECKING:
    from ...screen import RunCommand


def ui(console: Console, asked: operations.Ui, run_command: "RunCommand") -> int:
    console.need_terminal("`heeler status` and `heeler --help` work without one.")
    client = console.client
    selected = client.call(operations.Status(run=asked.run)).runs[0] if asked.run else None
    if (
        selected
        and Path(selected.repo).is_dir()
        and selected.repo != client.call(operations.Choices()).repo
    ):
        client = Client(console.home, Path(selected.repo))
    with quick_imports():
        from ...app import open_cockpit

    open_cockpit(client, run_command, selected and selected.id)
    return console.show(Acknowledged())


def demo(console: Console, asked: operations.Demo, run_command: "RunCommand") -> int:
    from ..demo import tour

    return tour(console, asked.headless, run_command)
