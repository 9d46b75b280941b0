"""Decides what of a plan or a lone worker may land, and where."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Set
from pathlib import Path
from typing import NamedTuple

from ...recovery.errors import HeelerError, Refused
from ..engine import Engine, waiting
from ..engine.store import Store
from ..model.plans import Plan
from ..model.runs import Landing, Run, RunState
from ..model.steps import Commits, Step
from ..plans import flow, subplans
from ..system.git import committing, history, repository, worktrees
from ..system.git.command import Git
from ..text import listed, plural
from ..workspaces import own_work, preparation, remote
from . import approvals


class Work(NamedTuple):
    """What is to land in one repository."""

    title: str
    repo: str
    into: str | None
    commits: tuple[str, ...]
    branch: str
    """The one to push for a pull request."""
    steps: tuple[Step, ...] = ()
    earlier: tuple[Landing, ...] = ()
    checkouts: tuple[str, ...] = ()
    """The user's working trees that it was started from, the plan's own first."""
    starts: tuple[str, ...] = ()
    """The commits of the user's that it builds on."""
    plan: str | None = None
    """None for a lone worker's."""
    verify: tuple[str, ...] = ()
    """Its plan's own checks."""
    builds_on: Mapping[str, tuple[str, ...]] = {}
    """By address, the steps that are part of it, each after those that it directly builds on."""
    sandbox: bool = False
    """Some of it was made in a sandbox."""
    borrowed: bool = False
    """It is on a branch or in a folder that the user named, all of which is meant to land."""


class Choice(NamedTuple):
    works: list[Work]
    left: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    allowed: Mapping[str, tuple[str, ...]] = {}
    """Each commit of a plan's that may land, whether or not a later step has taken it further."""


def of_plan(store: Store, plan: Plan, into: str | None, *, partial: bool, agent: bool) -> Choice:
    graph = store.graphs[plan.name]
    _check(store, plan, partial=partial, agent=agent)
    withheld = approvals.withheld(graph)
    without = withheld | flow.for_other_bases(graph, into or plan.base)
    landing = [s for s in graph.ordered() if flow.has_work(s) and s.name not in without]
    allowed = flow.joined(step.passes for step in landing)
    commits = allowed if without else flow.finished_work(graph)
    works = of_commits(store, plan, commits, into, withheld)
    left = tuple(s.name for s in graph.ordered() if s.name in withheld or not s.status.satisfied)
    elsewhere = {repo for repo, pinned in commits.items() if pinned} - {w.repo for w in works}
    warnings = [
        f"What a `dir:` step committed in {r} stays where it is." for r in sorted(elsewhere)
    ]
    if waiting := [name for name in left if flow.has_work(graph.steps[name])]:
        warnings.append(f"The work of {listed(waiting)} waits for a gate, and is left out.")
    warnings += _mends_left_out(step for step in graph.ordered() if step.name in without - withheld)
    return Choice(works, left, tuple(warnings), allowed)


def _mends_left_out(steps: Iterable[Step]) -> list[str]:
    return [
        f"{step.address} is left out, since it holds the commits of {step.only_for}."
        for step in steps
        if step.only_for and flow.has_work(step)
    ]


def of_commits(
    store: Store,
    plan: Plan,
    commits: Commits,
    into: str | None = None,
    without: Set[str] = frozenset(),
) -> list[Work]:
    """A plan's work in each repository. `without` names finished steps that are no part of it."""
    family = subplans.family(store, plan)
    steps = tuple(step for each in family for step in store.graphs[each.name].ordered())
    bases = {repo: base or into for each in family for repo, base in each.bases.items()}
    bases[plan.repo] = into or plan.base
    without = without | flow.for_other_bases(store.graphs[plan.name], into or plan.base)
    builds_on = dict(_lines_of_work(store, plan, (), without))
    # Its commands are written for its own repository, unless nothing is to land there.
    checked = {plan.repo} if commits.get(plan.repo) else {*commits}

    def work(repo: str, pinned: tuple[str, ...]) -> Work:
        own = [step for step in steps if step.repo == repo]
        checkouts = [plan.checkout] * (repo == plan.repo) + [step.spec.project for step in own]
        # A sub-plan begins at its goal's commits, which are the plan's own work.
        begun = [step.base for step in own if step.plan == plan.name or repo != plan.repo]
        return Work(
            title=plan.name,
            repo=repo,
            into=bases[repo],
            commits=pinned,
            # The time keeps it apart from somebody else's plan of the same name on the remote.
            branch=f"heeler/{plan.slug}-{plan.created:%Y%m%d-%H%M%S}",
            steps=steps,
            earlier=_landings(plan, repo),
            checkouts=tuple(dict.fromkeys(filter(None, checkouts))),
            starts=tuple({*filter(None, begun), *(each for step in own for each in step.took)}),
            plan=plan.name,
            sandbox=plan.sandbox or any(step.spec.sandbox for step in steps),
            verify=plan.verify if repo in checked else (),
            builds_on=builds_on,
        )

    return [work(repo, pinned) for repo, pinned in commits.items() if pinned and repo in bases]


