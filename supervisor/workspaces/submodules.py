"""Sees that the submodules of a kept worktree follow a merge, which leaves them where they were."""

import shlex
from pathlib import Path

from ...recovery.errors import HeelerError
from ...recovery.files import lies_in, write_whole
from .. import text
from ..engine import Engine
from ..model.workspaces import Workspace
from ..system.git import merging, repository
from ..system.git.command import Git
from . import confinement

_OUTPUT_KEPT = 4000
_MERGED_FROM = "heeler-merged-from"
"""In a worktree's git folder: its commit before a merge, until its submodules have followed."""
BEHIND = "submodules_behind"
"""The code of the error for submodules that have not followed a merge."""
BEFORE_ADDING = "The merge moves a submodule, so run `git submodule update` before any `git add`."

Moves = dict[str, tuple[str, str]]
"""By path, the commit before the merge and after it, which is all zeros if there is none."""


async def before_merge(git: Git) -> None:
    """For a worktree that has been used, and so may have submodules checked out."""
    file = await repository.git_folder(git) / _MERGED_FROM
    if not file.exists() and (head := await repository.tip(git)):
        write_whole(file, head.encode())


def must_follow(workspace: Workspace) -> bool:
    """A merge has moved a submodule of this worktree, which is not on a host."""
    own = None if workspace.host else repository.git_folder_at(Path(workspace.path))
    return bool(own and (own / _MERGED_FROM).exists())


async def moved_by_a_merge(git: Git) -> Moves:
    """Only those that are checked out. Of the others, `git add` records nothing."""
    if not (file := await repository.git_folder(git) / _MERGED_FROM).exists():
        return {}
    how = ("--ignore-submodules=none", "--diff-filter=ADMT", "-z", file.read_text())
    if file.with_name("MERGE_HEAD").exists():
        listing = await git.entries("diff-index", "--cached", *how, "--")
    else:  # What is staged is then somebody's own work.
        listing = await git.entries("diff-tree", "-r", *how, "HEAD", "--")
    records = (record.lstrip(":").split() for record in listing[::2])
    return {
        path: (old, new)
        for path, (was, mode, old, new, _) in zip(listing[1::2], records, strict=True)
        if merging.SUBMODULE in (was, mode) and lies_in(git.folder, f"{path}/.git")
    }


async def finish_following(engine: Engine, git: Git, moved: Moves) -> None:
    await check(engine, git, moved, or_as_before=False)
    (await repository.git_folder(git) / _MERGED_FROM).unlink(missing_ok=True)


async def check(engine: Engine, git: Git, moved: Moves, *, or_as_before: bool) -> None:
    for path, (old, new) in moved.items():
        name, folder = text.file_name(path), git.folder
        if not new.strip("0"):
            said = f"A merge has removed the submodule {name}, which is still checked out."
            raise HeelerError(BEHIND, said, f"Move {name} out of {folder}, then retry.")
        # The git folder of one that was checked out in a sandbox is only to be seen in there.
        asking = shlex.join(["git", f"--git-dir={path}/.git", "rev-parse", "HEAD"])
        done = await confinement.run_script(
            engine,
            asking,
            folder,
            git.vetted,
            confinement.of_folder(engine, folder),
            timeout=git.timeout,
            tail=_OUTPUT_KEPT,
        )
        said = done.out.decode(errors="replace").split()
        if not (new in said or (or_as_before and old in said)):
            raise HeelerError(
                BEHIND,
                f"A merge has moved the submodule {name} to {new[:10]}, but another commit is "
                "checked out there.",
                _how_to_follow(engine, folder, name, by_set_up=old in said),
            )


def _how_to_follow(engine: Engine, folder: Path, name: str, *, by_set_up: bool) -> str:
    if not confinement.of_folder(engine, folder):
        return f"Run `git submodule update --recursive` in {folder}, then retry."
    if by_set_up:
        return "Put `git submodule update --init` in `setup` in .heeler.toml, trust it, and retry."
    return f"Move all that is in {name} out of {folder}, then retry."
