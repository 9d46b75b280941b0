"""Follows one line of a file: to the commit that wrote it, and into another commit's version."""

import codecs
import os
import re
from typing import NamedTuple

from . import diffs
from .command import Git

_HUNK = re.compile(rb"^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Line(NamedTuple):
    commit: str | None
    """None for the working tree."""
    path: str
    """From the repository's root."""
    number: int


async def origin(git: Git, line: Line) -> Line:
    """Where it was written, through renames. `git` must be at the root."""
    # A missing `blame.ignoreRevsFile` would be an error, and one that is there makes git guess.
    plain = ("--porcelain", "--root", "--no-ignore-revs-file", "--no-textconv")
    where = (f"-L{line.number},{line.number}", *filter(None, [line.commit]), "--", line.path)
    head, *fields = (await git.raw("blame", *plain, *where)).split(b"\n")
    commit, number = head.decode().split()[:2]
    name = next(each[9:] for each in fields if each.startswith(b"filename "))
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return Line(commit if commit.strip("0") else None, os.fsdecode(name), int(number))


async def same_in(git: Git, line: Line, other: str) -> Line | None:
    """The same line in another commit, if that has it, though in another place or file."""
    assert line.commit
    renames = ("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R")
    listing = await git.entries(*renames, other, line.commit)
    path = dict(zip(listing[2::3], listing[1::3], strict=True)).get(line.path, line.path)
    shape = ("--unified=0", "--inter-hunk-context=0", "--text")
    versions = (f"{other}:{path}", f"{line.commit}:{line.path}")
    if (done := await git.attempt("diff", *diffs.PLAIN, *shape, *versions, "--")).code:
        return None
    shift = 0
    for hunk in _HUNK.finditer(done.out):
        removed, first, added = (int(each or 1) for each in hunk.groups())
        # A hunk that only removes is numbered by the line before it.
        if line.number < first + (not added):
            break
        if line.number < first + added:
            return None
        shift += removed - added
    return Line(other, path, line.number + shift)
