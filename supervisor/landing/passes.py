"""Remembers for a week which commands have passed on which trees, so that they do not run again."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct, json

from ...recovery.files import write_whole
from ...recovery.home import Home
from ..model.steps import Evidence

_KEPT_SECONDS = 7 * 24 * 3600


class Pass(Struct, frozen=True):
    evidence: Evidence
    left_files: bool = True
    """It may have written something that a later command needs, as a build does."""


def key(repo: str, tree: str, command: str, run_for: str) -> str:
    """`run_for` is a step or a plan. It counts only for a command that asks which that is."""
    parts = (repo, tree, command, run_for if "HEELER_" in command else "")
    return hashlib.sha256(b"\0".join(map(os.fsencode, parts))).hexdigest()


def recall(home: Home, key: str) -> Pass | None:
    with suppress(OSError, DecodeError):
        if _is_recent(file := home.passes / key):
            return json.decode(file.read_bytes(), type=Pass)
    return None


def keep(home: Home, key: str, passed: Pass) -> None:
    """One that cannot be kept only costs another run."""
    with suppress(OSError):
        write_whole(home.passes / key, json.encode(passed))
        for file in [each for each in home.passes.iterdir() if not _is_recent(each)]:
            file.unlink()


def _is_recent(file: Path) -> bool:
    return time.time() - file.stat().st_mtime < _KEPT_SECONDS
