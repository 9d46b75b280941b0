"""Decides which work to merge with which, and whose a conflict is. It does no I/O."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Self

from ..model.clashes import BASE
from ..model.steps import Candidacies, are_rivals
from ..system.git.edits import Edit


class Side(NamedTuple):
    """One party's work, with all that it builds on and that the base lacks."""

    name: str
    commit: str
    edits: Mapping[str, Sequence[Edit]]
    """By commit, the latest first."""
    behind: Sequence[Edit] = ()
    """What the base has changed since this work left it."""
    finished: bool = False
    candidacies: Candidacies = frozenset()


class Pair(NamedTuple):
    ours: Side
    theirs: Side | None
    """None for the base."""


class _Footprint(NamedTuple):
    paths: set[str]
    folders: set[str]
    """Those above its paths."""
    left: set[str]
    """The folders that it may have renamed."""
    entered: set[str]
    """The folders that it has added to."""

    @classmethod
    def of(cls, edits: Iterable[Edit]) -> Self:
        edits = set(edits)
        added = [edit.path for edit in edits if edit.kind == "A"]
        left = {edit.path.rpartition("/")[0] for edit in edits if added and edit.kind == "D"}
        paths = {edit.path for edit in edits}
        return cls(paths, _folders(paths), left, _folders(added))

    def reaches(self, other: Self) -> set[str]:
        """The same file, a file where the other has a folder, or a folder that moves away."""
        return (self.paths & other.paths) | (self.paths & other.folders) | self.left & other.entered


def _folders(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


def _apart(side: Side, other: Side | None) -> dict[str, Sequence[Edit]]:
    """What one has and the other lacks. Work that they both build on cannot clash."""
    shared = other.edits if other else ()
    return {commit: edits for commit, edits in side.edits.items() if commit not in shared}


def _footprint(side: Side, other: Side | None) -> _Footprint:
    return _Footprint.of(edit for edits in _apart(side, other).values() for edit in edits)


def meeting(pair: Pair) -> set[str]:
    """The paths at which the two may conflict."""
    ours = _footprint(pair.ours, pair.theirs)
    theirs = _footprint(pair.theirs, pair.ours) if pair.theirs else _Footprint.of(pair.ours.behind)
    return ours.reaches(theirs) | theirs.reaches(ours)


def to_merge(sides: Sequence[Side]) -> list[Pair]:
    """Every pair whose changed paths meet, those with the base first.

    Finished work that another has taken further is merged only as a part of that, since the other
    may have settled its conflicts.
    """

    def taken_further(side: Side) -> bool:
        others = (each for each in sides if each is not side)
        return side.finished and any(side.commit in each.edits for each in others)

    ends = [side for side in sides if side.edits and not taken_further(side)]
    twos = (
        Pair(a, b) for a, b in combinations(ends, 2) if not are_rivals(a.candidacies, b.candidacies)
    )
    pairs = [*(Pair(side, None) for side in ends), *twos]
    return [pair for pair in pairs if meeting(pair)]


def culprits(
    pair: Pair, files: Sequence[str], makers: Mapping[str, str], with_base: Mapping[str, set[str]]
) -> Iterator[tuple[str, str, str]]:
    """For each file that conflicts, the two whose changes those are, and the file.

    `with_base` has the files in which each side conflicts with the base.
    """
    ours = _writers(pair.ours, pair.theirs, makers)
    theirs = _writers(pair.theirs, pair.ours, makers) if pair.theirs else {}
    for file in files:
        first, second = ours.get(file), theirs.get(file)
        if not pair.theirs:
            yield from ((name, BASE, file) for name in first or [pair.ours.name])
            continue
        # One that started from a later base has the base's change, and did not make it.
        if (not first and file in with_base.get(pair.theirs.name, ())) or (
            not second and file in with_base.get(pair.ours.name, ())
        ):
            continue
        for name in first or [pair.ours.name]:
            others = second or [pair.theirs.name]
            yield from ((name, other, file) for other in others if other != name)


def _writers(side: Side, other: Side | None, makers: Mapping[str, str]) -> dict[str, set[str]]:
    """By path, and by each folder above one."""
    found: dict[str, set[str]] = {}
    for commit, edits in _apart(side, other).items():
        paths = [edit.path for edit in edits]
        for path in (*paths, *_folders(paths)):
            found.setdefault(path, set()).add(makers.get(commit, side.name))
    return found
