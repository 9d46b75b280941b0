"""The agents that other packages add through the entry point `heeler.agents`."""

import importlib
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Set
from contextlib import redirect_stdout, suppress
from functools import lru_cache, partial
from importlib.metadata import EntryPoint, distributions
from typing import Any, NamedTuple

from ...recovery.errors import BadInput, HeelerError
from .adapter import Agent, Invocation, Needs

log = logging.getLogger(__name__)

GROUP = "heeler.agents"

_NEEDED = {"invocation": Invocation, "sandbox_needs": Needs, "integration": Mapping}
"""With what each must return. If one of these fails, so does what was asked for."""
_AWAITED = ("interrupt", "answer")
"""The same, for coroutines."""
_OPTIONAL = {
    **{"conversations": Iterable, "open_conversations": Set, "trust_on_host": Mapping},
    **dict.fromkeys(("conversation_in", "contact", "is_followed", "observe", "count"), object),
    **dict.fromkeys(("rescue", "last_words", "why_silent"), object),
}
"""These are asked in the middle of other work, which goes on as if the adapter lacked them."""


class Plugins(NamedTuple):
    agents: tuple[Agent, ...]
    refused: dict[str, BadInput]
    """By the name that each would have had."""


def installed(taken: frozenset[str]) -> Plugins:
    """They are looked for again once a package has been installed or removed."""
    return _load(taken, tuple(_changes()))


def _changes() -> Iterator[int]:
    for folder in sys.path:
        with suppress(OSError):
            yield os.stat(folder).st_mtime_ns  # noqa: PTH116


@lru_cache(1)
def _load(taken: frozenset[str], _changes: tuple[int, ...]) -> Plugins:
    importlib.invalidate_caches()
    points = _points()
    agents, refused, claims = [], {}, Counter(point.name for point in points)
    for point in points:
        if point.name in taken:
            made = "Heeler has an agent of that name"
        elif claims[point.name] > 1:
            rivals = sorted(_package(each) for each in points if each.name == point.name)
            made = f"{' and '.join(rivals)} each have an agent of that name"
        else:
            with redirect_stdout(sys.stderr):  # What it prints must not spoil a command's JSON.
                made = _make(point)
        if isinstance(made, Agent):
            agents.append(made)
        else:
            refused[point.name] = _fault(point, f"cannot be used: {made}")
    return Plugins(tuple(agents), refused)


def _points() -> list[EntryPoint]:
    """Package by package, since `entry_points` gives none at all if any one's list is damaged."""
    found: dict[str, Iterable[EntryPoint]] = {}
    for package in distributions():
        try:
            if points := package.entry_points.select(group=GROUP):
                found.setdefault(package.name, points)
        except Exception:
            log.info("cannot read a package's entry points", exc_info=True)
    return [point for points in found.values() for point in points]


def _make(point: EntryPoint) -> Agent | str:
    """Its agent, or what is wrong with it."""
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", point.name):
        return "a name must be of small letters, digits, `-` and `_`"
    try:
        kind = point.load()
        if not (isinstance(kind, type) and issubclass(kind, Agent)):
            return f"`{point.value}` is not a subclass of `Agent`"
        agent = kind()
        if getattr(agent, "name", None) != point.name:
            return f"its `name` must be `{point.name}`, as its entry point's is"
        if not isinstance(getattr(agent, "program", None), str):
            return "it has no `program`"
        for name in ("oldest_version", "newest_tested"):
            numbers = getattr(agent, name) or ()
            if not (isinstance(numbers, tuple) and all(isinstance(n, int) for n in numbers)):
                return f"its `{name}` must be a tuple of numbers, such as (1, 0)"
        return _guarded(agent, point)
    except (Exception, SystemExit) as error:
        log.info("cannot load the plug-in %s", point.value, exc_info=True)
        return f"loading it raised {error!r}"


def _guarded(agent: Agent, point: EntryPoint) -> Agent:
    def call(name: str, method: Callable[..., Any], *given: Any, **named: Any) -> Any:
        try:
            answer = method(*given, **named)
            if not isinstance(answer, _NEEDED.get(name) or _OPTIONAL[name]):
                raise _fault(point, f"gave a `{type(answer).__name__}` from `{name}`")
            return list(answer) if isinstance(answer, Iterator) else answer
        except (Exception, SystemExit) as error:
            if name in _NEEDED and isinstance(error, HeelerError | OSError):
                raise
            log.exception("the plug-in %s failed", point.value)
            if name in _NEEDED:
                raise _fault(point, f"raised {error!r} in `{name}`") from error
            return getattr(Agent, name)(agent, *given, **named)

    async def wait(name: str, method: Callable[..., Awaitable[Any]], *given: Any) -> Any:
        try:
            return await method(*given)
        except (HeelerError, OSError):
            raise
        except Exception as error:
            log.exception("the plug-in %s failed", point.value)
            raise _fault(point, f"raised {error!r} in `{name}`") from error

    for name in (*_NEEDED, *_OPTIONAL, *_AWAITED):
        # Not with `setattr`, which a frozen dataclass refuses.
        vars(agent)[name] = partial(wait if name in _AWAITED else call, name, getattr(agent, name))
    return agent


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def _fault(point: EntryPoint, what: str) -> BadInput:
    message = f"The agent `{point.name}` of the package {_package(point)} {what}."
    return BadInput("bad_plugin", message, "Upgrade or uninstall that package.")
