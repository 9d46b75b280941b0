"""Reads the file in which a Claude Code process says what it is doing."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...sandbox.untrusted import open_file


class Status(NamedTuple):
    doing: str = ""
    """`busy`, `waiting`, `idle`, or `shell`: idle, with a command in the background."""
    since: float = 0
    conversation: str = ""
    waiting_for: str = ""

    @property
    def resting(self) -> bool:
        return self.doing in ("idle", "shell")


def user_folder(environment: Mapping[str, str]) -> Path:
    named = environment.get("CLAUDE_CONFIG_DIR")
    return Path(named or Path(environment.get("HOME") or Path.home(), ".claude"))


def file_in(user_folder: Path, pid: int) -> Path:
    return user_folder / "sessions" / f"{pid}.json"


def read(file: Path | str) -> Status:
    """Empty while the file is missing or half written."""
    with suppress(OSError, ValueError, KeyError, TypeError), open_file(Path(file)) as opened:
        said = json.load(opened)
        since = said["statusUpdatedAt"] / 1000
        return Status(said["status"], since, said["sessionId"], said.get("waitingFor", ""))
    return Status()
