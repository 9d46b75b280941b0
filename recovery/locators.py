"""Locators: small files that point at open runs. They are hints, and never an authority."""

import os
import stat
from contextlib import suppress
from pathlib import Path

import msgspec

from .files import refuse_link, write_whole
from .home import Home

_LARGEST = 2**16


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
    file = path(home, locator.owner, locator.run)
    refuse_link(file.parent)
    write_whole(file, text + b"\n")


def read(file: Path) -> Locator | None:
    """None unless it is a plain file that holds a locator. Raises if there is nothing there."""
    if file.parent.is_symlink() or not stat.S_ISREG(file.lstat().st_mode):
        return None
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    unreadable = (PermissionError, msgspec.DecodeError, UnicodeDecodeError, RecursionError)
    with suppress(*unreadable), os.fdopen(os.open(file, flags), "rb") as opened:
        return msgspec.json.decode(opened.read(_LARGEST), type=Locator)
    return None
