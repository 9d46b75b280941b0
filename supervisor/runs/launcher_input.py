"""Tells a launcher what to start, in a form that it can read without importing anything."""

import json
import marshal
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ...recovery import marks
from ...recovery.files import write_whole
from ...recovery.home import Home
from ..environments import TAG_VARIABLE, Environment
from . import launcher

CAN_ADOPT_ORPHANS = sys.platform == "linux"

_FIRST_RELEASES_FILE = "launch.json"
_TERMINFO = ("/etc/terminfo", "/lib/terminfo", "/usr/lib/terminfo", "/usr/share/terminfo")
# Imported, because a script would be compiled at each start.
_LOAD = "import sys; sys.path.append(sys.argv[1]); import launcher; launcher.main(*sys.argv[2:])"


def give(
    home: Home,
    run: str,
    command: Sequence[str],
    cwd: str,
    environment: Environment,
    stdin: Path | str | None,
    *,
    keeps_supervisor: bool = False,
) -> list[str]:
    """Returns the launcher's own command."""
    mark = marks.path(home, TAG_VARIABLE, environment[TAG_VARIABLE])
    own = (environment.get("TERMINFO"), f"{environment.get('HOME')}/.terminfo")
    terminfo = (*own, *environment.get("TERMINFO_DIRS", "").split(":"), *_TERMINFO)
    orders = {
        "command": list(map(os.fsencode, command)),
        "cwd": cwd,
        "environment": {os.fsencode(name): os.fsencode(each) for name, each in environment.items()},
        "stdin": stdin and str(stdin),
        "terminfo": list(filter(None, terminfo)),
        "mark": (str(mark.parent), str(mark), marks.LOWEST_NUMBER),
        "adopts_orphans": CAN_ADOPT_ORPHANS,
        "keeps_supervisor": keeps_supervisor,
    }
    # They are for the pane alone, which no power cut would spare.
    write_whole(home.run_folder(run) / launcher.ORDERS, marshal.dumps(orders), durable=False)
    return [sys.executable, "-SPc", _LOAD, str(Path(__file__).parent), str(home.state), run]


def withdraw(home: Home, run: str) -> None:
    """Those that were never read, since they hold the caller's environment."""
    for name in (launcher.ORDERS, _FIRST_RELEASES_FILE):
        (home.run_folder(run) / name).unlink(missing_ok=True)


def _follow_first_releases(home: Home, run: str) -> None:
    if (file := home.run_folder(run) / _FIRST_RELEASES_FILE).exists():
        command = give(home, run, **json.loads(file.read_bytes()))
        file.unlink()
        os.execv(command[0], command)


if __name__ == "__main__":
    _follow_first_releases(Home.locate(), sys.argv[1])
