"""The pane's side of the spool. Launchers and hooks import this, so it stays light."""

from collections.abc import Mapping

from ...recovery import spool
from ...recovery.home import Home
from .. import startup


def report(home: Home, run: str, signal: Mapping[str, object], *, revive: bool = True) -> None:
    """Leave a signal, and see that there is a supervisor to read it, unless it was shut down."""
    spool.post(home, run, signal)
    # A connection that sends nothing tells the supervisor to read the spool now.
    connection = startup.connect(home)
    if not connection and revive and not home.shutdown_marker.exists():
        connection = startup.start(home)
    if connection:
        connection.close()
