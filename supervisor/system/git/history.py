"""Questions about commits: which a step made, and which it only took in."""

import asyncio
import re
from collections import defaultdict, deque
from collections.abc import Sequence

from . import repository
from .command import Git

TRAILER = "Heeler-Step"
OWN_MERGE = "Merge blockers into"
"""How the subject of each of Heeler's own merges begins."""
BROUGHT = "heeler: brought from a host:"
"""How the reflog's entry for such a move begins. The commits that were made there follow."""
LOG = ("log", "--no-show-signature", "--encoding=UTF-8")
"""With the same output, whatever the user has configured."""

_MAKES_A_COMMIT = re.compile(
    r"(commit|cherry-pick|revert|am)\b[^:]*: (?!fast-forward$)"
    r"|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\): |[^:]*: Merge made by"
)
_NOT_OURS = ("--basic-regexp", f"--grep=^{OWN_MERGE} heeler/", "--invert-grep")

_contained: deque[tuple[str, set[str]]] = deque(maxlen=64)


async def lacking(git: Git, head: str, commits: Sequence[str]) -> str | None:
    """One of these commits that `head` does not contain."""
    if commits and await git.words("rev-list", "-1", *commits, "--not", head, "--"):
        for commit in commits:
            if not await repository.contains(git, head, commit):
                return commit
    _contained.appendleft((head, {*commits}))
    return None


def known_to_contain(commit: str, other: str) -> bool:
    """As was lately found. A step's end asks that just before its dependents need it."""
    return any(commit == head and other in commits for head, commits in _contained)


async def made_since(git: Git, had: Sequence[str], head: str) -> list[str]:
    """Oldest first, without Heeler's own merges."""
    return await git.words(
        "rev-list", "--reverse", "--topo-order", *_NOT_OURS, head, "--not", *had, "--"
    )


async def only_made_in(
    git: Git, refs: Sequence[str], had: Sequence[str], head: str
) -> list[str] | None:
    """`made_since`, if `head` has gained only commits that the reflogs of `refs` show being made.

    That is the usual case. Nothing is then `taken_in`, and the same walk tells what it contains.
    """
    walk = ("rev-list", "--reverse", "--topo-order", "--parents", *_NOT_OURS)
    done, own = await asyncio.gather(
        git.attempt(*walk, head, "--not", *had, "--"), made_in(git, refs)
    )
    parents = {commit: rest for commit, *rest in map(str.split, done.out.decode().splitlines())}
    roots = {head}.union(*parents.values()) - parents.keys()
    if done.code or not (parents.keys() <= own and roots.issubset(had)):
        return None
    behind = {each for each in had for root in roots if known_to_contain(root, each)}
    _contained.appendleft((head, roots | behind))
    return list(parents)


async def made_in(git: Git, refs: Sequence[str]) -> set[str]:
    """The commits that these reflogs show being made, and not merely reached."""
    return _made(await _reflogs(git, refs))


async def _reflogs(git: Git, refs: Sequence[str]) -> list[tuple[str, str]]:
    """Each entry's commit, and the action that led to it."""
    walk = (*LOG, "--walk-reflogs", "--ignore-missing", "--format=%H %gs", *refs, "--")
    lines = (await git.attempt(*walk)).out.decode(errors="replace").split("\n")
    return [(commit, action) for commit, _, action in (line.partition(" ") for line in lines)]


def _made(entries: Sequence[tuple[str, str]]) -> set[str]:
    return {
        commit
        for commit, action in entries
        # A branch's own reflog has only the end of a rebase, which may have picked nothing.
        if _MAKES_A_COMMIT.match(action) or re.search(rf"\(finish\): \S+ onto (?!{commit})", action)
    }


def _made_on_a_host(entries: Sequence[tuple[str, str]]) -> set[str]:
    moves = (action for _, action in entries if action.startswith(BROUGHT))
    return {commit for action in moves for commit in action.removeprefix(BROUGHT).split()}


async def taken_in(
    git: Git, refs: Sequence[str], had: Sequence[str], heads: Sequence[str], bases: Sequence[str]
) -> tuple[str, ...]:
    """The latest commits of these bases that `heads` have gained, as by a rebase, merge or pull.

    Once some of its work has landed, a base has that too. The reflogs of `refs` tell it apart.
    If the base has gone on from there, what is taken in contains that landed work.
    """
    walk = ("rev-list", "--ignore-missing", "--reverse", "--topo-order")
    listing, entries = await asyncio.gather(
        git.text(*walk, "--parents", *heads, "--not", *had, "--"), _reflogs(git, refs)
    )
    own = _made(entries) | _made_on_a_host(entries)
    parents = {commit: rest for commit, *rest in map(str.split, listing.splitlines())}
    if parents.keys() <= own:
        return ()
    tips = await _tips(git, bases)
    own.update(await git.words(*walk, *heads, "--not", *had, *tips, "--"))
    gained = [commit for commit in parents if commit not in own]
    earlier = {parent for commit in gained for parent in parents[commit]}
    return tuple(commit for commit in gained if commit not in earlier)


async def _tips(git: Git, bases: Sequence[str]) -> list[str]:
    """Of these branches and their upstreams. Work that began on no branch has all the user's."""
    found = []
    for base in bases:
        ref = await repository.full_name(git, base)
        name = base if ref.startswith(("refs/heads/", "refs/remotes/")) else None
        if name := name or await repository.renamed(git, base):
            found += [await repository.resolve(git, each) for each in (name, f"{name}@{{u}}")]
    return [*filter(None, found)] or ["--exclude=heeler/*", "--branches"]


async def by_trailer(git: Git, key: str = TRAILER, *among: str) -> dict[str, list[str]]:
    """The commits that have a trailer, oldest first, by its value. By default, on any branch."""
    shape = f"--format=%H%x1f%(trailers:key={key},valueonly,unfold,separator=%x1f)"
    search = ("--regexp-ignore-case", "--fixed-strings", f"--grep={key}:")
    among = among or ("--branches", "--remotes", *filter(None, [await repository.resolve(git)]))
    found: dict[str, list[str]] = defaultdict(list)
    for entry in (
        await git.with_settings("trailer.separators=:").text(
            *LOG, "-z", "--reverse", shape, *search, *among, "--"
        )
    ).split("\0"):
        commit, *addresses = entry.split("\x1f")
        for address in filter(None, map(str.strip, addresses)):
            found[address].append(commit)
    return dict(found)


async def existing(git: Git, commits: Sequence[str]) -> list[str]:
    """git prunes what was squashed, some time after its branch has gone."""
    if not commits:
        return []
    return await git.words("rev-list", "--no-walk=unsorted", "--ignore-missing", *commits, "--")


async def still_in(git: Git, head: str, commits: Sequence[str]) -> list[str]:
    """Those of `commits` that `head` contains, in the same order."""
    commits = await existing(git, commits)
    gone = {*await missing(git, commits, [head])}
    return [commit for commit in commits if commit not in gone]


async def missing(git: Git, commits: Sequence[str], had: Sequence[str]) -> list[str]:
    """Those of `commits` and their ancestors that none of `had` contains, oldest first."""
    if not commits:
        return []
    return await git.words("rev-list", "--reverse", "--topo-order", *commits, "--not", *had, "--")


async def parents(git: Git, commits: Sequence[str], had: Sequence[str]) -> dict[str, list[str]]:
    """The commits that are `missing`, each with its parents."""
    walk = ("rev-list", "--reverse", "--topo-order", "--parents", *commits, "--not", *had, "--")
    return {commit: rest for commit, *rest in map(str.split, (await git.text(*walk)).splitlines())}
