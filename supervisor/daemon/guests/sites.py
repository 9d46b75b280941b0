"""Where a host keeps a guest's workspace, its repository, and what came with it."""

import asyncio
import hashlib
import json
import os
import shutil
from collections import defaultdict
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path

from ....recovery.files import make_folder, write_whole
from ... import environments
from ...api import guests
from ...model.workspaces import Workspace
from ...runs.environment import tied
from ...system.git.command import Git
from ...workspaces import ports, repo_config
from ..calls import Call

_OURS = "heeler.config"
_SETTINGS = f"""
[core]
\tlogAllRefUpdates = true
[receive]
\tshallowUpdate = true
[uploadpack]
\tallowAnySHA1InWant = true
[include]
\tpath = {_OURS}
"""
_IDENTITY = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL")

_making: dict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)


class Site:
    def __init__(self, call: Call, place: guests.Place, variables: bytes = b"") -> None:
        self.engine, self.place = call.engine, place
        root = call.engine.home.guests / place.home
        self.folder = root / place.key
        self.repo = root / f"{place.key.partition('/')[0]}.git"
        self.name = hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:16]
        self.kept = root / "provisions" / self.name
        """It exists from when the workspace is first asked for until that is released."""
        self.checkout = self.kept / "checkout"
        """It stands in for the operator's, with their `.heeler.toml` and the files to `copy`."""
        sent = environments.unpack(variables)
        own = {name: value for name, value in call.environment.items() if name not in _IDENTITY}
        self.environment = environments.untied(own | sent)
        """That of an ssh command here, and what the home has sent."""
        self.ties = {name: sent[name] for name in sent.keys() - self.environment.keys()}

    @cached_property
    def git(self) -> Git:
        return self.engine.git(self.repo, self.environment)

    @cached_property
    def workspace(self) -> Workspace:
        place, port = self.place, None
        with suppress(OSError, ValueError):
            port = int((self.kept / "port").read_text())
        return Workspace(
            kind="worktree" if place.branch else "scratch",
            path=str(self.folder),
            branch=place.branch,
            checkout=str(self.checkout),
            port=port,
            foreign=place.foreign,
            sandboxed=place.sandboxed or self.engine.settings.sandbox.always,
            wary=place.wary,
        )

    @property
    def variables(self) -> environments.Environment:
        """For a command in the workspace."""
        return tied(self.engine, self.environment, self.workspace, None) | self.ties

    async def make_repository(self, like: str) -> None:
        """`like` is a commit, whose length tells its repository's kind of hash."""
        async with _making[self.repo]:
            if self.repo.exists():
                return
            draft = make_folder(self.repo.parent) / f".{self.repo.name}"
            shutil.rmtree(draft, ignore_errors=True)
            hashes = f"--object-format={'sha256' if len(like) == 64 else 'sha1'}"
            await self.git.at(draft.parent).raw("init", "--quiet", "--bare", hashes, draft.name)
            with (draft / "config").open("a") as config:
                config.write(_SETTINGS)
            draft.rename(self.repo)

    def supply(self, given: guests.Provisions) -> None:
        """In a thread."""
        if self.place.branch:
            _update(self.repo / _OURS, _git_settings(given).encode())
            _update(self.repo / "info/exclude", given.excludes)
        for name, file in given.files.items():
            _update(self.checkout / name, file.data, file.mode)
        _update(self.checkout / repo_config.NAME, given.config.encode())
        if given.config and (found := repo_config.read(str(self.repo), str(self.checkout))):
            repo_config.trust(self.engine.home, found)

    def choose_port(self) -> None:
        """Its home's choice if that is free here, so that it is the same when it is forwarded."""
        if not (file := self.kept / "port").exists():
            wish = self.place.port if self.place.port and ports.is_free(self.place.port) else None
            wanted = Workspace(kind="scratch", path=str(self.folder), port=wish)
            _update(file, str(ports.assigned(self.engine.store, wanted, None).port).encode())


def _git_settings(given: guests.Provisions) -> str:
    quoted, lines = partial(json.dumps, ensure_ascii=False), ["[user]"]
    for key in (each for each in ("name", "email") if each in given.identity):
        lines += [f"\t{key} = {quoted(given.identity[key])}"]
    for name, url in given.submodules.items():
        lines += [f"[submodule {quoted(name)}]", f"\turl = {quoted(url)}"]
    return "\n".join([*lines, ""])


def _update(file: Path, data: bytes, mode: int = 0o600) -> None:
    with suppress(FileNotFoundError):
        if file.read_bytes() == data:
            return
    write_whole(file, data, mode, durable=False)
