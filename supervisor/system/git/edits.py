"""Which paths some commits have touched, without their patches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .command import Git
from .diffs import PLAIN
from .history import LOG

_SHAPE = (*PLAIN, "--name-status", "--no-renames", "-z")


class Edit(NamedTuple):
    kind: str
    """As git has it: A, D, M or T."""
    path: str


async def by_commit(git: Git, tip: str, had: Sequence[str]) -> dict[str, list[Edit]]:
    """For each commit that `had` lacks, the latest first. A merge has those that are its own."""
    listing = (*LOG, *_SHAPE, "--root", "-c", "--format=%x01%H", tip, "--not", *had, "--")
    found: dict[str, list[Edit]] = {}
    words, edits = iter(await git.entries(*listing)), []
    for word in _stripped(words):
        if word.startswith("\x01"):
            found[word[1:]] = edits = []
        else:
            edits.append(Edit(word[0], next(words)))
    return found


async def since_fork(git: Git, ours: str, theirs: str) -> list[Edit]:
    """What `theirs` has changed since the two parted."""
    words = await git.entries("diff", *_SHAPE, f"{ours}...{theirs}", "--")
    return [Edit(*each) for each in zip(words[::2], words[1::2], strict=True)]


def _stripped(words: Iterator[str]) -> Iterator[str]:
    """git puts a newline between a commit and its first path's letter."""
    return filter(None, (word.lstrip("\n") for word in words))
