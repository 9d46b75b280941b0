"""What flows along a plan's edges: commits, and handoffs."""

from collections.abc import Iterable

from ..model.graph import Graph
from ..model.steps import Commits, Step, StepStatus


def joined(flows: Iterable[Commits]) -> Commits:
    found: dict[str, dict[str, None]] = {}
    for flow in flows:
        for repo, commits in flow.items():
            found.setdefault(repo, {}).update(dict.fromkeys(commits))
    return {repo: tuple(commits) for repo, commits in found.items()}


def inflow(graph: Graph, step: Step) -> Commits:
    """Every commit that is passed on to this step."""
    brought = [{step.repo: step.brings}] if step.brings else []
    return joined([*(blocker.passes for blocker in graph.awaited(step)), *brought])


def outflow(received: Commits, repo: str, commit: str, *, merged: bool) -> Commits:
    """A worktree's commit stands for those that it merged. Any other joins them."""
    return joined([received | {repo: ()} if merged else received, {repo: (commit,)}])


def unpicked(graph: Graph, step: Step) -> bool:
    """It is a candidate, and not or not yet the one that is kept."""
    join = graph.steps.get(step.spec.candidate_of or "")
    return bool(join and not (has_work(join) and join.picked == step.name))


def last_finished(graph: Graph) -> tuple[str, ...]:
    """The finished steps that no finished step has taken further. Rivals are never merged."""
    done = {s.name: None for s in graph.ordered() if has_work(s) and not unpicked(graph, s)}
    return tuple(
        name
        for name in done
        if graph.built_on(name) or done.keys().isdisjoint(graph.dependents(name))
    )


def own_part(step: Step) -> Commits:
    """What it passes on that it did not receive."""
    return {
        repo: own
        for repo, commits in step.passes.items()
        if (own := tuple(each for each in commits if each not in step.received.get(repo, ())))
    }


def finished_work(graph: Graph) -> Commits:
    return joined(graph.steps[name].passes for name in last_finished(graph))


def for_other_bases(graph: Graph, into: str | None) -> set[str]:
    """The mends that hold another branch's commits, and their gates, unless wanted for more."""
    other = {step.name for step in graph.steps.values() if step.only_for not in (None, into)}
    found = set[str]()
    for name in other:
        later = graph.after(name)
        if all(each in other or each in graph.gates for each in later):
            found |= {name, *later}
    return found


def work_for(graph: Graph, into: str | None) -> Commits:
    """The finished work that is meant for this branch."""
    if not (other := for_other_bases(graph, into)):
        return finished_work(graph)
    kept = (step for step in graph.ordered() if has_work(step) and not unpicked(graph, step))
    return joined(step.passes for step in kept if step.name not in other)


def has_work(step: Step) -> bool:
    return step.status in (StepStatus.DONE, StepStatus.VERIFIED)


def fingerprint(step: Step) -> str:
    """Differs whenever the commits that it passes on do."""
    return " ".join(sorted(commit for commits in step.passes.values() for commit in commits))


def handing_over(graph: Graph, step: Step) -> list[Step]:
    """The steps whose handoffs this one gets: its blockers, and those behind its gates."""
    found: dict[str, Step] = {}
    queue = graph.awaited(step)
    for blocker in queue:
        if blocker.name not in found and blocker.status is not StepStatus.DROPPED:
            found[blocker.name] = blocker
            queue += graph.blockers(blocker) if blocker.spec.kind == "gate" else []
    return list(found.values())
