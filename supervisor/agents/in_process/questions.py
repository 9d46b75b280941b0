"""What a script inside an agent's process must ask Python. It runs in the pane."""

import os
from collections.abc import Mapping

from ....recovery.files import make_folder
from ....recovery.home import Home
from .. import hooks


def answer(agent: str, request: Mapping[str, str]) -> object:
    if request["do"] == "socket":
        folder = "/tmp" if hooks.IN_SANDBOX in os.environ else make_folder(Home.locate().sockets)
        return f"{folder}/{agent}-{os.getppid()}.sock"
    return hooks.catalog(Home.locate(), request["conversation"])
