"""Asks a program for its version, and compares an agent's with those that were tested."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from .. import peers
from ..system import commands
from .adapter import Agent


class Version(NamedTuple):
    text: str
    numbers: tuple[int, ...]


async def of(program: str, flag: str, environment: Mapping[str, str]) -> Version | None:
    done = await commands.run(
        [program, flag], cwd="/", environment=environment, timeout=20, idle=peers.SILENT_SECONDS
    )
    found = re.search(r"(\d+(?:\.\d+)+)\w*", (done.out + done.err).decode(errors="replace"))
    return (
        Version(found[0], tuple(map(int, found[1].split(".")))) if found and not done.code else None
    )


def written(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))


def untested(agent: Agent, version: Version) -> str | None:
    """How it lies outside those that were tested, as the end of a sentence about it."""
    oldest, newest = agent.oldest_version, agent.newest_tested
    if oldest and version.numbers < oldest:
        return f"is older than {written(oldest)}, which Heeler needs"
    if newest and version.numbers[: len(newest)] > newest:
        return f"is newer than {written(newest)}, the last that Heeler was tested with"
    return None
