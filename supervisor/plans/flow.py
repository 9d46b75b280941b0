"""What flows along a plan's edges: commits, and handoffs."""

from collections.abc import Sequence

from .graph import Graph
from .records import Step

Commits = dict[str, tuple[str, ...]]


def inflow(blockers: Sequence[Step]) -> Commits:
    """Every commit that these blockers pass on, by repository."""
    found: dict[str, dict[str, None]] = {}
    for blocker in blockers:
        for repo, commits in blocker.passes.items():
            found.setdefault(repo, {}).update(dict.fromkeys(commits))
    return {repo: tuple(commits) for repo, commits in found.items()}


def outflow(received: Commits, repo: str, commit: str, *, merged: bool) -> Commits:
    """A worktree's commit stands for those that it merged. Any other joins them."""
    earlier = () if merged else received.get(repo, ())
    return received | {repo: tuple(dict.fromkeys((*earlier, commit)))}


def handing_over(graph: Graph, step: Step) -> list[Step]:
    """The steps whose handoffs this one gets: its blockers, and those behind its gates."""
    found: dict[str, Step] = {}
    queue = graph.blockers(step)
    for blocker in queue:
        if blocker.name not in found:
            found[blocker.name] = blocker
            queue += graph.blockers(blocker) if blocker.spec.kind == "gate" else []
    return list(found.values())
