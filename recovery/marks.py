"""Marks: open files that a process hands down to its descendants, as it does a variable.

macOS hides the environment of Apple's own programs, `sh` among them, and cannot hand orphans to a
launcher. It does show which files a process has open.
"""

import fcntl
import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .home import Home

LOWEST_NUMBER = 100
"""Scripts reuse low descriptors, and an indexer that opens a mark by its path gets a low one."""


def name(variable: str, value: str) -> str:
    return hashlib.sha256(os.fsencode(f"{variable}={value}")).hexdigest()[:32]


def path(home: Home, variable: str, value: str) -> Path:
    return home.marks / name(variable, value)


def opened(home: Home, environment: Mapping[str, str], *variables: str) -> list[int]:
    """Descriptors to pass to a child, for those of the variables that it is given."""
    descriptors = []
    for variable in environment.keys() & variables:
        # A full disk must not stop a command that would free some room.
        with suppress(OSError):
            home.marks.mkdir(mode=0o700, exist_ok=True)
            file = path(home, variable, environment[variable])
            with os.fdopen(os.open(file, os.O_RDONLY | os.O_CREAT, 0o600), "rb") as low:
                descriptors.append(fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, LOWEST_NUMBER))
    return descriptors
