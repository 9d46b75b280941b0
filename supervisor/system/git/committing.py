"""Commits all that is uncommitted in a worktree, as the user would: with their hooks and key."""

from ....recovery.errors import Refused
from ....recovery.files import lies_in
from ...text import listed
from . import status
from .command import Git, GitError, in_batches


async def commit_everything(git: Git, message: str) -> None:
    """If git or a hook refuses, what was staged is as before."""
    if operation := await status.unfinished_operation(git):
        raise Refused("dirty_worktree", f"A {operation} is unfinished in {git.folder}.")
    if not (names := await status.uncommitted(git)):
        return
    untracked = await git.entries("ls-files", "-z", "--others", "--exclude-standard")
    if nested := [name for name in untracked if name.endswith("/")]:
        raise Refused(
            "dirty_worktree",
            f"git would commit no file of a repository inside the worktree: {listed(nested)}.",
            f"Move its .git out of {git.folder} to land its files, or add it as a submodule.",
        )
    staged = await git.text("write-tree")
    try:
        await git.raw("add", "--update")
        for some in in_batches([name for name in names if lies_in(git.folder, name)]):
            # A file that was taken out of the index may be an ignored one.
            if (done := await git.attempt("--literal-pathspecs", "add", "--", *some)).code > 1:
                raise git.failure(["add"], done)
        if not await git.succeeds("diff-index", "--quiet", "--cached", "HEAD", "--"):
            await git.raw("commit", "--quiet", "--cleanup=whitespace", f"--message={message}")
    except GitError as error:
        await git.attempt("read-tree", "--reset", staged)
        error.next = f"Nothing has landed. The changes are still in {git.folder}."
        raise