def _lines_of_work(
    store: Store, plan: Plan, start: tuple[str, ...], without: Set[str] = frozenset()
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """A sub-plan lies between its goal's blockers and the goal."""
    graph, found = store.graphs[plan.name], set[str]()
    for step in (s for s in graph.ordered() if flow.has_work(s) and s.name not in without):
        earlier = tuple(s.address for s in graph.blockers(step) if s.name in found) or start
        if step.sub_plan:
            below = dict(_lines_of_work(store, store.plans[step.sub_plan], earlier))
            yield from below.items()
            earlier = (*earlier, *below)
        found.add(step.name)
        yield step.address, earlier


def last_steps(work: Work) -> tuple[str, ...]:
    """The names of those in its own plan on which no other builds."""
    built_on = {address for earlier in work.builds_on.values() for address in earlier}
    ends = work.builds_on.keys() - built_on
    return tuple(step.name for step in work.steps if step.address in ends)


def mend_plan(store: Store, run: Run) -> Plan | None:
    """A lone worker has no plan, so its mends get one of their own."""
    plans = (plan for plan in store.plans.values() if not plan.abandoned)
    return next((plan for plan in plans if plan.mends == run.origin), None)


def _landings(plan: Plan, repo: str) -> tuple[Landing, ...]:
    return tuple(landing for landing in plan.landings if landing.repo == repo)


def _check(store: Store, plan: Plan, *, partial: bool, agent: bool) -> None:
    graph, family = store.graphs[plan.name], subplans.family(store, plan)
    if plan.goal:
        top = subplans.lineage(store, plan)[-1].name
        raise Refused(
            "sub_plan",
            f"`{plan.name}` is part of `{top}`, and lands only with that.",
            f"Its work goes to {plan.goal} when that step is done.",
        )
    if plan.abandoned:
        raise Refused(
            "abandoned",
            f"`{plan.name}` was abandoned, so it does not land.",
            f"Its branches are under heeler/{plan.slug}/, to merge with git.",
        )
    gates = [g.address for each in family for g in approvals.unapproved(store.graphs[each.name])]
    if agent and gates:
        raise approvals.not_approved(gates)
    if stale := [step.name for step in graph.ordered() if step.stale and flow.has_work(step)]:
        raise Refused(
            "stale",
            f"In `{plan.name}`, {listed(stale)} built on older work.",
            f"Bring that up to date: heeler plan refresh {shlex.quote(plan.name)}",
        )
    unfinished = [f"{s.name} ({s.status})" for s in graph.ordered() if not s.status.satisfied]
    if unfinished and not partial:
        raise Refused(
            "unfinished",
            f"`{plan.name}` is not done: {listed(unfinished, 5)}.",
            "Finish it, or give --partial to land the finished steps that wait for no gate.",
        )


async def of_run(
    engine: Engine, git: Git, run: Run, into: str | None, commit: str | None = None
) -> Choice:
    """With a message in `commit`, what is uncommitted is committed first."""
    if run.plan:
        raise Refused(
            "step_run",
            f"{run.id} works on {run.plan}/{run.step}, and lands with its plan.",
            f"heeler plan land {shlex.quote(run.plan)}",
        )
    workspace = run.workspace
    if not (run.writes and (workspace.branch or (workspace.borrowed and workspace.start))):
        raise Refused("no_worktree", f"{run.id} is a {run.profile}, with no branch of its own.")
    if run.state in (RunState.STARTING, RunState.WORKING) and run.turn_open:
        raise Refused(
            "still_working", f"{run.id} is still working.", f"First: heeler wait {run.id}"
        )
    store = engine.store
    repository.check_there(git)
    what = f"{run.id} is still stopping"
    await waiting.until(engine, lambda: store.runs[run.id].state is not RunState.STOPPING, what)
    # Once the run has ended, the user may have gone on to other work in a folder that they lent.
    given_back = not run.worktree and store.runs[run.id].tip
    present, folder = not given_back and Path(workspace.path).is_dir(), git.at(workspace.path)
    if present and not run.worktree and (around := await repository.locate(folder)):
        folder = git.at(around.checkout)
    if commit and given_back:
        raise Refused(
            "not_its_folder",
            f"{run.id} has ended, so what is uncommitted in {workspace.path} may not be its work.",
            f"Land its commits without --commit, or first: heeler revive {run.id}",
        )
    if commit and present:
        await committing.commit_everything(folder, commit)
    away = store.runs[run.id].is_away
    found = await remote.bring(engine, git, workspace, commit=commit) if away else None
    if reason := found.unsaved if found else present and await worktrees.unsaved(folder):
        discard = f", or: heeler discard {run.id} --uncommitted" if run.worktree else "."
        raise Refused(
            "dirty_worktree",
            f"The worktree of {run.id} is not clean: {reason}.",
            f"Land it with --commit MESSAGE{discard}",
        )
    head = (
        given_back
        or (found and found.tip)
        or await own_work.last_commit(git, run)
        or store.runs[run.id].tip
    )
    if not head and run.workspace.start and run.turn:
        raise HeelerError(
            "work_gone",
            f"Nothing has landed: the worktree and the branch of {run.id} are both gone.",
            "`git reflog` or `git fsck --lost-found` may still find its commits.",
        )
    elsewhere = await _left_elsewhere(git, store.runs[run.id], head) if head else []
    # The user's own branch may hold work from before the run.
    if not head or (head == workspace.start and not workspace.borrowed):
        return Choice([], warnings=tuple(elsewhere))
    own = workspace.branch or preparation.branch_name("runs", run.origin)
    base, branch = into or workspace.base, own if workspace.proposed else f"{own}-pr"
    checkouts = tuple(filter(None, [run.workspace.checkout]))
    had, bases = [*filter(None, [workspace.start])], [*filter(None, [workspace.base])]
    took = await own_work.taken_in(git, workspace, had, head, bases) if present or away else ()
    starts = (*had, *(took or store.runs[run.id].took))
    steps, warnings = await _mends_of(store, git, run, head, base)
    mended = flow.joined(step.passes for step in steps if flow.has_work(step))
    commits = (head, *mended.get(run.repo, ()))
    work = Work(run.name, run.repo, base, commits, branch, steps, run.landings, checkouts, starts)
    sandbox = run.sandbox or any(step.spec.sandbox for step in steps)
    work = work._replace(sandbox=sandbox, borrowed=workspace.borrowed)
    return Choice([work], warnings=(*warnings, *elsewhere))


async def _left_elsewhere(git: Git, run: Run, head: str) -> list[str]:
    """A warning if it has commits both on its branch and on another that its agent switched to."""
    if not (branch := run.workspace.branch):
        return []
    on_branch = await repository.tip(git, branch)
    other = run.tip if on_branch == head else on_branch
    if not other or other == head or not await history.existing(git, [other]):
        return []
    if not (commits := await history.missing(git, [other], [head])):
        return []
    names = await repository.branches_containing(git, other)
    if not (
        holders := [each for each in names if each == branch or not each.startswith("heeler/")]
    ):
        return []  # They were amended or rebased away.
    count = plural(len(commits), "commit")
    return [f"This leaves out {count} that {run.id} had on {listed(holders)}."]


async def _mends_of(
    store: Store, git: Git, run: Run, head: str, into: str | None
) -> tuple[tuple[Step, ...], list[str]]:
    """Those that belong with the worker's work as it is now, and a warning for each other."""
    if not (plan := mend_plan(store, run)):
        return (), []
    graph, kept = store.graphs[plan.name], list[Step]()
    other = flow.for_other_bases(graph, into)
    warnings = _mends_left_out(graph.steps[name] for name in sorted(other))
    for step in [step for step in graph.ordered() if step.name not in other]:
        # A mend begins from the worker's head, and would bring back what has been taken out since.
        if not step.brings or await repository.contains(git, head, step.brings[0]):
            kept.append(step)
        elif flow.has_work(step):
            warnings.append(f"{step.address} is left out, since {run.name} was rewritten after it.")
    return tuple(kept), warnings
