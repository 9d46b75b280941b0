"""Runs the repository's hooks where git would have, and keeps them out of Heeler's own work."""

import shlex
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from . import repository
from .command import Git

_KEYS = r"^(core\.hookspath|commit\.template|hook\..*\.(command|event)|filter\..*)$"


class Settings(NamedTuple):
    """What the configuration says of hooks and filters."""

    values: dict[str, str]

    @classmethod
    async def read(cls, git: Git) -> Self:
        return cls(await repository.settings(git, _KEYS))

    @property
    def named(self) -> list[str]:
        """Since git 2.54 a hook can be a few settings, where it was always a file."""
        events = (key for key in self.values if key.startswith("hook.") and key.endswith(".event"))
        return [key.removesuffix(".event") for key in events]

    @property
    def relative_folder(self) -> Path | None:
        """Where the hooks are, if that is given from the root, and so differs for each worktree."""
        path = self.values.get("core.hookspath")
        return Path(path) if path and not path.startswith(("/", "~", "%(")) else None

    @property
    def needed_paths(self) -> list[Path]:
        """The words in these settings that may be paths in the working tree."""
        words: list[str] = []
        for key, value in self.values.items():
            with suppress(ValueError):
                words += shlex.split(value) if key.startswith(("hook.", "filter.")) else [value]
        paths = (Path(word) for word in dict.fromkeys(words))
        return [path for path in paths if path.parts and {"/", "..", ".git"}.isdisjoint(path.parts)]

    def may_have(self, name: str, git_folder: Path) -> bool:
        usual = repository.shared_folder(git_folder) / "hooks" / name
        return bool(self.named or "core.hookspath" in self.values or usual.exists())

    def switched_off(self, git: Git) -> Git:
        named = (f"{name}.enabled=false" for name in self.named)
        return git.with_settings("core.hooksPath=/dev/null", *named)


async def run(git: Git, name: str, *arguments: str) -> None:
    await git.raw("hook", "run", "--ignore-missing", name, "--", *arguments)


async def checked_message(git: Git, message: str) -> str:
    """As `commit-msg` leaves it, which may add to it. Raises `GitError` if that refuses it."""
    with tempfile.TemporaryDirectory() as scratch:
        (file := Path(scratch, "COMMIT_EDITMSG")).write_text(f"{message}\n", "utf-8")
        await run(git, "commit-msg", str(file))
        return file.read_text("utf-8", "replace").rstrip()
