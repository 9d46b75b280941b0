"""Sleeps until the supervisor says that something has changed."""

import time
from contextlib import suppress

import msgspec

from heeler.supervisor import environments, startup
from heeler.supervisor.api.wire import Request


def request(operation, environment):
    """As a line for the supervisor's socket."""
    asked = Request(
        command=operation.command,
        arguments=msgspec.Raw(msgspec.json.encode(operation)),
        cwd="/",
        environment=environments.pack(environment),
    )
    return msgspec.json.encode(asked) + b"\n"


class Changes:
    """A subscription to an operation that streams. Use it in a `with`.

    It is no `Client`, because that would start a missing supervisor from the test's own process.
    """

    def __init__(self, home, operation, environment):
        self._home, self._connection = home, None
        self._request = request(operation, environment)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._hang_up()

    def wait(self, seconds):
        """Until an answer comes, the supervisor is gone or the time is up.

        A new subscription is answered at once, so nothing that happened before it is missed.
        """
        with suppress(TimeoutError):
            with suppress(ConnectionError):
                if self._subscribe():
                    deadline = time.monotonic() + seconds
                    # Spaces are only the supervisor's signs of life.
                    while (said := self._receive(deadline)).isspace() and b"\n" not in said:
                        pass
                    if said:
                        return
            self._hang_up()

    def _receive(self, deadline):
        self._connection.settimeout(max(deadline - time.monotonic(), 0.001))
        return self._connection.recv(2**20)

    def _subscribe(self):
        if not self._connection and (connection := startup.connect(self._home)):
            self._connection = connection
            connection.sendall(self._request)
        return self._connection

    def _hang_up(self):
        if self._connection:
            self._connection.close()
        self._connection = None
