"""Runs `[cockpit] notify` for the alerts that come while this cockpit is open."""

import fcntl
import hashlib
import os
from collections.abc import Callable
from contextlib import ExitStack

from ...recovery.files import open_private
from ...recovery.home import Home
from ...supervisor.alerts import receivers
from ...supervisor.api.views import AlertView
from ...supervisor.model.alerts import KINDS


class Notifier:
    """One command runs at a time, and what comes meanwhile is told together."""

    def __init__(
        self, command: tuple[str, ...], home: Home, complain: Callable[[str], None]
    ) -> None:
        self._command = command
        self._home = home
        self._complain = complain
        self._untold: list[AlertView] = []
        self._telling = False
        self._locks = ExitStack()
        self._ours: set[str] = set()

    async def tell(self, news: list[AlertView]) -> None:
        self._untold += [each for each in news if self._speaks_for(each.repo or "")]
        while self._untold and not self._telling:
            untold, self._untold = self._untold, []
            await self._run(untold)

    def resign(self) -> None:
        """Leave the repositories to another cockpit."""
        self._locks.close()
        self._ours.clear()

    def _speaks_for(self, repo: str) -> bool:
        """Of two cockpits that show an alert, only the one with its repository's lock tells."""
        if repo not in self._ours:
            name = hashlib.sha256(os.fsencode(repo)).hexdigest()[:16]
            with ExitStack() as attempt:
                try:
                    lock = attempt.enter_context(
                        open_private(self._home.sockets / f"{name}.notify")
                    )
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return False
                except OSError:
                    return True  # The folder was deleted, or the disk is full. Twice beats never.
                self._locks.push(attempt.pop_all())
            self._ours.add(repo)
        return True

    async def _run(self, news: list[AlertView]) -> None:
        news.sort(key=lambda each: KINDS.index(each.kind))
        self._telling = True
        try:
            words = receivers.words_for(news)
            failure = await receivers.run_command(self._command, words, os.environ)
        finally:
            self._telling = False
        if failure:
            self._complain(" ".join(failure))
