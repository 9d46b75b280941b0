"""Runs the operator's `notify` command for new alerts."""

import fcntl
import hashlib
import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

from ...recovery.files import open_private
from ...recovery.home import Home
from ...supervisor.system import commands
from ..appearance.wording import standing
from ..state.alerts import Urgency
from ..state.overview import Subject
from ..widgets.lines import printable

_SECONDS = 30
_LONGEST = 300


class News(NamedTuple):
    urgency: Urgency
    subject: Subject


class Notifier:
    """One command runs at a time, and what comes meanwhile is told together."""

    def __init__(
        self, command: tuple[str, ...], home: Home, complain: Callable[[str], None]
    ) -> None:
        self._command = command
        self._home = home
        self._complain = complain
        self._untold: list[News] = []
        self._telling = False
        self._locks = ExitStack()
        self._ours: set[str] = set()

    async def tell(self, news: list[News]) -> None:
        try:
            self._untold += [each for each in news if self._speaks_for(each.subject.repo)]
            while self._untold and not self._telling:
                untold, self._untold = self._untold, []
                await self._run(untold)
        except (OSError, ValueError) as error:
            self._complain(f"Cannot run the notify command: {error}")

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

    async def _run(self, news: list[News]) -> None:
        values = _words(news)
        arguments = [
            re.sub(r"{(title|message|kind)}", lambda found: values[found[1]], argument)
            for argument in self._command
        ]
        self._telling = True
        try:
            done = await commands.run(
                arguments, cwd="/", environment=os.environ, timeout=_SECONDS, tail=_LONGEST
            )
        finally:
            self._telling = False
        if done.code:
            how = f"took over {_SECONDS} s" if done.timed_out else f"exited with {done.code}"
            self._complain(f"The notify command {how}. {done.out.decode(errors='replace')}")


def _words(news: list[News]) -> dict[str, str]:
    urgency, subject = min(news, key=lambda each: each.urgency)
    others = f" and {len(news) - 1} more" if news[1:] else ""
    message = " ".join(printable(standing(subject)[:_LONGEST]).split())
    return {
        "title": printable(f"Heeler: {subject.address}{others}"),
        # An agent's words must not pass for one of the command's options.
        "message": message.lstrip("- "),
        "kind": urgency.kind,
    }
