"""Makes Heeler's own git run nothing that lies in a working tree, or that its files could steer.

A hook may lie in the tree, or take its commands from there, so none runs. Neither does any git in
a nested repository. The user's filters and merge drivers do run, but in a sandbox.
"""

import hashlib
import os
import re
import shlex
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from ...recovery.errors import HeelerError
from ...recovery.files import make_folder, write_whole
from ...recovery.home import Home
from ..config import Grants
from ..system.git import repository
from ..system.git.command import Git
from . import availability, policy

_KEYS = (
    r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver|diff\..*\.textconv|hook\..*\.event)$"
)
_ALWAYS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false"),
    *("diff.ignoreSubmodules=dirty", "status.submoduleSummary=false", "gc.auto=0"),
    "maintenance.auto=false",
)
_SECONDS_KNOWN = 5

# git looks into a nested repository by starting another git there, which no setting prevents for
# every command. It finds that git in its exec path.
_GIT_FOR_GIT = """#!/bin/sh
case ${GIT_DIR-} in
"" | "$HEELER_GIT_DIR" | "$HEELER_TREE/.git") exec "$HEELER_GIT" "$@" ;;
.) case $(pwd -P)/ in "$HEELER_TREE"/*) ;; *) exec "$HEELER_GIT" "$@" ;; esac ;;
esac
[ "$1" = status ]
"""


class WaryGit:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._exec_paths: dict[str, str] = {}
        self._settings: dict[Path, tuple[float, list[str]]] = {}

    async def of(self, git: Git, root: Path, harmless: Mapping[str, str], *, writes: bool) -> Git:
        """`harmless` is a keeper's environment. With `writes`, a driver may write in the tree."""
        known = self._settings.get(root)
        if not known or known[0] < time.monotonic():
            found = await repository.settings(git, _KEYS)
            settings = [
                self._defused(key, command, git, root, harmless, writes=writes)
                for key, command in found.items()
                if command.strip()
            ]
            known = (time.monotonic() + _SECONDS_KNOWN, settings)
            fresh = {each: had for each, had in self._settings.items() if had[0] > time.monotonic()}
            self._settings = fresh | ({root: known} if (root / ".git").exists() else {})
        return await self._without_nested(git.with_settings(*_ALWAYS, *known[1]), root)

    def _defused(
        self,
        key: str,
        command: str,
        git: Git,
        root: Path,
        harmless: Mapping[str, str],
        *,
        writes: bool,
    ) -> str:
        if key.startswith("hook."):
            return f"{key.removesuffix('.event')}.enabled=false"
        if key.startswith("diff."):
            return f"{key}=cat"
        try:
            program = availability.find(git.environment)
        except HeelerError:
            return f"{key}=false"
        shared = repository.shared_folder_at(root)
        large_files = [shared / "lfs"] if shared and key.startswith("filter.lfs.") else []
        for folder in large_files:
            folder.mkdir(exist_ok=True)  # LFS could not make it from within.
        wanted = policy.Policy(
            root,
            writes=writes and key.startswith("merge."),
            grants=Grants(env=("GIT_LFS_SKIP_DOWNLOAD_ERRORS",)),
            mounts=[
                *policy.mounts_of("read", [root / ".git", shared or root / ".git"]),
                *policy.mounts_of("write", large_files),
            ],
        )
        name = hashlib.sha256(os.fsencode(f"{root} {key}")).hexdigest()[:16]
        file = make_folder(self._home.live_sandboxes) / f"{name}.json"
        environment = {**git.environment, "GIT_LFS_SKIP_DOWNLOAD_ERRORS": "1"}
        keeper = policy.keeper(self._home, program, wanted, environment, reused=file)
        variables = (f"{name}={value}" for name, value in harmless.items())
        start = shlex.join(["/usr/bin/env", "-i", *variables, *keeper, "/bin/sh", "-c"])
        if key.endswith(".process"):
            return f"{key}={start} {shlex.quote(command)}"
        letters = "f" if key.startswith("filter.") else "OABLPSXY"
        return f"{key}={start.replace('%', '%%')} {_with_parameters(command, letters)}"

    async def _without_nested(self, git: Git, root: Path) -> Git:
        path = git.environment.get("PATH", os.defpath)
        if not (program := shutil.which("git", path=path)):
            return git
        if program not in self._exec_paths:
            self._exec_paths[program] = await git.at("/").text("--exec-path")
        if not (script := self._home.sandboxes / "exec-path/git").exists():
            write_whole(script, _GIT_FOR_GIT.encode(), 0o700)
        own = repository.git_folder_at(git.folder)
        return git.with_variables(
            PATH=f"{path}:{self._exec_paths[program]}",
            GIT_EXEC_PATH=str(script.parent),
            HEELER_GIT=program,
            HEELER_GIT_DIR=git.environment.get("GIT_DIR") or str(own or git.folder),
            HEELER_TREE=str(root),
        )


def _with_parameters(command: str, letters: str) -> str:
    """git quotes a file's name for one shell, so it must not be put within another's quotes."""

    def parameter(found: re.Match[str]) -> str:
        if found[1] in letters:
            return f'"${letters.index(found[1]) + 1}"'
        return "%%" if found[1] == "%" else f"%%{found[1]}"

    script = re.sub(r"%(.)", parameter, command)
    return " ".join([shlex.quote(script), "sh", *(f"%{letter}" for letter in letters)])
