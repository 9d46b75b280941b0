"""Runs the repository's hooks where git would have, and keeps them out of Heeler's own work."""

import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from . import repository
from .command import Git

_NAMING_FILES = r"^(core\.hookspath|commit\.template|hook\..*\.command|filter\..*)$"


async def switched_off(git: Git) -> Git:
    """Since git 2.54 the configuration can name hooks too, and each is switched off by name."""
    events = await repository.settings(git, r"^hook\..*\.event$")
    named = (f"{key.removesuffix('.event')}.enabled=false" for key in events)
    return git.with_settings("core.hooksPath=/dev/null", *named)


async def run(git: Git, name: str, *arguments: str) -> None:
    await git.raw("hook", "run", "--ignore-missing", name, "--", *arguments)


async def checked_message(git: Git, message: str) -> str:
    """As `commit-msg` leaves it, which may add to it. Raises `GitError` if that refuses it."""
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "COMMIT_EDITMSG")).write_text(f"{message}\n", "utf-8")
        await run(git, "commit-msg", str(file))
        return file.read_text("utf-8", "replace").rstrip()


async def folder(git: Git) -> Path | None:
    """Where they are, if that is given from the working tree's root, and so differs for each."""
    path = await git.text("config", "--type=path", "--default=", "core.hooksPath")
    return Path(path) if path and not Path(path).is_absolute() else None


async def needed_paths(git: Git) -> list[Path]:
    """The words in the settings of hooks and filters that may be paths in the working tree."""
    words: list[str] = []
    for key, value in (await repository.settings(git, _NAMING_FILES)).items():
        with suppress(ValueError):
            words += shlex.split(value) if key.startswith(("hook.", "filter.")) else [value]
    paths = (Path(word) for word in dict.fromkeys(words))
    return [path for path in paths if path.parts and {"/", "..", ".git"}.isdisjoint(path.parts)]
