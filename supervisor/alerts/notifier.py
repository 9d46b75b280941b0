"""Sends alerts to the receivers of `[notify]`, with the newest operator's environment."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ...recovery.errors import HeelerError
from .. import environments
from ..api import operations
from ..api.declaration import Operation
from ..config import Notify
from ..engine import Engine
from ..model.alerts import Alert
from . import receivers

ENVIRONMENT = "operator"
"""Its key among the kept environments."""

_MOST_SINGLY = 20
"""Of alerts that come at once. The rest go as one."""
_MOST_AT_ONCE = 2 * _MOST_SINGLY

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._environment: environments.Environment | None = None
        self._kept = False
        self._sending: set[asyncio.Task[None]] = set()
        self._commands, self._senders = asyncio.Semaphore(_MOST_AT_ONCE), asyncio.Semaphore(4)

    def meet_operator(self, operation: Operation[Any], environment: Mapping[str, str]) -> None:
        """A status line's count, or what an open cockpit asks by itself, is no sign of them."""
        unattended = operation.internal and not isinstance(operation, operations.Watch)
        if unattended or (isinstance(operation, operations.Alerts) and operation.count):
            return
        if (untied := environments.untied(environment)) != self._environment:
            self._environment, self._kept = untied, False
            self.settings()
        elif not self._kept and self._engine.settings.notify.has_receivers:
            self.settings()

    def settings(self) -> Notify:
        """As the file has them now. While they name a receiver, the environment is kept on disk."""
        engine = self._engine
        with suppress(HeelerError, OSError):
            engine.reload_settings()
        notify = engine.settings.notify
        with suppress(OSError):
            if not notify.has_receivers:
                self._kept = False
                environments.forget(engine.home, ENVIRONMENT)
            elif self._environment and not self._kept:
                environments.keep(engine.home, ENVIRONMENT, self._environment)
                self._kept = True
        return notify

    def send(self, notify: Notify, alerts: Sequence[Alert]) -> None:
        """It only begins. No receiver waits for another, nor for its own answer to an alert."""
        home = self._engine.home
        groups = [*([each] for each in alerts[:_MOST_SINGLY]), alerts[_MOST_SINGLY:]]
        batch = [receivers.words_for(group) for group in groups if group]
        environment = self._environment or environments.recall_if_kept(home, ENVIRONMENT)
        environment = self._engine.sandboxes.without_theirs(environment or environments.clean(home))

        async def command(words: receivers.Words) -> str | None:
            failure = await receivers.run_command(notify.command, words, environment)
            return failure and failure[0]

        for words in batch if notify.command else ():
            self._begin(self._commands, partial(command, words))
        if notify.urls and batch:
            urls = partial(receivers.send_to_urls, notify.urls, batch, environment)
            self._begin(self._senders, urls)

    def _begin(self, room: asyncio.Semaphore, send: Callable[[], Awaitable[str | None]]) -> None:
        async def attempt() -> None:
            async with room:
                failure = await send()
            if failure:
                log.warning("an alert was not sent: %s", failure)
                with suppress(HeelerError):
                    self._engine.store.note("alert.unsent", reason=failure)

        self._sending.add(task := asyncio.create_task(attempt()))
        task.add_done_callback(self._sending.discard)

    def end(self) -> None:
        """For a shutdown, which a receiver that hangs must not hold up."""
        while self._sending:
            self._sending.pop().cancel()
        with suppress(OSError):
            environments.forget(self._engine.home, ENVIRONMENT)
