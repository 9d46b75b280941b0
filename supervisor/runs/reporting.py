"""The pane's side of the spool. Launchers and hooks import this, so it stays light."""

import errno
import time
from collections.abc import Mapping

from ...recovery import spool
from ...recovery.home import Home
from .. import startup


def report(
    home: Home,
    key: str,
    signal: Mapping[str, object],
    *,
    revive: bool = True,
    patient: bool = False,
    at: float | None = None,
) -> None:
    """Leave a signal, and see that there is a supervisor to read it, unless it was shut down.

    `key` is a run or a parent. A `patient` caller has nobody to tell of a full disk, so it waits.
    """
    while True:
        try:
            spool.post(home, key, signal, at)
            break
        except OSError as error:
            if not (patient and error.errno in (errno.ENOSPC, errno.EDQUOT)):
                raise
            time.sleep(0.5)
    # A connection that sends nothing tells the supervisor to read the spool now.
    connection = startup.connect(home)
    if not connection and revive and not home.shutdown_marker.exists():
        connection = startup.start(home)
    if connection:
        connection.close()
