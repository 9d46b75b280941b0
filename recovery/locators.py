"""Locators: small files that point at open runs. They are hints, and never an authority."""

from contextlib import suppress
from pathlib import Path

import msgspec

from .files import read_plain, refuse_link, write_whole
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
    with suppress(PermissionError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return msgspec.json.decode(read_plain(file, _LARGEST) or b"", type=Locator)
    return None
