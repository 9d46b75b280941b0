"""Where a command was given: the repository around the caller, and the commit to start from."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...recovery.errors import BadInput
from ..system.git import hooks, remotes, repository, status, worktrees
from ..system.git.command import Git
from ..text import file_name, listed, plural, unique
from . import leaks


@dataclass(frozen=True)
class Origin:
    git: Git
    in_repository: bool
    repo: str
    """Outside a repository, the caller's folder stands in for it, and for the checkout."""
    checkout: str
    branch: str | None

    @classmethod
    async def of(cls, git: Git) -> Self:
        if found := await repository.locate(git):
            return cls(git, True, found.repo, found.checkout, await repository.current_branch(git))
        return cls(git, False, str(git.folder), str(git.folder), None)

    async def base_commit(self, base: str | None) -> str:
        """The commit at which a worktree can start."""
        if not self.in_repository:
            english = self.git.with_variables(LC_ALL="C")
            said = (await english.attempt("rev-parse", "--show-toplevel")).err.decode(
                errors="replace"
            )
            unusual = "" if "not a git repository" in said else f" git says: {said.splitlines()[0]}"
            raise BadInput(
                "no_repository",
                f"{self.checkout} is not a git repository, and a worktree needs one.{unusual}",
                "Run this inside a repository, or `git init` and commit here.",
            )
        await worktrees.check_room_for(self.git, "heeler/…")
        if commit := await repository.resolve(self.git, base or "HEAD"):
            return commit
        if base:
            raise BadInput("unknown_base", f"The base `{base}` names no commit in {self.checkout}.")
        raise BadInput(
            "no_commits",
            f"{self.checkout} has no commits yet, and a worktree needs one.",
            "Make a first commit.",
        )

    @property
    def subfolder(self) -> str | None:
        folder = self.git.folder.resolve()
        below = Path(self.checkout) in folder.parents
        return file_name(str(folder.relative_to(self.checkout))) if below else None

    async def group_for_runs(self) -> str:
        """The folder of their branches, which git cannot have beside a branch of that name."""
        taken = {name.lower() for name in await repository.branches(self.git, "heeler/runs*")}
        return unique("runs", lambda group: f"heeler/{group}" in taken)

    async def warnings(self, base: str | None = None) -> tuple[str, ...]:
        """What a worktree that starts here will not have, or will not do as the user expects."""
        unsaved, lasting = await asyncio.gather(
            _uncommitted(self.git.at(self.checkout)), self.lasting_warnings(base)
        )
        note = self.subfolder and f"A worktree's work begins at its root, not in {self.subfolder}."
        return tuple(filter(None, [unsaved, *lasting, note]))

    async def lasting_warnings(self, base: str | None = None) -> tuple[str, ...]:
        """Those about how the repository and the caller's environment are set up."""
        root = self.git.at(self.checkout)
        named = base and (await repository.full_name(root, base)).removeprefix("refs/heads/")
        behind, hooked, leaking = await asyncio.gather(
            _behind(root, named if base else self.branch),
            _hooks(root),
            leaks.warnings(self.git, self.repo, self.checkout),
        )
        return (*filter(None, [behind, hooked]), *leaking)


async def _uncommitted(git: Git) -> str | None:
    if paths := await status.uncommitted(git):
        return f"Uncommitted changes will not reach a worktree: {listed(paths, 5)}."
    return None


async def _behind(git: Git, base: str | None) -> str | None:
    if not (base and (upstream := await remotes.upstream(git, base)) and upstream.tip):
        return None
    if count := int(await git.text("rev-list", "--count", f"refs/heads/{base}..{upstream.tip}")):
        return (
            f"{base} is {plural(count, 'commit')} behind {upstream} as last fetched, "
            "and the work starts without that. Pull first if you want it."
        )
    return None


async def _hooks(git: Git) -> str | None:
    """Heeler copies a folder of hooks that git ignores, but can bring no other."""
    folder = (await hooks.Settings.read(git)).relative_folder
    if not (folder and (git.folder / folder).is_dir()):
        return None
    lacking = f"A worktree will lack your hooks in {folder}, so its commits will skip them."
    inside = (git.folder / folder).resolve().is_relative_to(git.folder)
    if not inside or ".git" in folder.parts:
        return f"{lacking} Make core.hooksPath an absolute path."
    if await git.text(
        "--literal-pathspecs", "ls-files", "-o", "--exclude-standard", "--", str(folder)
    ):
        return f"{lacking} Commit them, or have git ignore that folder."
    return None
