"""Finds out whether work has arrived in a branch, though a squash may hide that from git.

Somebody else's squash is told by content: at some point in the branch's history, merging the work
would have changed nothing. Trying each point for each piece of work would take time by the square,
so one pass over the history first finds where a line of each came in.
"""

import asyncio
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from ..system.git import diffs, history, repository, trees
from ..system.git.command import Git, in_batches
from ..system.git.history import existing, missing

SQUASHED = "Heeler-Squashed"
"""The trailer that names a commit which a squash stands for."""

_FILES_FOLLOWED = 200
_COMMITS_TRIED = 100
_PATCH_READ = 2**18
_PATCH = (*diffs.PLAIN, *diffs.PREFIXES, "--patch", "--unified=0", "--no-renames")


class _Clue(NamedTuple):
    """A line that some work adds or removes, as a patch has it."""

    file: str
    line: bytes


async def contained(git: Git, tips: Iterable[str], commits: Collection[str]) -> set[str]:
    """Those of the commits that one of the tips has, squashes included."""
    had, found = [*tips], set[str]()
    present = await existing(git, [*commits])
    for tip in [*had]:
        # git may have pruned a commit by now, and then only its name is left.
        found.update(named := await _named(git, tip))
        had += await existing(git, named)
        # The latest work first, since it vouches for all that it contains.
        lacking = [each for each in await missing(git, present, had) if each in commits]
        had += await _by_content(git, tip, lacking[::-1], had)
    return (found | {*present} - {*await missing(git, present, had)}) & {*commits}


async def squashed_into(git: Git, tip: str, candidates: Sequence[str]) -> list[str]:
    """Commits whose work `tip` has, though it does not contain them.

    Heeler's own squashes name theirs. Anybody else's are looked for among the candidates.
    """
    named = await existing(git, await _named(git, tip))
    return [*named, *await _by_content(git, tip, await existing(git, candidates), [tip, *named])]


async def _named(git: Git, tip: str) -> list[str]:
    named = await history.by_trailer(git, SQUASHED, tip)
    return [name for name in named if re.fullmatch("[0-9a-f]{40,64}", name)]


async def _by_content(git: Git, tip: str, candidates: list[str], had: list[str]) -> list[str]:
    """Without those that `had`, or one found before them, contains."""
    lacking = {*await missing(git, candidates, had)}
    if not (candidates := [each for each in candidates if each in lacking]):
        return []
    parents = await history.parents(git, candidates, [tip])
    forks = await _forks(git, tip, candidates, parents)
    clues = await _clues(git, forks)
    sightings = await _sightings(git, tip, {*forks.values()}, {*filter(None, clues.values())})
    found = []
    for commit, clue in clues.items():
        if commit not in lacking or (clue and clue not in sightings):
            continue
        if await _has_content(git, tip, forks[commit], commit, sightings[clue] if clue else None):
            found.append(commit)
            covered = [commit]
            while covered:
                if (each := covered.pop()) in lacking:
                    lacking.remove(each)
                    covered += parents[each]
    return found


async def _forks(
    git: Git, tip: str, commits: list[str], parents: dict[str, list[str]]
) -> dict[str, str]:
    """Where each left the history of `tip`. git is asked only about those that merged it again."""
    single: dict[str, str | None] = {}
    for commit, before in parents.items():
        points = {single.get(parent, parent) for parent in before}
        single[commit] = points.pop() if len(points) == 1 else None
    found = {c: single[c] or await repository.fork_point(git, tip, [c]) for c in commits}
    return {commit: fork for commit, fork in found.items() if fork}


async def _clues(git: Git, forks: dict[str, str]) -> dict[str, _Clue | None]:
    pairs = diffs.unquoted(git).fed(f"{commit} {fork}" for commit, fork in forks.items())
    async with pairs.output("diff-tree", "--stdin", "-r", *_PATCH) as output:
        found = await asyncio.to_thread(lambda: {c: _clue(patch) for c, patch in _patches(output)})
    return {commit: found.get(commit) for commit in forks}


