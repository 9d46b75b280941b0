"""Stands in for an agent's own folder, such as `~/.claude`, which no sandbox is shown.

It lies beside the run's conversation, and is filled afresh at each start. Only a sandboxed agent
ever obeys it, so nothing that is changed there has any effect outside.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...recovery.files import make_folder
from ...recovery.home import Home
from ..model.runs import Run
from ..sandbox import untrusted
from ..sandbox.keeper_input import Login
from .adapter import Launch, Needs, conversation_folder
from .settings_files import unreadable

NAME = "home"

_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[]}])')


def path_of(home: Home, run: Run) -> Path:
    """The same inside and outside."""
    return conversation_folder(home, run) / NAME


class PrivateHome:
    def __init__(self, launch: Launch, users: Path) -> None:
        """`users` is the real folder. An earlier sandbox may have left anything in this one."""
        self.users, self.path = users, path_of(launch.home, launch.run)
        self._folder = untrusted.UntrustedFolder(make_folder(self.path.parent))
        self._folder.make_folder(NAME)
        self._shown: list[str] = []
        self._logins: list[Login] = []

    def write(self, name: str, data: bytes | Mapping[str, Any]) -> None:
        """A table is written as JSON."""
        data = data if isinstance(data, bytes) else json.dumps(data, indent=2).encode()
        self._folder.write(f"{NAME}/{name}", data)

    def show(self, *names: str, below: Path | None = None) -> None:
        """Those of the user's that exist, to read: here, and where settings may name them."""
        for name in names:
            if (real := (below or self.users) / name).exists():
                self._folder.link(f"{NAME}/{name}", real.resolve())
                self._shown.append(str(real.resolve()))

    def lend_login(self, name: str, keys: Iterable[str] | None = None) -> None:
        """A JSON file, or only these of its keys. A refreshed token is passed on both ways."""
        place = (str(self.users / name), str(self._folder.path), f"{NAME}/{name}")
        self._logins.append(Login(*place, None if keys is None else [*keys]))

    def needs(
        self, variables: Mapping[str, str], domains: Iterable[str], env: Iterable[str]
    ) -> Needs:
        """`variables` lead the agent here, and `env` names those of the caller's that it gets."""
        return Needs(
            read=tuple(self._shown),
            domains=tuple(dict.fromkeys(domains)),
            env=tuple(env),
            variables=dict(variables),
            logins=tuple(self._logins),
        )


def within_reach(launch: Launch, transcript: str, name: str) -> str:
    """Where the run can read a transcript. A sandbox gets a copy of another's, under this name."""
    if not launch.run.sandbox or is_own(launch.home, launch.run, transcript):
        return transcript
    folder = make_folder(conversation_folder(launch.home, launch.run))
    with untrusted.open_file(Path(transcript)) as source:
        untrusted.UntrustedFolder(folder).fill(name, lambda copy: shutil.copyfileobj(source, copy))
    return str(folder / name)


def is_own(home: Home, run: Run, path: str) -> bool:
    """By its spelling. `untrusted.open_file` then follows no link in it."""
    folder, given = conversation_folder(home, run), Path(path)
    within = (folder in given.parents) or (Path(os.path.realpath(folder)) in given.parents)
    return within and ".." not in given.parts


def table_in(file: Path) -> dict[str, Any]:
    """JSON, which may have comments and trailing commas. Empty if the file is missing."""
    with suppress(FileNotFoundError):
        try:
            text = _NOT_JSON.sub(r"\1", file.read_text("utf-8-sig"))
            return dict(json.loads(_LAST_COMMA.sub(r"\1", text).strip() or "{}"))
        except (ValueError, TypeError) as error:
            raise unreadable(file, error) from None
    return {}


def without_logins(servers: Mapping[str, Any]) -> dict[str, Any]:
    """The MCP servers that are local programs, and are given no variables."""
    return {name: it for name, it in servers.items() if "command" in it and not it.get("env")}
