"""Hands alerts to the operator's command, and to Apprise. Each says what went wrong, if it did."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from ...recovery.errors import HeelerError
from ..api.views import AlertView
from ..model.alerts import Alert
from ..startup import python_module
from ..system import commands
from ..text import printable

SECONDS = 30
_LONGEST_MESSAGE, _LONGEST_QUESTION, _LONGEST_OUTPUT = 300, 4000, 300


class Words(NamedTuple):
    kind: str
    title: str
    message: str
    next: str


def words_for(alerts: Sequence[Alert | AlertView]) -> Words:
    """The first speaks for the others."""
    first, others = alerts[0], f" and {len(alerts) - 1} more" if alerts[1:] else ""
    most = _LONGEST_QUESTION if first.kind == "question" else _LONGEST_MESSAGE
    message = " ".join(printable(first.message[:most]).split("\n"))
    # An agent's words must not pass for one of the command's options.
    message = message.lstrip("- ") + "…" * (len(first.message) > most)
    title = printable(f"Heeler: {first.title}{others}")
    return Words(first.kind, title, message, printable(first.next or ""))


async def run_command(
    command: Sequence[str], words: Words, environment: Mapping[str, str]
) -> tuple[str, str] | None:
    """How it failed, and the end of what it printed, which may repeat a secret argument."""
    arguments = [
        re.sub(r"{(title|message|kind|next)}", lambda found: getattr(words, found[1]), argument)
        for argument in command
    ]
    try:
        done = await commands.run(
            arguments,
            cwd="/",
            environment=environment,
            timeout=SECONDS,
            tail=_LONGEST_OUTPUT,
            name="the notify command",
        )
    except (OSError, ValueError, HeelerError) as error:
        return f"Cannot run the notify command: {error}", ""
    how = f"took over {SECONDS} s" if done.timed_out else f"exited with {done.code}"
    return (f"The notify command {how}.", done.out.decode(errors="replace")) if done.code else None


async def send_to_urls(
    urls: Sequence[str], batch: Sequence[Words], environment: Mapping[str, str]
) -> str | None:
    """Apprise is large, so it gets a process of its own. That reads the URLs from a pipe."""
    try:
        done = await commands.run(
            python_module("supervisor.alerts.apprise_sender"),
            cwd="/",
            # The operator's shell may be set up for another Python.
            environment={k: v for k, v in environment.items() if not k.startswith("PYTHON")}
            | {k: v for k, v in os.environ.items() if k == "PYTHONPATH"},
            timeout=SECONDS + len(batch),
            feed=msgspec.json.encode([urls, batch]),
            name="Apprise",
        )
    except (OSError, HeelerError) as error:
        return f"Cannot run Apprise: {error}"
    if done.timed_out:
        return f"One of notify.urls took over {SECONDS} s."
    said = " ".join(done.out.decode(errors="replace").split())
    return (said or f"Apprise exited with {done.code}.") if done.code else None
