"""Checks that a program which runs depend on is installed, and new enough."""

import re
import shutil
from collections.abc import Mapping

from msgspec.structs import replace

from ...recovery.errors import HeelerError
from .. import peers
from ..api.views import Check
from ..system import commands
from .adapter import Agent


async def git(environment: Mapping[str, str]) -> Check:
    return await check("git", "--version", (2, 38), environment)


async def tmux(environment: Mapping[str, str]) -> Check:
    return await check("tmux", "-V", (3, 3), environment)


async def agent(agent: Agent, environment: Mapping[str, str]) -> Check:
    if not (agent.oldest_version or agent.newest_tested):
        return Check(name=agent.name, ok=True, detail=agent.program)
    oldest = agent.oldest_version or (0,)
    found = await check(agent.program, "--version", oldest, environment, agent.newest_tested)
    return replace(found, name=agent.name)


async def check(
    program: str,
    flag: str,
    oldest: tuple[int, ...],
    environment: Mapping[str, str],
    newest: tuple[int, ...] | None = None,
) -> Check:
    advice = f"Install {program} {'.'.join(map(str, oldest))} or later."
    if not shutil.which(program, path=environment.get("PATH")):
        return Check(name=program, ok=False, detail="Not on PATH.", next=advice)
    try:
        done = await commands.run(
            [program, flag], cwd="/", environment=environment, timeout=20, idle=peers.SILENT_SECONDS
        )
    except HeelerError as error:
        return Check(name=program, ok=False, detail=error.message, next=error.next)
    version = re.search(r"(\d+(?:\.\d+)+)\w*", (done.out + done.err).decode(errors="replace"))
    if done.code or not version:
        return Check(
            name=program, ok=False, detail=f"`{program} {flag}` gave no version.", next=advice
        )
    if (numbers := tuple(map(int, version[1].split(".")))) < oldest:
        return Check(name=program, ok=False, detail=f"{version[0]} is too old.", next=advice)
    if newest and numbers[: len(newest)] > newest:
        tested = ".".join(map(str, newest))
        detail = f"{version[0]} is newer than {tested}, the last that Heeler was tested with."
        advice = f"If its runs go wrong, upgrade Heeler or install {program} {tested}."
        return Check(name=program, ok=True, detail=detail, next=advice)
    return Check(name=program, ok=True, detail=version[0])
