"""Holds a run's first prompt back until it has Heeler's tools. `hook.sh` starts this.

Tools that come after the first request stay behind tool search, `alwaysLoad` or not.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from ....recovery.home import Home

_SECONDS_TO_CONNECT = 20
_SECONDS_TO_LOAD = 1
"""From its request for the tools. Nothing tells when it has taken them in."""


def _wait_for_tools(home: Home, run: str) -> None:
    marker, deadline = home.tools_marker(run), time.monotonic() + _SECONDS_TO_CONNECT
    while not marker.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    with suppress(OSError):
        time.sleep(max(0, marker.stat().st_mtime + _SECONDS_TO_LOAD - time.time()))
    # Also if they are not coming, no later prompt should wait.
    with suppress(OSError):
        Path(os.environ.get("HEELER_SPOOL") or home.run_folder(run), "tools-loaded").touch(
            mode=0o600
        )


if __name__ == "__main__":
    _wait_for_tools(Home.locate(), sys.argv[1])
