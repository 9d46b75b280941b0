"""Pushes work to a branch on the remote, and has `gh` open a pull request for it."""

import re
import shutil
from collections.abc import Container
from typing import NamedTuple

from ...recovery.errors import BadInput, HeelerError
from ..model.runs import Run
from ..system import commands, gh
from ..system.git import history, remotes, repository
from ..system.git.command import Git, GitError
from ..text import listed, plural
from . import base, warnings
from .merge import Conflict
from .work import Work

_LONGEST_TITLE = 250


class Options(NamedTuple):
    draft: bool = False
    worker: Run | None = None
    """The lone worker whose result goes into the body."""
    closed: Container[str] = ()
    """The addresses of earlier pull requests that take no more work."""
    adding_to: str | None = None
    """The address of the pull request to push to. With it, no other is opened."""


class Target(NamedTuple):
    remote: str
    """The one whose repository the pull request is opened in."""
    branch: str
    """What the pull request is to be merged into, as the remote names it."""
    tip: str
    push_to: str
    fetched: str | None
    """The remote's branch as last fetched, where `tip` may be the local one that is ahead."""


async def target(git: Git, into: str) -> Target:
    if not shutil.which("gh", path=git.environment.get("PATH")):
        raise HeelerError("no_gh", "gh is not on PATH.", "Install it, or land without --pr.")
    names = await git.words("remote")
    preferred = await remotes.for_pushing(git, into)
    for remote in (name for name in names if into.startswith(f"{name}/")):
        if tip := await repository.resolve(git, f"refs/remotes/{into}"):
            return Target(remote, into.removeprefix(f"{remote}/"), tip, preferred or remote, tip)
    if not (upstream := await remotes.upstream(git, into)):
        if not (known := [name for name in ("origin", *names) if name in names]):
            raise BadInput(
                "no_remote", f"{git.folder} has no remote.", "Add one, or land without --pr."
            )
        fetched = await repository.resolve(git, f"refs/remotes/{known[0]}/{into}")
        upstream = remotes.Upstream(known[0], into, fetched)
    remote, branch, fetched = upstream
    local = await repository.resolve(git, f"refs/heads/{into}")
    current = fetched and (not local or await repository.contains(git, fetched, local))
    tip = fetched if fetched and current else await base.tip(git, into)
    return Target(remote, branch, tip, preferred or remote, fetched)


async def unpushed(git: Git, target: Target, work: Work) -> str | None:
    """A warning if the work builds on commits of the user's that the remote's branch lacks."""
    if not target.fetched:
        return f"{target.remote} had no branch {target.branch} when it was last fetched."
    starts = await history.existing(git, [target.tip, *work.starts])
    due = await history.missing(git, await history.existing(git, work.commits), [target.fetched])
    theirs = {c for each in starts for c in await history.made_since(git, [target.fetched], each)}
    if commits := theirs.intersection(due) - warnings.own_commits(work):
        return (
            f"The pull request also publishes {plural(len(commits), 'unpushed commit')} of yours, "
            f"which {target.remote}/{target.branch} lacks."
        )
    return None


async def pushed(git: Git, remote: str, branch: str) -> str | None:
    """The tip of the remote's branch, which others may have added to."""
    if (url := await remotes.url(git, remote, push=True)) != await remotes.url(git, remote):
        remote = url
    return await remotes.current_tip(git, remote, f"refs/heads/{branch}")


async def push(git: Git, remote: str, branch: str, head: str) -> None:
    try:
        await git.raw("push", "--no-follow-tags", "--", remote, f"{head}:refs/heads/{branch}")
    except GitError as error:
        raise GitError("push_failed", error.message, "Mend that, and land again.") from None


def with_the_branch(conflict: Conflict) -> Conflict:
    """The same, where the other side is not the base."""
    work, files = conflict.work, listed(list(conflict.files), 50) or "a renamed folder"
    cause = f"{work.title} conflicts in {files} with what was pushed to {work.branch}."
    advice = "Give --mend to have an agent settle it."
    reworded = Conflict(conflict.code, cause, advice, work, conflict.tip)
    reworded.files, reworded.details = conflict.files, conflict.details
    return reworded


async def _where(git: Git, target: Target, branch: str) -> dict[str, str]:
    """Left to itself, gh picks a remote by its name, and looks for the branch there."""
    home, fork = (
        await remotes.address(git, target.remote),
        await remotes.address(git, target.push_to, push=True),
    )
    options = {"base": target.branch, "head": branch}
    if (
        home
        and fork
        and (fork.owner.lower(), fork.name.lower()) != (home.owner.lower(), home.name.lower())
    ):
        options["head"] = f"{fork.owner}:{branch}"
    if name := await name_for_gh(git, target.remote):
        options["repo"] = name
    return options


async def name_for_gh(git: Git, remote: str) -> str | None:
    """A remote's repository as `--repo` takes it. None for a remote that is a path."""
    if not (home := await remotes.address(git, remote)):
        return None
    host = await _real_host(git, home.host) if home.over_ssh else home.host
    usual = host == "github.com" and not git.environment.get("GH_HOST")
    return "/".join([*([] if usual else [host]), home.owner, home.name])


async def _real_host(git: Git, host: str) -> str:
    """People with two accounts give the host other names in their ssh configuration."""
    if host != "github.com" and shutil.which("ssh", path=git.environment.get("PATH")):
        command = ["ssh", "-G", "--", host]
        done = await commands.run(command, cwd="/", environment=git.vetted, timeout=10)
        found = re.search(r"^hostname (\S+)", done.out.decode(errors="replace"), re.MULTILINE)
        host = found[1] if found else host
    return "github.com" if host == "ssh.github.com" else host


async def open_one(
    git: Git, work: Work, target: Target, title: str, body: str, *, draft: bool
) -> str:
    """Returns its address, also if it was open already."""
    options = await _where(git, target, work.branch) | {
        "title": title[:_LONGEST_TITLE],
        "body": body,
    }
    words = (word for name, value in options.items() for word in (f"--{name}", value))
    creating = ("pr", "create", *words, *["--draft"] * draft)
    done = await gh.Gh(git.folder, git.vetted).attempt(*creating)
    said = (done.err + done.out).decode(errors="replace").strip()
    addresses = re.findall(r"https?://\S+", said)
    if addresses and (not done.code or "already exists" in said):
        return addresses[-1]
    cause = f"no end within {gh.SECONDS} s" if done.timed_out else said or f"exit {done.code}"
    raise HeelerError(
        "gh",
        f"{work.branch} is pushed, but gh opened no pull request: {cause}",
        "Mend that, and land again.",
    )
