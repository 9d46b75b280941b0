"""Says from the records whether finished work has landed. It asks git nothing."""

from collections.abc import Iterable, Set

from ..engine.store import Store
from ..model.plans import Plan
from ..model.runs import Landing, LandingState, Run
from ..model.steps import Step
from ..plans import flow, subplans


def pinned(landings: Iterable[Landing]) -> set[str]:
    """A pull request has landed only once it is merged."""
    return {commit for each in landings if each.merged or not each.url for commit in each.work}


def commits(store: Store, plan: Plan) -> set[str]:
    """Those that have landed of the commits at which its steps end, and its relatives' steps."""
    top = subplans.lineage(store, plan)[-1]
    if not (landed := pinned(top.landings)):
        return landed
    family = (each for each in subplans.family(store, top) if not each.abandoned)
    builds_on: dict[str, set[str]] = {}
    for step in (step for each in family for step in store.graphs[each.name].steps.values()):
        if step.commit and step.workspace and step.workspace.branch:
            below = flow.finished_work(store.graphs[step.sub_plan]) if step.sub_plan else {}
            earlier = (*step.received.get(step.repo, ()), *below.get(step.repo, ()))
            builds_on.setdefault(step.commit, set()).update(earlier)
    behind = list(landed)
    while behind:
        found = builds_on.pop(behind.pop(), set())
        landed |= found
        behind += found
    return landed


def of_step(step: Step, landed: Set[str]) -> LandingState | None:
    if not (flow.has_work(step) and step.commits and step.workspace and step.workspace.branch):
        return None
    return "landed" if step.commit in landed else "unlanded"


def of_run(store: Store, run: Run) -> LandingState | None:
    """For a lone worker. Where its work ends is known only once it has been cleaned up after."""
    if run.plan or run.successor or run.opening or not (run.writes and run.workspace.branch):
        return None
    if run.state.live:
        times = [each.time for each in run.landings if pinned([each])]
        since = run.turn and times and store.turn(run.id, run.turn).opened <= max(times)
        return "landed" if since else None
    if run.tip in pinned(run.landings):
        return "landed"
    # On a branch of the user's own, its commits are where they were meant to be.
    none_due = run.workspace.borrowed or run.tip in (None, run.workspace.start, *run.took)
    return None if none_due else "unlanded"


def waiting_below(store: Store, lead: Run) -> list[Run]:
    """Its subagents whose commits have not landed."""
    runs = store.runs.values() if lead.is_parent and not lead.successor else ()
    own = (run for run in runs if run.owner == lead.conversation)
    return [run for run in own if of_run(store, run) == "unlanded"]
