"""What `discard` would take from a run or a step, and what it must leave. This only reads."""

import asyncio
import shlex
from pathlib import Path
from typing import NamedTuple

from ...recovery import trash
from ...recovery.errors import Refused
from ..api import guest_trash
from ..engine import Engine
from ..engine.store import Store
from ..landing.landed import pinned
from ..model.runs import Landing, Run, RunState
from ..model.steps import Step, StepStatus
from ..model.workspaces import Workspace
from ..plans import flow, subplans
from ..system.git import history, repository, status, worktrees
from ..system.git.command import Git
from ..text import listed, plural
from ..workspaces import remote, trials


class Owner(NamedTuple):
    """Whose work it is. A step may have no run, and a run no step."""

    run: Run | None
    step: Step | None
    repo: str
    workspace: Workspace

    @property
    def name(self) -> str:
        return self.step.address if self.step else self.run.id if self.run else ""


class Share(NamedTuple):
    files: list[str]
    commits: list[str]
    """Its own that have not landed, oldest first."""
    tip: str | None = None
    """Where its branch is, if that is to be taken."""
    head: str | None = None
    floor: str | None = None
    """Where the branch is to be left. With none, it is deleted."""
    operation: str | None = None
    """An unfinished merge or the like."""
    warnings: tuple[str, ...] = ()
    trash_there: str | None = None
    """The folder of a host's trash, if that host has the files."""

    @property
    def empty(self) -> bool:
        return not (self.files or self.tip or self.operation)

    def __str__(self) -> str:
        parts = [plural(len(self.commits), "unlanded commit")] if self.commits else []
        parts += [f"the uncommitted changes to {listed(self.files)}"] if self.files else []
        parts += [f"an unfinished {self.operation}"] if self.operation else []
        return " and ".join(parts) or "a branch with no commits of its own"


def owner_of(store: Store, work: Run | Step) -> Owner:
    """As the store has it now."""
    if isinstance(work, Step):
        step = store.step(work.address)
        run = store.runs.get(step.run or "")
    else:
        step = store.step_of(run := store.latest(store.runs[work.id]))
        if run.workspace.branch_there:
            step = None  # What came back from a host that was given up is not its step's work.
        elif step and step.run != run.id:
            raise Refused(
                "handed_on",
                f"A later attempt at {step.address} has taken over the work of {run.id}.",
                f"To throw that away too: heeler discard {shlex.quote(step.address)}",
            )
    holder = step or run
    assert holder
    if not holder.workspace:
        raise Refused("no_work", f"{step and step.address} has no folder or branch of its own.")
    owner = Owner(run, step, holder.repo, holder.workspace)
    if not owner.workspace.made_by_heeler:
        raise Refused(
            "not_heelers",
            f"{owner.name} works in {owner.workspace.path}, which Heeler did not make for it. "
            "It cannot tell your changes there from the run's, so it throws nothing away.",
        )
    if step and (step.holder or (step.phase and not step.own_run) or step.phase == "preparing"):
        why = f"is claimed by {step.holder.name}" if step.holder else "is being prepared or checked"
        raise Refused("in_use", f"{step.address} {why}.", "Release or stop it first.")
    return owner


async def share_of(engine: Engine, git: Git, owner: Owner, *, uncommitted: bool) -> Share:
    path = Path(owner.workspace.path)
    share = await _on_host(engine, git.at(owner.repo), owner)
    if owner.workspace.kind == "scratch":
        return share if share.trash_there else Share(await asyncio.to_thread(trash.files, path), [])
    repository.check_there(git := git.at(owner.repo))
    if path.exists():
        if not worktrees.is_worktree(git, path):
            raise Refused("not_heelers", f"{path} is no longer a worktree of {owner.repo}.")
        if hidden := await worktrees.hidden_from_status(here := git.at(path)):
            raise Refused("hidden", f"git was told not to look for changes in {listed(hidden)}.")
        share = Share(
            await status.uncommitted(here),
            [],
            head=await repository.resolve(here),
            operation=await status.unfinished_operation(here),
        )
    if uncommitted:
        return share
    for other in engine.store.open_runs.values():
        # Its reviewer goes when the step does.
        apart = not other.reviews and other.id != (owner.run and owner.run.id)
        if apart and other.state.live and Path(other.workspace.path).is_relative_to(path):
            raise Refused("in_use", f"{other.id} is at work in {path}.", f"heeler stop {other.id}")
    return await _with_commits(engine, git, owner, share)


async def _on_host(engine: Engine, git: Git, owner: Owner) -> Share:
    """What is uncommitted there, once its commits are here."""
    run, step, _, workspace = owner
    is_open = run and run.state is not RunState.CLOSED
    if not (workspace.host and (is_open or not workspace.branch or (step and step.on_host))):
        return Share([], [])
    asked = guest_trash.Tally(place=remote.place_of(engine, workspace))
    if not (found := await remote.ask(engine, workspace, asked)):
        return Share([], [])
    if not workspace.given_up:
        await remote.bring(engine, git, workspace)
    files = [remote.said(name) or "" for name in found.files]
    return Share(files, [], operation=remote.said(found.operation), trash_there=found.trash)


