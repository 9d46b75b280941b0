"""Questions about commits: which a step made, and what they changed."""

from collections import defaultdict
from collections.abc import Sequence

from . import repository
from .command import Git

TRAILER = "Heeler-Step"
OWN_MERGE = "Merge blockers into"
"""How the subject of each of Heeler's own merges begins."""
LOG = ("log", "--no-show-signature", "--encoding=UTF-8")
"""With the same output, whatever the user has configured."""

_AT_ONCE = 2000


async def lacking(git: Git, head: str, commits: Sequence[str]) -> str | None:
    """One of these commits that `head` does not contain."""
    if commits and await git.words("rev-list", "-1", *commits, "--not", head, "--"):
        for commit in commits:
            if not await repository.contains(git, head, commit):
                return commit
    return None


async def made_since(git: Git, had: Sequence[str], head: str) -> list[str]:
    """Oldest first, without Heeler's own merges."""
    not_ours = ("--basic-regexp", f"--grep=^{OWN_MERGE} heeler/", "--invert-grep")
    return await git.words(
        "rev-list", "--reverse", "--topo-order", *not_ours, head, "--not", *had, "--"
    )


async def by_trailer(git: Git, key: str = TRAILER, *among: str) -> dict[str, list[str]]:
    """The commits that have a trailer, oldest first, by its value. By default, on any branch."""
    shape = f"--format=%H%x1f%(trailers:key={key},valueonly,unfold,separator=%x1f)"
    search = ("--regexp-ignore-case", "--fixed-strings", f"--grep={key}:")
    among = among or ("--branches", "--remotes", *filter(None, [await repository.resolve(git)]))
    found: dict[str, list[str]] = defaultdict(list)
    for entry in (await git.text(*LOG, "-z", "--reverse", shape, *search, *among, "--")).split(
        "\0"
    ):
        commit, *addresses = entry.split("\x1f")
        for address in filter(None, map(str.strip, addresses)):
            found[address].append(commit)
    return dict(found)


async def files_changed(git: Git, commits: Sequence[str]) -> list[str]:
    """As text to store and show, like the names in a diff."""
    shape = ("--no-walk", "--no-merges", "--format=", "--name-only", "--no-renames", "-z")
    files: set[str] = set()
    for at in range(0, len(commits), _AT_ONCE):
        some = commits[at : at + _AT_ONCE]
        files.update((await git.text(*LOG, *shape, *some, "--")).split("\0"))
    return sorted(files - {""})


async def existing(git: Git, commits: Sequence[str]) -> list[str]:
    """git prunes what was squashed, some time after its branch has gone."""
    if not commits:
        return []
    return await git.words("rev-list", "--no-walk=unsorted", "--ignore-missing", *commits, "--")


async def missing(git: Git, commits: Sequence[str], had: Sequence[str]) -> list[str]:
    """Those of `commits` and their ancestors that none of `had` contains, oldest first."""
    if not commits:
        return []
    return await git.words("rev-list", "--reverse", "--topo-order", *commits, "--not", *had, "--")
