"""Reads changes from git, a file at a time and within bounds."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..system.git import repository
from .changes import Range
from .records import FileDiff

_MOST_A_FILE, _MOST_IN_ALL = 2_000_000, 10_000_000
"""Characters."""

_HEADER = re.compile(r"^(?=diff --git )", re.MULTILINE)


async def read(ranges: Sequence[Range]) -> list[FileDiff]:
    files, room = [], _MOST_IN_ALL
    for each in ranges:
        changes, whole = await repository.diff(each.git, each.start, each.end, renames=True)
        for change, patch in zip(changes, _by_file(whole), strict=False):
            if cut := len(patch) > (most := min(room, _MOST_A_FILE)):
                patch = patch[: patch.rfind("\n", 0, most) + 1]
            room -= len(patch)
            authors = each.authors if each.by_path is None else each.by_path.get(change.path, ())
            files.append(
                FileDiff(
                    **change._asdict(),
                    patch=patch,
                    cut=cut,
                    project=each.project,
                    authors=tuple(authors),
                )
            )
    return files


def _by_file(whole: str) -> Iterator[str]:
    """A file that became a link, or the reverse, has two patches with one header."""
    parts = _HEADER.split(whole)[1:]
    for _, same in groupby(parts, key=lambda part: part[: part.index("\n")]):
        yield "".join(same)
