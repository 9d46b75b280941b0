"""Proposes a `.heeler.toml` from what a checkout holds: lock files, submodules and `.env` files."""

import os
from pathlib import Path

from ..system.git import status
from ..system.git.command import Git
from ..text import file_name
from . import projects, repo_config
from .repo_config import Worktree

_LONGEST_LINE = 100
_HINTS = {
    "copy": "Ignored files that a new worktree gets from your checkout.",
    "setup": "Commands that run in a new worktree. They should leave only ignored files.",
}


async def propose(git: Git, repo: str) -> tuple[Worktree, list[str]]:
    """What the file would say, and what to know about that. `git` is at a checkout's root."""
    found = await projects.find(git)
    # `copy` reads from the main working tree, which a bare repository lacks.
    copy = await _dotenv_files(git.at(repo)) if Path(repo, ".git").exists() else ()
    notes = []
    if any(project.language == "git" for project in found):
        notes.append("Heeler retains a worktree that has submodules, until you remove it.")
    return Worktree(copy=copy, setup=tuple(project.command for project in found)), notes


async def _dotenv_files(git: Git) -> tuple[str, ...]:
    root = git.folder.resolve()

    def is_wanted(name: str) -> bool:
        # `copy` refuses a link that leads out, and a folder `.env` is a virtual environment.
        real, base = Path(os.path.realpath(root / name)), Path(name).name
        named = base == ".env" or base.startswith(".env.") or base.endswith(".env")
        return named and name == file_name(name) and real.is_file() and real.is_relative_to(root)

    return tuple(filter(is_wanted, await status.ignored(git)))


def as_file(worktree: Worktree) -> str:
    lines = ["[worktree]"]
    for key, hint in _HINTS.items():
        entries = getattr(worktree, key)
        if len(line := repo_config.line(key, entries)) > _LONGEST_LINE:
            line = repo_config.line(key, entries, indent=2)
        lines += [f"# {hint}", line]
    return "\n".join([*lines, ""])
