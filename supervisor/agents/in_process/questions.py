"""What a script inside an agent's process must ask Python. It runs in the pane."""

import os
from collections.abc import Mapping

from ....recovery.files import make_folder
from ....recovery.home import Home
from .. import hooks


def answer(agent: str, request: Mapping[str, str]) -> object:
    if request["do"] == "socket":
        return str(make_folder(Home.locate().sockets) / f"{agent}-{os.getppid()}.sock")
    return hooks.catalog(Home.locate(), request["conversation"])
