"""The agents that other packages add through the entry point `heeler.agents`."""

import importlib
import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any, NamedTuple

from ...recovery.errors import BadInput, HeelerError
from .adapter import Agent

log = logging.getLogger(__name__)

GROUP = "heeler.agents"

_NEEDED = ("invocation", "sandbox_needs", "integration")
"""If one of these fails, so does what was asked for."""
_OPTIONAL = (
    *("conversations", "open_conversations", "conversation_in", "contact", "is_followed"),
    *("observe", "count", "rescue", "last_words", "why_silent"),
)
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
    try:
        points = entry_points(group=GROUP)
    except Exception:  # Any package's list of entry points may be damaged.
        log.info("cannot look for plug-ins", exc_info=True)
        return Plugins((), {})
    agents, refused, claims = [], {}, Counter(point.name for point in points)
    for point in points:
        if point.name in taken:
            made = "Heeler has an agent of that name"
        elif claims[point.name] > 1:
            rivals = sorted(_package(each) for each in points.select(name=point.name))
            made = f"{' and '.join(rivals)} each have an agent of that name"
        else:
            made = _make(point)
        if isinstance(made, Agent):
            agents.append(_guarded(made, point))
        else:
            refused[point.name] = _fault(point, f"cannot be used: {made}")
    return Plugins(tuple(agents), refused)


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
        return agent if isinstance(getattr(agent, "program", None), str) else "it has no `program`"
    except (Exception, SystemExit) as error:
        log.info("cannot load the plug-in %s", point.value, exc_info=True)
        return f"loading it raised {error!r}"


def _guarded(agent: Agent, point: EntryPoint) -> Agent:
    def call(name: str, method: Callable[..., Any], *given: Any, **named: Any) -> Any:
        try:
            answer = method(*given, **named)
            return list(answer) if isinstance(answer, Iterator) else answer
        except (Exception, SystemExit) as error:
            if name in _NEEDED and isinstance(error, HeelerError | OSError):
                raise
            log.exception("the plug-in %s failed", point.value)
            if name in _NEEDED:
                raise _fault(point, f"raised {error!r} in `{name}`") from error
            return getattr(Agent, name)(agent, *given, **named)

    for name in (*_NEEDED, *_OPTIONAL):
        setattr(agent, name, partial(call, name, getattr(agent, name)))
    return agent


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else point.module


def _fault(point: EntryPoint, what: str) -> BadInput:
    message = f"The agent `{point.name}` of the package {_package(point)} {what}."
    return BadInput("bad_plugin", message, "Upgrade or uninstall that package.")
