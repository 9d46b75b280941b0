"""Reads what has changed, in the same form whatever the user has configured."""

import asyncio
import codecs
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import dropwhile, pairwise
from pathlib import Path
from typing import IO, NamedTuple

from . import repository, status
from .command import Git, in_batches
from .history import LOG

PLAIN = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "-O/dev/null"),
    *("--ignore-submodules=untracked", "--submodule=short"),
)
"""For every command that compares. Each of these undoes a setting that hides or rewrites."""

PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")
HEADER = re.compile(rb"^(?=diff --git )", re.MULTILINE)

_SETTINGS = ("core.quotePath=false", "diff.suppressBlankEmpty=false", "log.showRoot=true")
_SHAPE = (*PREFIXES, "--unified=3", "--inter-hunk-context=0")
_MOST_CONVERTED = 100
_PIECE = 2**18
_ESCAPES = dict(zip('\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True))


class Patch(NamedTuple):
    """One file's, as places in git's output. It may be very large."""

    output: IO[bytes]
    places: list[range]

    def pieces(self) -> Iterator[str]:
        return codecs.iterdecode(self._data(), "utf-8", errors="replace")

    def head(self, characters: int) -> str:
        text, pieces = "", self.pieces()
        while len(text) < characters and (piece := next(pieces, "")):
            text += piece
        return text[:characters]

    def _data(self) -> Iterator[bytes]:
        for place in self.places:
            for start in place[::_PIECE]:
                self.output.seek(start)
                yield self.output.read(min(_PIECE, place.stop - start))


class Change(NamedTuple):
    path: str
    added: int | None
    removed: int | None
    was: str | None
    patch: Patch


def unquoted(git: Git) -> Git:
    """It writes patches in one way, and names as they are."""
    return git.with_settings(*_SETTINGS)


def line_starts(output: IO[bytes]) -> Iterator[bytes]:
    """Its lines, a very long one cut short. Just after each, `output` is at the end of that."""
    while line := output.readline(_PIECE):
        yield line
        while line and not line.endswith(b"\n"):
            line = output.readline(_PIECE)


@asynccontextmanager
async def changes(
    git: Git, start: str, end: str | None, *, renames: bool = False
) -> AsyncIterator[list[Change]]:
    """With no `end`, to the working tree, new files included, without touching the real index.

    The patches can be read until the block ends.
    """
    async with AsyncExitStack() as outputs:
        if end:
            found = await _changes(git, outputs, renames, start, end)
        else:
            async with status.spare_index(git) as git:
                await _add_new_files(git)
                found = await _changes(git, outputs, renames, start)
        yield found


async def _add_new_files(spare: Git) -> None:
    """git stores an empty blob for them, for which the repository's disk may have no room."""
    scratch = Path(spare.environment["GIT_INDEX_FILE"]).with_name("objects")
    adding = ("add", "--intent-to-add", "--sparse", "--ignore-errors", "--", ":/")
    await (await repository.with_objects_in(spare, scratch)).attempt(*adding)


async def _changes(git: Git, outputs: AsyncExitStack, renames: bool, *commits: str) -> list[Change]:
    # Both from one command, since a working tree may change between two.
    both = ("--numstat", "-z", "--patch", "-M" if renames else "--no-renames")
    command = ("diff", *PLAIN, *_SHAPE, *both, *commits, "--")
    output = await outputs.enter_async_context(unquoted(git).output(*command))
    found = await asyncio.to_thread(_indexed, output)
    binary = [at for at, change in enumerate(found) if change.added is None and not change.was]
    if binary and await repository.settings(git, r"^diff\..*\.textconv$"):
        for at in binary[:_MOST_CONVERTED]:
            found[at] = await _converted(git, found[at], commits)
    return found


def _indexed(output: IO[bytes]) -> list[Change]:
    data = b""
    while b"\0\0" not in data and (piece := output.read(_PIECE)):
        data += piece
    counts, separator, _ = data.partition(b"\0\0")
    output.seek(len(counts + separator))
    starts = [
        (line.decode(errors="replace").removesuffix("\n"), output.tell() - len(line))
        for line in line_starts(output)
        if line.startswith(b"diff --git ")
    ]
    # A file that became a link, or the reverse, has two patches with one header.
    places: dict[str, list[range]] = {}
    for (header, start), (_, end) in pairwise([*starts, ("", output.tell())]):
        places.setdefault(header, []).append(range(start, end))
    found, entries = [], filter(None, counts.decode(errors="replace").split("\0"))
    for entry in entries:
        *numbers, path = entry.split("\t", 2)
        added, removed = (None if each == "-" else int(each) for each in numbers)
        was = None if path else next(entries)
        path = path or next(entries)
        header = f"diff --git {_quoted(f'a/{was or path}')} {_quoted(f'b/{path}')}"
        # A file that was only touched is counted by some versions, and has no patch.
        if header in places or (added, removed) != (0, 0):
            found.append(Change(path, added, removed, was, Patch(output, places.pop(header, []))))
    return found


async def _converted(git: Git, change: Change, commits: Sequence[str]) -> Change:
    """A binary file as the user's `textconv` shows it, such as one that git-crypt has encrypted."""
    output, path = change.patch.output, f":(top,literal){change.path}"
    start, command = output.seek(0, os.SEEK_END), ("diff", *PLAIN, *_SHAPE, "--textconv", *commits)
    done = await unquoted(git).attempt(*command, "--", path, into=output)
    patch = Patch(output, [range(start, output.tell())])
    output.seek(start)
    body = dropwhile(lambda line: not line.startswith(b"@@ "), line_starts(output))
    signs = await asyncio.to_thread(Counter, (line[:1] for line in body))
    if done.code or not signs:
        return change
    return change._replace(added=signs[b"+"], removed=signs[b"-"], patch=patch)


def _quoted(name: str) -> str:
    """As git writes it in a patch's header."""

    def escaped(found: re.Match[str]) -> str:
        return "\\" + _ESCAPES.get(found[0], f"{ord(found[0]):03o}")

    quoted = re.sub(r'[\x00-\x1f\x7f"\\]', escaped, name)
    return name if quoted == name else f'"{quoted}"'


async def files_changed(git: Git, commits: Sequence[str]) -> list[str]:
    """As text to store and show, like the names in a diff."""
    shape = ("--no-walk", "--no-merges", "--format=", "--name-only", "--no-renames", "-z")
    git, files = unquoted(git), set[str]()
    for some in in_batches(commits):
        files.update((await git.text(*LOG, *PLAIN, *shape, *some, "--")).split("\0"))
    return sorted(files - {""})
