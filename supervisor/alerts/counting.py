"""Counts the alerts for a prompt or a status line, which must not wait or start anything."""

import sqlite3
from contextlib import closing, suppress

import msgspec

from ...recovery import connections
from ...recovery.errors import HeelerError
from ...recovery.home import Home
from ..api.client import Client
from ..api.operations import Alerts
from ..model.alerts import Alert, shown

_SECONDS = 1


def count(client: Client) -> int:
    with suppress(HeelerError, OSError, msgspec.DecodeError):
        return len(client.call_if_running(Alerts(count=True), _SECONDS).alerts)
    return len(shown(_stored(client.home)))


def _stored(home: Home) -> list[Alert]:
    """As the last supervisor left them."""
    with (
        suppress(sqlite3.Error, OSError, msgspec.DecodeError),
        closing(connections.any_reader(home.database)) as database,
    ):
        rows = database.execute("SELECT CAST(body AS BLOB) FROM alerts").fetchall()
        return [msgspec.json.decode(body or b"", type=Alert) for (body,) in rows]
    return []