async def _with_commits(engine: Engine, git: Git, owner: Owner, share: Share) -> Share:
    run, step, _, workspace = owner
    store, branch = engine.store, workspace.branch or ""
    if not (tip := await repository.resolve(git, f"refs/heads/{branch}")):
        return share
    ends = [*dict.fromkeys(filter(None, [tip, share.head]))]
    start = workspace.start
    had = (
        [*step.foundation, *step.took]
        if step
        else [*filter(None, [start]), *((run and run.took) or ())]
    )
    if step and not start:  # The merge of its blockers has never been finished.
        had += [*flow.inflow(store.graphs[step.plan], step).get(step.repo, ()), step.base or tip]
    had = await history.existing(git, had)
    landed = await _landed(store, git, owner)
    pending = await git.words("rev-list", "--topo-order", *ends, "--not", *landed, "--")
    made = [c for end in ends for c in await history.made_since(git, had, end)]
    made = await _less_others_work(git, workspace, ends, had, made)
    commits = [*filter({*pending}.__contains__, made)]
    staying = {*made} - {*commits}
    said = f"It leaves {plural(len(staying), 'commit')} that landing or your own branch has taken."
    warnings = [said] if staying else []
    # A step's branch that has only its blockers' commits must go too, or a retry would keep them.
    if not (commits or (step and not made and pending)):
        return share._replace(warnings=tuple(warnings))
    recorded = {*filter(None, [run and run.tip, step and step.commit])}
    if commits and recorded and not (share.head or share.trash_there) and tip not in recorded:
        raise Refused(
            "branch_moved",
            f"The branch `{branch}` has changed since {owner.name} ended, "
            "so not all of it is that run's work.",
        )
    if others := [
        p for p in (await worktrees.in_use(git)).get(branch, []) if str(p) != workspace.path
    ]:
        raise Refused("in_use", f"The branch `{branch}` is checked out in {others[0]}.")
    holders = await _holders(git, branch, commits)
    if step:
        check_step(engine, step, holders)
    line = await git.words("rev-list", "--first-parent", tip, "--not", *had, "--")
    kept = next((each for each in line if each in staying), None)
    warnings += [f"A copy of its commits stays on {listed(holders)}."] if holders else []
    plans = subplans.lineage(store, store.plans[step.plan]) if step else []
    pulls = [pull for each in (*plans, *filter(None, [run])) for pull in each.pull_requests]
    warnings += [f"Its pull request stays as it is: {pull.url}" for pull in pulls if pull.open]
    floor = kept or (start if workspace.borrowed or not branch.startswith("heeler/") else None)
    return share._replace(commits=commits, tip=tip, floor=floor, warnings=tuple(warnings))


async def _less_others_work(
    git: Git, workspace: Workspace, ends: list[str], had: list[str], gained: list[str]
) -> list[str]:
    """Without what it has only merged or rebased onto, which was made on another branch."""
    own = await history.made_in(git, [f"refs/heads/{workspace.branch}"])
    if Path(workspace.path).is_dir():
        own |= await history.made_in(git.at(workspace.path), ["HEAD"])
    if not own:  # Its reflogs may have expired.
        return [*dict.fromkeys(gained)]
    elsewhere = (f"--exclude={workspace.branch}", "--branches")
    own.update(await git.words("rev-list", *ends, "--not", *had, *elsewhere, "--"))
    return [commit for commit in dict.fromkeys(gained) if commit in own]


async def _landed(store: Store, git: Git, owner: Owner) -> list[str]:
    """Arguments for `rev-list` that name all that has left Heeler's hands."""
    run, step, _, workspace = owner
    landings: list[Landing] = [*(run.landings if run else ())]
    for plan in subplans.lineage(store, store.plans[step.plan]) if step else ():
        landings += plan.landings
    # A squash leaves no trace of them in the base.
    work = [*pinned(landings)]
    users = ["--exclude=heeler/*", f"--exclude={workspace.branch}", "--branches"]
    remotes = ["--remotes"] if workspace.borrowed else []
    return [*await history.existing(git, work), *users, *remotes]


async def _holders(git: Git, branch: str, commits: list[str]) -> list[str]:
    """The other branches that build on these."""
    if not commits:
        return []
    names = await repository.branches_containing(git, commits[0], commits[-1])
    return [each for each in names if each != branch and not trials.is_trial(each)]


def check_step(engine: Engine, step: Step, holders: list[str]) -> None:
    """Raises unless its commits can leave the plan. A later step would bring them back."""
    store = engine.store
    graph, plan = store.graphs[step.plan], store.plans[step.plan]
    if step.sub_plan or (plan.goal and flow.has_work(store.step(plan.goal))):
        goal = step.address if step.sub_plan else plan.goal
        raise Refused(
            "built_on",
            f"{goal} holds the work of a whole sub-plan, which cannot be taken apart.",
            "`heeler plan abandon` gives the plan up, and --uncommitted takes only files.",
        )
    if flow.has_work(step):
        engine.check_rules(step, "reopened")
    after = graph.after(step.name)
    later = [
        each.address
        for each in reversed(graph.ordered())
        if each.name != step.name
        and each.status is not StepStatus.DROPPED
        and each.spec.kind != "gate"  # One that is being judged is only armed again.
        and (
            (each.name in after and each.status is StepStatus.WORKING)
            or (each.workspace and each.workspace.branch in holders)
        )
    ]
    if later:
        raise Refused(
            "built_on",
            f"The work of {step.address} is built on by {listed(later)}.",
            f"Throw that away first, or cancel it: heeler discard {shlex.quote(later[0])}",
        )
