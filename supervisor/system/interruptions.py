"""Breaks off the commands of work that somebody is waiting to see the end of.

Cancelling a task would do that at once, and at any `await`. Clean-up cannot stand either: a
tear-down deserves a moment, and files that were moved aside must be put back. So it runs in a
scope, where a command that outstays its grace fails with an ordinary error.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from ...recovery.errors import HeelerError
from . import processes

GRACE_SECONDS = 8.0
LONGEST_GRACE_SECONDS = 60.0
"""For a git that is still at work. Half a removal would be worse than the wait."""


class BrokenOff(HeelerError):
    """A command was ended before it had an answer, so nothing may be concluded from it."""


@dataclass(eq=False)
class Command:
    name: str
    pid: int
    age: float = 0
    """In seconds, less any for which this process was suspended."""
    worked: float = 0
    """Its age when it was last seen to be at work. That is looked at only for git."""
    heard: float = 0
    """Its age when it last printed anything."""

    @property
    def stuck_for(self) -> float:
        return self.age - (self.worked if self.age < LONGEST_GRACE_SECONDS else 0)

    def __str__(self) -> str:
        """With the hook or filter that it waits for. That takes a look at every process."""
        child = next(iter(processes.below(self.pid)), None)
        words = processes.command_line(child.pid, as_given=True) if child else []
        words = words[2:3] if words[1:2] == ["-c"] else words[:2]
        inner = f", in `{' '.join(words)[:200]}`" if words and self.name.startswith("git ") else ""
        return f"`{self.name}` (pid {self.pid}{inner})"


@dataclass(eq=False)
class Scope:
    hurried: Callable[[], bool] = lambda: False
    running: set[Command] = field(default_factory=set)
    broken: BrokenOff | None = None
    """Once one is broken off the rest fail at once, or each would take its grace in turn."""

    @property
    def oldest(self) -> Command | None:
        return max(self.running, key=lambda command: command.age, default=None)


everything = Scope()
"""All the commands of this process, for a shutdown to hurry."""

_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


@contextmanager
def scope(hurried: Callable[[], bool] = lambda: False) -> Iterator[Scope]:
    """For the commands of this task, and of those that it starts."""
    token = _scope.set(opened := Scope(hurried))
    try:
        yield opened
    finally:
        _scope.reset(token)


def check() -> None:
    """Before a command starts."""
    if (own := _scope.get()) and own.broken:
        raise own.broken


@contextmanager
def running(command: Command) -> Iterator[None]:
    scopes = list(filter(None, [everything, _scope.get()]))
    for each in scopes:
        each.running.add(command)
    try:
        yield
    except BrokenOff as error:
        for each in scopes[1:]:
            each.broken = error
        raise
    finally:
        for each in scopes:
            each.running.discard(command)


def outstays(command: Command) -> bool:
    scopes = filter(None, [everything, _scope.get()])
    return command.stuck_for >= GRACE_SECONDS and any(each.hurried() for each in scopes)
