"""Where the work in a workspace ends, and which of the commits before that are not its own."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ..model.runs import Run
from ..model.workspaces import Workspace
from ..system.git import history, repository
from ..system.git.command import Git


async def last_commit(git: Git, run: Run) -> str | None:
    if run.workspace.kind == "scratch":
        return None
    if head := await repository.tip(git.at(run.workspace.path)):
        return head
    if not (branch := (await follow_rename(git, run)).branch):
        return None
    return await repository.resolve(git.at(run.repo), f"refs/heads/{branch}")


async def follow_rename(git: Git, run: Run) -> Workspace:
    """Its workspace, with the name that `git branch -m` has given its branch."""
    git, branch = git.at(run.repo), run.workspace.branch
    own = repository.git_folder_at(Path(run.workspace.path))
    if own and (own / "HEAD").read_bytes() == f"ref: refs/heads/{branch}\n".encode():
        return run.workspace
    if branch and not await repository.resolve(git, f"refs/heads/{branch}"):
        return replace(run.workspace, branch=await repository.renamed(git, branch) or branch)
    return run.workspace


async def only_made_here(
    git: Git, workspace: Workspace, had: Sequence[str], head: str
) -> list[str] | None:
    """Its commits since it `had` these, unless it has gained any in another way."""
    return await history.only_made_in(git, [f"refs/heads/{workspace.branch}", "HEAD"], had, head)


async def taken_in(
    repo: Git, workspace: Workspace, had: Sequence[str], head: str, bases: Sequence[str]
) -> tuple[str, ...]:
    """What a worktree has gained from its bases since it `had` these commits, as by a rebase."""
    if not (workspace.branch and had):
        return ()
    refs, heads = [f"refs/heads/{workspace.branch}"], [head]
    if own := repository.git_folder_at(Path(workspace.path)):
        repo, refs = repo.at(workspace.path), [*refs, "HEAD"]
        # The files of a merge that is not finished are there already.
        heads += ["MERGE_HEAD"] if head == "HEAD" and (own / "MERGE_HEAD").exists() else []
    return await history.taken_in(repo, refs, had, heads, bases)
