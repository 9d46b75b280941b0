"""A screen's connection to the supervisor. It calls from threads, so that no screen waits."""

import threading
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from ..recovery.errors import HeelerError, explain
from ..supervisor.api.client import Client, Disconnected
from ..supervisor.api.declaration import Answer, Operation

_SOON, _LATER = 0.2, 1.0
_AT_ONCE, _KEPT = 4, 64


def explain_loss(error: HeelerError) -> str:
    if isinstance(error, Disconnected):
        return "The supervisor ended. Reconnecting…"
    return error.in_full


class Connection:
    def __init__(self, client: Client, post: Callable[..., object]) -> None:
        """`post` takes a callback, from any thread, to the screen's."""
        self._client = client
        self.folder = client.cwd
        self._post = post
        self._closed = threading.Event()

    def follow(
        self,
        subscription: Operation[Answer],
        on_update: Callable[[Answer], None],
        on_trouble: Callable[[HeelerError], None],
    ) -> None:
        """Deliver updates until closed, through any number of restarts."""

        def watch() -> None:
            resuming = False
            while not self._closed.is_set():
                try:
                    for update in self._client.stream(subscription, resuming=resuming):
                        self._deliver(on_update, update)
                except Exception as error:
                    self._deliver(on_trouble, explain(error))
                    self._closed.wait(_SOON if isinstance(error, Disconnected) else _LATER)
                resuming = True

        threading.Thread(target=watch, name="watch", daemon=True).start()

    def call(
        self,
        operation: Operation[Answer],
        then: Callable[[Answer], object],
        otherwise: Callable[[HeelerError], object],
        meanwhile: Callable[[str], object] | None = None,
    ) -> None:
        """Do what the operator asked for, which starts the supervisor even after a shutdown."""
        on_progress = meanwhile and partial(self._deliver, meanwhile)
        self._in_thread(lambda: self._client.call(operation, on_progress), then, otherwise)

    def work(
        self,
        job: Callable[[Client], Answer],
        then: Callable[[Answer], object],
        otherwise: Callable[[HeelerError], object],
    ) -> None:
        """As `call`, for what takes more than one."""
        self._in_thread(lambda: job(self._client), then, otherwise)

    def look_up(
        self,
        operation: Operation[Answer],
        then: Callable[[Answer], object],
        otherwise: Callable[[HeelerError], object],
    ) -> None:
        """Fetch something to show, which must not undo a shutdown."""

        def first_answer() -> Answer:
            answers: Any = self._client.stream(operation, resuming=True)
            with closing(answers):
                return next(answers)

        self._in_thread(first_answer, then, otherwise)

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def _in_thread(
        self,
        ask: Callable[[], Answer],
        then: Callable[[Answer], object],
        otherwise: Callable[[HeelerError], object],
    ) -> None:
        def work() -> None:
            try:
                self._deliver(then, ask())
            except Exception as error:
                self._deliver(otherwise, explain(error))

        # Not one of Textual's workers: the app would wait for those before it exits.
        threading.Thread(target=work, daemon=True).start()

    def _deliver(self, callback: Callable[[Any], object], value: object) -> None:
        if not self._closed.is_set():
            self._post(lambda: self._closed.is_set() or callback(value))


class Fetched:
    """Answers to show, each fetched when first wanted and again when its version changes."""

    def __init__(self, connection: Connection, on_answer: Callable[[], None]) -> None:
        self._connection = connection
        self._on_answer = on_answer
        self._answers: dict[Operation[Any], Any] = {}
        self._versions: dict[Operation[Any], object] = {}
        self._asking: set[Operation[Any]] = set()

    def get(self, operation: Operation[Answer], version: object) -> Answer | HeelerError | None:
        """The latest answer, which may be an older version's, or None before the first."""
        asked = self._versions.pop(operation, None)
        # Holding down a key in the rail must not start a thread for every row that it passes.
        if asked != version and operation not in self._asking and len(self._asking) < _AT_ONCE:
            asked = version
            self._asking.add(operation)
            take = partial(self._take, operation)
            self._connection.look_up(operation, take, take)
        self._versions[operation] = asked
        if len(self._versions) > _KEPT:
            stalest = next(iter(self._versions))
            del self._versions[stalest]
            self._answers.pop(stalest, None)
        return self._answers.get(operation)

    def expire(self) -> None:
        self._versions.update(dict.fromkeys(self._versions))

    def _take(self, operation: Operation[Any], answer: object) -> None:
        self._asking.discard(operation)
        if operation in self._versions:
            self._answers[operation] = answer
        self._on_answer()
