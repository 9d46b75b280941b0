"""A megabyte in small files, which Heeler gives up to start, to stop runs and to free space.

It cannot be relied on, because whatever filled the disk may take that room too.
"""

import os
from contextlib import suppress
from pathlib import Path

from . import space
from .files import open_private
from .home import Home

PIECES, _PIECE = 32, 2**15


def folder(home: Home) -> Path:
    return home.state / "reserve"


def keep(home: Home) -> None:
    """Make what is missing of it, unless the disk is low."""
    with suppress(OSError):
        folder(home).mkdir(mode=0o700, exist_ok=True)
        have = {file.name for file in folder(home).iterdir()}
        for name in {*map(str, range(PIECES))} - have:
            if space.room(home.state).shortage(_PIECE):
                return
            with open_private(folder(home) / name) as file:
                file.write(os.urandom(_PIECE))  # Some file systems would store zeros in no room.


def release(home: Home) -> bool:
    """Give up one piece. False if none is left."""
    with suppress(OSError, StopIteration):
        next(folder(home).iterdir()).unlink()
        return True
    return False


def lend(home: Home, size: int) -> None:
    """Make room for a file of an agent's. Half always stays, to stop that agent with."""
    with suppress(OSError):
        for _ in range(len([*folder(home).iterdir()]) - PIECES // 2):
            if space.room(home.state).holds(size + _PIECE // 2, 2):
                return
            release(home)


def draw(home: Home, pieces: int = 4) -> None:
    """See that there is room for that many pieces, and for as many files."""
    for _ in range(pieces):
        if space.room(home.state).holds(pieces * _PIECE, pieces) or not release(home):
            return
