"""Where a command was given: the repository around the caller, and the commit to start from."""

from dataclasses import dataclass
from typing import Self

from ...recovery.errors import BadInput
from ..system.git import repository
from ..system.git.command import Git
from ..text import listed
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
            said = (await self.git.attempt("rev-parse", "--show-toplevel")).err.decode(
                errors="replace"
            )
            unusual = "" if "not a git repository" in said else f" git says: {said.splitlines()[0]}"
            raise BadInput(
                "no_repository",
                f"{self.checkout} is not a git repository, and a worktree needs one.{unusual}",
                "Run this inside a repository, or `git init` and commit here.",
            )
        if await repository.resolve(self.git, "refs/heads/heeler"):
            raise BadInput(
                "branch_in_the_way",
                "git cannot keep Heeler's `heeler/…` branches beside your branch `heeler`.",
                "Rename yours: git branch -m heeler NEW-NAME",
            )
        if commit := await repository.resolve(self.git, base or "HEAD"):
            return commit
        if base:
            raise BadInput("unknown_base", f"The base `{base}` names no commit in {self.checkout}.")
        raise BadInput(
            "no_commits",
            f"{self.checkout} has no commits yet, and a worktree needs one.",
            "Make a first commit.",
        )

    async def warnings(self) -> tuple[str, ...]:
        found = await leaks.warnings(self.git, self.repo, self.checkout)
        if paths := await repository.uncommitted(self.git):
            return (f"Uncommitted changes will not reach a worktree: {listed(paths, 5)}.", *found)
        return found
