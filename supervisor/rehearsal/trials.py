"""Merges the pairs among git's objects, and asks git nothing twice."""

import asyncio
import logging
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from ..landing import squashes
from ..model.clashes import BASE, Clash
from ..system.git import edits, trees
from ..system.git.command import Git, GitError
from ..text import file_name
from . import pairs
from .pairs import Pair, Side
from .parties import Party

_MOST_FILES = 200
# Where a file meets a folder, git moves the file to a name that ends in its commit.
_MOVED_ASIDE = re.compile(r"~[0-9a-f]{40,64}(_\d+)?$")

_T = TypeVar("_T")

log = logging.getLogger(__name__)


class Trials:
    """For the work that is bound for one base. It remembers what the last round asked."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._known: dict[Hashable, Any] = {}
        self._asked: dict[Hashable, Any] = {}
        self._squashed: set[str] = set()
        """Commits whose work the base has, though it does not contain them."""

    async def clashes(
        self, work: Mapping[Party, tuple[str, str]], tip: str | None, makers: Mapping[str, str]
    ) -> dict[str, tuple[Clash, ...]]:
        """`work` has each party's whole work as a commit, and the last real commit in that."""
        self._known, self._asked = self._asked, {}
        heads = {party.name: head for party, (_, head) in work.items()}
        while True:
            sides = [await self._side(party, commit, tip) for party, (commit, _) in work.items()]
            chosen = await asyncio.to_thread(pairs.to_merge, [*filter(None, sides)])
            merged = [(pair, await self._conflicts(pair, tip)) for pair in chosen]
            conflicts = [(pair, files) for pair, files in merged if files]
            involved = [side for pair, _ in conflicts for side in pair if side]
            if not (tip and await self._find_squashes(tip, involved, heads)):
                return await asyncio.to_thread(_by_party, conflicts, makers)

    async def _once(self, question: Callable[..., Awaitable[_T]], *arguments: Hashable) -> _T:
        if (key := (question, *arguments)) not in self._asked:
            known = key in self._known
            self._asked[key] = self._known[key] if known else await question(self._git, *arguments)
        return self._asked[key]

    async def _side(self, party: Party, commit: str, tip: str | None) -> Side | None:
        had = (tip or party.start, *sorted(self._squashed))
        try:
            own = await self._once(edits.by_commit, commit, had)
            behind = await self._once(edits.since_fork, commit, tip) if own and tip else ()
        except GitError as error:
            # Its history may have nothing in common with the base's, or git may have pruned it.
            log.info("cannot rehearse %s: %s", party.name, error.message)
            return None
        return Side(party.name, commit, own, behind, bool(party.commit), party.candidacies)

    async def _conflicts(self, pair: Pair, tip: str | None) -> list[str]:
        if pair.theirs:
            theirs = pair.theirs.commit
        else:
            theirs = await self._once(_with_squashed, tip, tuple(sorted(self._squashed)))
        files = await self._once(_conflicts, pair.ours.commit, theirs)
        if files is None:
            return []
        return [_MOVED_ASIDE.sub("", file) for file in files] or sorted(pairs.meeting(pair))

    async def _find_squashes(self, tip: str, sides: list[Side], heads: Mapping[str, str]) -> bool:
        """To git, work that was squashed conflicts with later changes to itself.

        This reads the base's whole history, so it is asked only about work that conflicts.
        """
        before = len(self._squashed)
        for side in sides:
            squashed = await self._once(squashes.squashed_into, tip, (heads[side.name],))
            self._squashed.update(side.edits.keys() & squashed)
        return len(self._squashed) > before


async def _with_squashed(git: Git, tip: str, squashed: Sequence[str]) -> str:
    """With those for parents, later work merges from where they ended, as it does in landing."""
    return await trees.draft(git, f"{tip}^{{tree}}", [tip, *squashed]) if squashed else tip


async def _conflicts(git: Git, ours: str, theirs: str) -> list[str] | None:
    try:
        return (await trees.merge(git, ours, theirs)).conflicts
    except GitError as error:
        log.info("cannot merge %s with %s: %s", ours, theirs, error.message)
        return None


def _by_party(
    conflicts: list[tuple[Pair, list[str]]], makers: Mapping[str, str]
) -> dict[str, tuple[Clash, ...]]:
    with_base = {pair.ours.name: {*files} for pair, files in conflicts if not pair.theirs}
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for pair, files in conflicts:
        for name, other, file in pairs.culprits(pair, files, makers, with_base):
            found[name][other].add(file_name(file))
            if other != BASE:
                found[other][name].add(file_name(file))
    return {
        name: tuple(
            Clash(other=other, files=tuple(sorted(files)[:_MOST_FILES]))
            for other, files in sorted(others.items())
        )
        for name, others in found.items()
    }
