"""Reads what has changed, in the same form whatever the user has configured."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from . import repository, status
from .command import Git, in_batches
from .history import LOG

PLAIN = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "-O/dev/null"),
    *("--ignore-submodules=untracked", "--submodule=short"),
)
"""For every command that compares. Each of these undoes a setting that hides or rewrites."""

_SETTINGS = ("core.quotePath=false", "diff.suppressBlankEmpty=false", "log.showRoot=true")
_SHAPE = ("--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--inter-hunk-context=0")
_MOST_CONVERTED = 100
_HEADER = re.compile(r"^(?=diff --git )", re.MULTILINE)
_ESCAPES = dict(zip('\a\b\t\n\v\f\r"\\', 'abtnvfr"\\', strict=True))


class Change(NamedTuple):
    path: str
    added: int | None
    removed: int | None
    was: str | None
    patch: str


async def changes(git: Git, start: str, end: str | None, *, renames: bool = False) -> list[Change]:
    """With no `end`, to the working tree, new files included, without touching the real index."""
    if end:
        return await _changes(git, renames, start, end)
    async with status.spare_index(git) as git:
        await git.attempt("add", "--intent-to-add", "--sparse", "--ignore-errors", "--", ":/")
        return await _changes(git, renames, start)


async def _changes(git: Git, renames: bool, *commits: str) -> list[Change]:
    # Both from one command, since a working tree may change between two.
    both = ("--numstat", "-z", "--patch", "-M" if renames else "--no-renames")
    said = await git.with_settings(*_SETTINGS).raw("diff", *PLAIN, *_SHAPE, *both, *commits, "--")
    counts, _, whole = said.decode(errors="replace").partition("\0\0")
    # A file that became a link, or the reverse, has two patches with one header.
    patches: dict[str, str] = {}
    for patch in _HEADER.split(whole)[1:]:
        header = patch.partition("\n")[0]
        patches[header] = patches.get(header, "") + patch
    found, entries = [], filter(None, counts.split("\0"))
    for entry in entries:
        *numbers, path = entry.split("\t", 2)
        added, removed = (None if each == "-" else int(each) for each in numbers)
        was = None if path else next(entries)
        path = path or next(entries)
        header = f"diff --git {_quoted(f'a/{was or path}')} {_quoted(f'b/{path}')}"
        # A file that was only touched is counted by some versions, and has no patch.
        if header in patches or (added, removed) != (0, 0):
            found.append(Change(path, added, removed, was, patches.pop(header, "")))
    binary = [at for at, change in enumerate(found) if change.added is None and not change.was]
    if binary and await repository.settings(git, r"^diff\..*\.textconv$"):
        for at in binary[:_MOST_CONVERTED]:
            found[at] = await _converted(git, found[at], commits)
    return found


async def _converted(git: Git, change: Change, commits: Sequence[str]) -> Change:
    """A binary file as the user's `textconv` shows it, such as one that git-crypt has encrypted."""
    command = (
        "diff",
        *PLAIN,
        *_SHAPE,
        "--textconv",
        *commits,
        "--",
        f":(top,literal){change.path}",
    )
    done = await git.with_settings(*_SETTINGS).attempt(*command)
    patch = done.out.decode(errors="replace")
    if done.code or "\n@@ " not in patch:
        return change
    body = patch[patch.index("\n@@ ") :]
    return change._replace(added=body.count("\n+"), removed=body.count("\n-"), patch=patch)


def _quoted(name: str) -> str:
    """As git writes it in a patch's header."""

    def escaped(found: re.Match[str]) -> str:
        return "\\" + _ESCAPES.get(found[0], f"{ord(found[0]):03o}")

    quoted = re.sub(r'[\x00-\x1f\x7f"\\]', escaped, name)
    return name if quoted == name else f'"{quoted}"'


async def files_changed(git: Git, commits: Sequence[str]) -> list[str]:
    """As text to store and show, like the names in a diff."""
    shape = ("--no-walk", "--no-merges", "--format=", "--name-only", "--no-renames", "-z")
    git, files = git.with_settings(*_SETTINGS), set[str]()
    for some in in_batches(commits):
        files.update((await git.text(*LOG, *PLAIN, *shape, *some, "--")).split("\0"))
    return sorted(files - {""})
