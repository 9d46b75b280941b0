"""Pushes work to a branch on the remote, and has `gh` open a pull request for it."""

import re
import shutil
from typing import NamedTuple

from ...recovery.errors import BadInput, HeelerError
from ..system import commands
from ..system.git import repository
from ..system.git.command import Git, GitError
from . import base
from .work import Work

_GH_SECONDS = 120
_LONGEST_BODY = 20_000


class Target(NamedTuple):
    remote: str
    branch: str
    """What the pull request is to be merged into, as the remote names it."""
    tip: str


async def target(git: Git, into: str) -> Target:
    if not shutil.which("gh", path=git.environment.get("PATH")):
        raise HeelerError("no_gh", "gh is not on PATH.", "Install it, or land without --pr.")
    remotes = await git.words("remote")
    prefix, _, rest = into.partition("/")
    if prefix in remotes and (tip := await repository.resolve(git, f"refs/remotes/{into}")):
        return Target(prefix, rest, tip)
    tracked = await git.text("config", "--default=", f"branch.{into}.remote")
    if not (known := [name for name in (tracked, "origin", *remotes) if name in remotes]):
        raise BadInput(
            "no_remote", f"{git.folder} has no remote.", "Add one, or land without --pr."
        )
    fetched = await repository.resolve(git, f"refs/remotes/{known[0]}/{into}")
    local = await repository.resolve(git, f"refs/heads/{into}")
    if fetched and (not local or await repository.contains(git, fetched, local)):
        return Target(known[0], into, fetched)
    return Target(known[0], into, await base.tip(git, into))


async def pushed(git: Git, remote: str, branch: str) -> str | None:
    """The tip of the remote's branch, which others may have added to."""
    ref = f"refs/heads/{branch}"
    if not (listed := await git.words("ls-remote", "--", remote, ref)):
        return None
    if not await repository.resolve(git, listed[0]):
        await git.raw("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", remote, ref)
    return listed[0]


async def push(git: Git, remote: str, branch: str, head: str) -> None:
    try:
        await git.raw("push", "--no-follow-tags", "--", remote, f"{head}:refs/heads/{branch}")
    except GitError as error:
        raise GitError("push_failed", error.message, "Mend that, and land again.") from None


async def open_one(git: Git, work: Work, into: str, body: str) -> str:
    """Returns its address, also if it was open already."""
    options = {"base": into, "head": work.branch, "title": work.title, "body": body[:_LONGEST_BODY]}
    words = (word for name, value in options.items() for word in (f"--{name}", value))
    done = await commands.run(
        ["gh", "pr", "create", *(word.replace("\0", "") for word in words)],
        cwd=git.folder,
        environment={**git.environment, "GH_PROMPT_DISABLED": "1"},
        timeout=_GH_SECONDS,
    )
    said = (done.err + done.out).decode(errors="replace").strip()
    addresses = re.findall(r"https?://\S+", said)
    if addresses and (not done.code or "already exists" in said):
        return addresses[-1]
    cause = f"no end within {_GH_SECONDS} s" if done.timed_out else said or f"exit {done.code}"
    raise HeelerError(
        "gh",
        f"{work.branch} is pushed, but gh opened no pull request: {cause}",
        "Mend that, and land again.",
    )