def _patches(output: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """Each commit with the beginning of its patch."""
    commit, patch = "", bytearray()
    for line in diffs.line_starts(output):
        if re.fullmatch(rb"[0-9a-f]{40,64}\n", line):
            yield commit, bytes(patch)
            commit, patch = line.decode().strip(), bytearray()
        elif len(patch) <= _PATCH_READ:
            patch += line if line.endswith(b"\n") else b"\n"
    yield commit, bytes(patch)


def _clue(beginning: bytes) -> _Clue | None:
    """The longest, as the likeliest to be its alone. Work on binary files has none."""
    patches, whole = diffs.HEADER.split(beginning), len(beginning) <= _PATCH_READ
    clues = []
    for patch in patches if whole else patches[:-1]:
        if named := re.match(rb'diff --git a/([^"\n]+) b/\1\n', patch):
            lines = Counter(re.findall(rb"(?m)^[+-].{1,500}\n", patch.partition(b"\n@@ ")[2]))
            # A line that only moves need not show in another's patch.
            moved = {(b"-" if line[:1] == b"+" else b"+") + line[1:] for line in lines}
            clues += (_Clue(os.fsdecode(named[1]), line) for line in lines if line not in moved)
    return max(clues, key=lambda clue: (clue.line[:1] == b"+", len(clue.line)), default=None)


async def _sightings(
    git: Git, tip: str, forks: set[str], clues: set[_Clue]
) -> dict[_Clue, list[str]]:
    """For each clue whose file has changed at all, the commits that have its line, latest first."""
    found: dict[_Clue, list[str]] = {}
    if not clues:
        return found
    oldest = (await git.attempt("merge-base", "--octopus", *forks)).out.decode().split()
    walk = (*history.LOG, "--full-history", "--diff-merges=first-parent", "--format=commit %H")
    for files in in_batches(sorted({clue.file for clue in clues})):
        paths = [f":(top,literal){file}" for file in files]
        plain = diffs.unquoted(git).with_settings("log.follow=false")
        async with plain.output(*walk, *_PATCH, tip, "--not", *oldest, "--", *paths) as output:
            found |= await asyncio.to_thread(_seen_in, output, clues)
    return found


def _seen_in(log: IO[bytes], clues: set[_Clue]) -> dict[_Clue, list[str]]:
    found, changed, commit, file = defaultdict(list), set[str](), "", ""
    for line in diffs.line_starts(log):
        if line.startswith(b"commit "):
            commit = line.split()[1].decode()
        elif named := re.match(rb"diff --git a/(.+) b/\1\n", line):
            changed.add(file := os.fsdecode(named[1]))
        elif (clue := _Clue(file, line)) in clues:
            found[clue].append(commit)
    return {clue: found[clue] for clue in clues if clue.file in changed}


async def _has_content(git: Git, tip: str, fork: str, commit: str, seen: list[str] | None) -> bool:
    """`seen` are the sightings of its clue, if it has one."""
    # A file that has changed, but never by that line, may have got it under a new name.
    if seen is not None and await _is_in(git, commit, seen[:1] or [tip]):
        return True
    return seen != [] and await _is_in(git, commit, await _points(git, tip, fork, commit))


async def _points(git: Git, tip: str, fork: str, commit: str) -> list[str]:
    """The tip, and the first commits since the fork that changed any of the same files."""
    files = await git.entries("diff-tree", *diffs.PLAIN, "-r", "--name-only", "-z", fork, commit)
    # Work that adds up to nothing is in every branch, and its commits are in none.
    if not files:
        return []
    paths = (f":(top,literal){file}" for file in files[:_FILES_FOLLOWED])
    touching = await git.words("rev-list", "--reverse", tip, "--not", commit, "--", *paths)
    return [*dict.fromkeys([tip, *touching[:_COMMITS_TRIED]])] if touching else []


async def _is_in(git: Git, commit: str, points: list[str]) -> bool:
    for point in points:
        merged = await trees.merge(git, point, commit)
        unchanged = merged.conflicts is None and merged.tree == await trees.of(git, point)
        # Work that only takes the branch back to an earlier state has not arrived by that.
        if unchanged and not await repository.contains(git, commit, point):
            return True
    return False
