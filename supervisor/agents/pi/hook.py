"""What the extension runs to reach Heeler: one request on standard input, one answer out."""

import json
import os
import sys

from ....recovery.files import make_folder
from ....recovery.home import Home
from ..hooks import Hook


def main() -> object:
    request = json.load(sys.stdin.buffer)
    hook = Hook(request.pop("run", None), request.pop("conversation"))
    match request.pop("do"):
        case "socket":
            return str(make_folder(Home.locate().sockets) / f"pi-{os.getppid()}.sock")
        case "arrive":
            return hook.arrive("pi", os.getppid(), request.get("transcript"), request["channel"])
        case "leave":
            return hook.leave()
        case "catalog":
            return hook.catalog()
        case signal:
            return hook.signal(signal, **request)


if __name__ == "__main__":
    print(json.dumps(main()))
