"""Decides what of the history may be pruned: what is over and old, and whose work has landed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ...recovery.errors import HeelerError
from ..engine.store import Store
from ..landing import branches
from ..model.plans import Plan, PlanState
from ..model.runs import Run, RunState
from ..model.steps import Step
from ..plans import subplans
from ..system.git import history, repository
from ..system.git.command import Git
from ..workspaces import preparation


@dataclass
class Piece:
    """Records that name each other, and so stay or go together.

    It is a plan with its sub-plans and their runs, or a lone run with those that revived it.
    """

    plans: list[Plan] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.plans[0].name if self.plans else self.runs[-1].id


def names(pieces: list[Piece]) -> tuple[list[str], list[str]]:
    """Of their runs, and of their plans."""
    runs = [run.id for piece in pieces for run in piece.runs]
    return runs, [plan.name for piece in pieces for plan in piece.plans]


def _pieces(store: Store) -> list[Piece]:
    joined: dict[str, str] = {}

    def root(key: str) -> str:
        while key in joined:
            key = joined[key]
        return key

    # With a slash, a plan's name cannot be taken for a run's id.
    links = [(run.id, f"{run.plan}/") for run in store.runs.values() if run.plan]
    links += [(run.id, run.first) for run in store.runs.values() if run.first]
    for plan in store.plans.values():
        above = plan.mends or (plan.goal and f"{plan.goal.partition('/')[0]}/")
        links += [(f"{plan.name}/", above)] if above else []
    for one, other in links:
        if root(one) != root(other):
            joined[root(one)] = root(other)
    found: dict[str, Piece] = defaultdict(Piece)
    for plan in store.plans.values():
        (piece := found[root(f"{plan.name}/")]).plans.append(plan)
        piece.steps += store.graphs[plan.name].steps.values()
    for run in store.runs.values():
        found[root(run.id)].runs.append(run)
    return [*found.values()]


def over_before(store: Store, cutoff: datetime) -> list[Piece]:
    # A parent that is still there has yet to get these.
    due = [each for parent in store.held_parents for each in store.open_deliveries(parent)]
    runs = {each.run for each in due}
    plans = {sent.plan for each in due if (sent := store.messages.get(each.message or ""))}
    return [
        piece
        for piece in _pieces(store)
        if all(run.state is RunState.CLOSED and run.id not in runs for run in piece.runs)
        and all(_has_ended(store, plan) and plan.name not in plans for plan in piece.plans)
        and max(_times(piece)) <= cutoff
    ]


def _has_ended(store: Store, plan: Plan) -> bool:
    """Or its goal has, without which nothing in it starts again."""
    left = plan.abandoned or (plan.goal and store.step(plan.goal).status.satisfied)
    testing = plan.together and plan.together.state == "testing"
    return bool(left or subplans.state(store, plan) is PlanState.DONE) and not testing


def _times(piece: Piece) -> Iterator[datetime]:
    for each in (*piece.plans, *piece.runs):
        yield from (each.created, *(landing.time for landing in each.landings))
    yield from filter(None, (run.ended for run in piece.runs))
    yield from filter(None, (step.closed for step in piece.steps))


def is_unchanged(store: Store, piece: Piece) -> bool:
    """Since it was judged. A new run or sub-plan would have changed a step or a run too."""
    return (
        all(store.runs.get(run.id) is run for run in piece.runs)
        and all(store.plans.get(plan.name) is plan for plan in piece.plans)
        and all(store.find_step(step.address) is step for step in piece.steps)
        and len(piece.steps) == sum(len(store.graphs[plan.name].steps) for plan in piece.plans)
    )


async def reasons_to_keep(store: Store, git: Git, pieces: list[Piece]) -> dict[str, str]:
    """By name, for those that hold work which has not landed, or of which that is not known."""
    kept: dict[str, str] = {}
    for piece in pieces:
        if any(pull.open for each in (*piece.plans, *piece.runs) for pull in each.pull_requests):
            kept[piece.name] = "its pull request is open"
        elif left := next((path for path in _worktrees(piece) if Path(path).exists()), None):
            kept[piece.name] = f"its worktree is still at {left}"
        elif away := next((step for step in piece.steps if step.on_host and step.kept), None):
            kept[piece.name] = f"its worktree is still on {away.host}"
    by_repo: dict[str, list[Piece]] = defaultdict(list)
    for piece in (each for each in pieces if each.name not in kept):
        for repo in {each.repo for each in (*piece.steps, *piece.runs) if _has_branch(each)}:
            by_repo[repo].append(piece)
    for repo, theirs in by_repo.items():
        try:
            unlanded = await _unlanded(store, git.at(repo), repo, theirs)
            kept |= dict.fromkeys(unlanded, "its work has not landed")
        except HeelerError as error:
            doubtful = (each for each in theirs if _commits(each, repo, {}))
            kept |= {each.name: f"its work cannot be checked: {error.message}" for each in doubtful}
    return kept


def _has_branch(each: Run | Step) -> bool:
    """Or commits that it made elsewhere, such as a claimed step."""
    return bool(
        (each.workspace and each.workspace.branch) or (isinstance(each, Step) and each.commits)
    )


def _worktrees(piece: Piece) -> Iterator[str]:
    yield from (path for plan in piece.plans for path in plan.worktrees)
    workspaces = filter(None, (each.workspace for each in (*piece.steps, *piece.runs)))
    yield from (each.path for each in workspaces if each.kind == "worktree")


async def _unlanded(store: Store, git: Git, repo: str, pieces: list[Piece]) -> list[str]:
    repository.check_there(git)
    tips = await branches.tips(git)
    work = {piece.name: _commits(piece, repo, tips) for piece in pieces}
    # What git has pruned is beyond saving: somebody deleted its branch long ago.
    present = {*await history.existing(git, [*{each for some in work.values() for each in some}])}
    lacking = present - await branches.arrived(store, git, repo, present)
    return [name for name, commits in work.items() if commits & lacking]


def _not_picked(piece: Piece) -> set[str]:
    """The candidates that lost, and the steps of their sub-plans. That work is never to land."""
    joins = (step for step in piece.steps if step.picked)
    lost = {f"{s.plan}/{name}" for s in joins for name in s.spec.candidates if name != s.picked}
    for plan in sorted(piece.plans, key=lambda each: each.created):
        if plan.goal in lost:
            lost |= {step.address for step in piece.steps if step.plan == plan.name}
    return lost


def _commits(piece: Piece, repo: str, tips: dict[str, str]) -> set[str]:
    """Where its own work ends, as recorded and as its branches stand now."""
    slugs = {plan.name: plan.slug for plan in piece.plans}
    lost = _not_picked(piece)
    steps = [step for step in piece.steps if step.repo == repo and step.address not in lost]
    latest = {step.run for step in steps}
    runs = [
        run
        for run in piece.runs
        if run.repo == repo
        and run.worktree
        and (run.id in latest or not (run.plan or run.successor))
    ]
    places = [each.workspace for each in (*steps, *runs) if each.workspace]
    places += (
        plan.lifecycle.revision.worktree
        for plan in piece.plans
        if plan.lifecycle and plan.lifecycle.revision.worktree
    )
    own_branches = [place.branch for place in places if place.branch]
    own_branches += (preparation.branch_name(slugs[step.plan], step.slug) for step in steps)
    ends = [*map(tips.get, own_branches), *(run.tip for run in runs)]
    others = [*(place.start for place in places), *(c for e in (*steps, *runs) for c in e.took)]
    # One step's start is often another's end, and counts as that.
    own = {step.commits[-1] for step in steps if step.commits}
    return ({*filter(None, ends)} - {*others}) | own
