"""Makes conflict markers name steps. git has only their commits to name."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ..model.steps import Step
from ..system.git import merging, trees
from ..system.git.command import Git
from ..text import listed

_MARKER = re.compile(r"^([-+ ](?:<{7,}|>{7,}) )([0-9a-f]{40,64})\b", re.MULTILINE)


def names_of(steps: Iterable[Step]) -> dict[str, str]:
    """By commit. A step that made none ends at its blocker's, which keeps that name."""
    makers = [s for s in steps if s.commits and s.spec.kind != "gate"]
    return {s.commit: s.name for s in reversed(makers) if s.commit}


async def combined(
    git: Git, commits: Sequence[str], names: Mapping[str, str]
) -> tuple[str, list[str], dict[str, str]]:
    """As `trees.combined`, and `names` with one for each side of each merge on the way."""
    end, conflicts = await trees.combined(git, commits)
    found = dict(names)
    if conflicts:
        tips = await merging.independent(git, commits)
        sides = [found.setdefault(tip, "earlier work") for tip in tips]
        drafts = await git.words("rev-list", "--first-parent", f"-{len(tips) - 1}", end)
        found |= {draft: listed(sides[: len(tips) - at]) for at, draft in enumerate(drafts)}
    return end, conflicts, found


def named(patch: str, names: Mapping[str, str]) -> str:
    return _MARKER.sub(lambda marker: marker[1] + names.get(marker[2], marker[2]), patch)
