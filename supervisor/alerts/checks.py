"""What `heeler doctor` says of the receivers of alerts, to which it can send a test."""

import asyncio
import os
import shutil
from collections.abc import Sequence
from importlib.util import find_spec

from .. import environments
from ..api.views import Check
from ..config import Config
from ..text import one_line, plural
from . import receivers

_TEST = receivers.Words(
    "test", "Heeler: test", "This is a test. Alerts will arrive here.", "heeler alerts"
)


async def checks(settings: Config, *, send: bool) -> list[Check]:
    commands = {
        "notify command": settings.notify.command,
        "cockpit notify": settings.cockpit.notify,
    }
    due = [_command(name, command, send) for name, command in commands.items() if command]
    due += [_urls(settings.notify.urls, send)] if settings.notify.urls else []
    if send and not due:
        advice = "Give `command` or `urls` under [notify] in the configuration."
        return [Check(name="notify", ok=False, detail="There is no receiver.", next=advice)]
    return list(await asyncio.gather(*due))


async def _command(name: str, command: Sequence[str], send: bool) -> Check:
    if not shutil.which(command[0]):
        return Check(name=name, ok=False, detail=f"`{command[0]}` is not on PATH.")
    if not send:
        return Check(name=name, ok=True, detail=command[0])
    if failure := await receivers.run_command(command, _TEST, environments.untied(os.environ)):
        return Check(name=name, ok=False, detail=one_line(" ".join(failure)))
    return Check(name=name, ok=True, detail=f"`{command[0]}` took a test.")


async def _urls(urls: Sequence[str], send: bool) -> Check:
    name, count = "notify urls", plural(len(urls), "URL")
    if not find_spec("apprise"):
        advice = "Install Heeler with its `notify` extra."
        return Check(name=name, ok=False, detail="Apprise is not installed.", next=advice)
    if not send:
        return Check(name=name, ok=True, detail=f"{count}.")
    failure = await receivers.send_to_urls(urls, [_TEST], environments.untied(os.environ))
    return Check(name=name, ok=not failure, detail=failure or f"{count} took a test.")
