"""Locators: small files that point at open runs. They are hints, and never an authority."""

from pathlib import Path

import msgspec

from .files import write_whole
from .home import Home


class Locator(msgspec.Struct, frozen=True, kw_only=True):
    version: int = 1
    run: str
    owner: str
    repo: str
    worktree: str | None
    branch: str | None
    artifact: str
    tag: str


def path(home: Home, owner: str, run: str) -> Path:
    return home.locators / owner / f"{run}.json"


def write(home: Home, locator: Locator) -> None:
    text = msgspec.json.format(msgspec.json.encode(locator))
    write_whole(path(home, locator.owner, locator.run), text + b"\n")
