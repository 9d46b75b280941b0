"""Compares what a plan says of its steps with the commits in git."""

from collections.abc import Mapping
from typing import NamedTuple

from ..engine import Engine
from ..model.plans import Plan
from ..model.steps import Step, StepStatus
from ..plans import flow, subplans
from ..system.git import history, repository
from ..system.git.command import Git
from ..workspaces import own_work


class Findings(NamedTuple):
    checkable: bool
    closed_without_commits: list[str]
    """Addresses."""
    uncounted: dict[str, list[str]]


async def check(engine: Engine, plan: Plan, environment: Mapping[str, str]) -> Findings:
    store = engine.store
    family = {each.name for each in subplans.family(store, plan)}
    steps = {s.address: s for name in sorted(family) for s in store.graphs[name].ordered()}
    counted: dict[str, list[str]] = {}
    for address, step in steps.items():
        counted[address] = await _made(engine, engine.git(step.repo, environment), step)
    for repo in {plan.repo, *(step.repo for step in steps.values())}:
        if await repository.locate(git := engine.git(repo, environment)):
            for address, commits in (await history.by_trailer(git)).items():
                if address.partition("/")[0] in family:
                    counted[address] = [*dict.fromkeys([*counted.get(address, ()), *commits])]
    if not any(counted.values()):
        return Findings(False, [], {})

    def accounted_for(step: Step | None) -> bool:
        live = step and step.run and store.runs[step.run].state.live
        unpicked = step and step.spec.candidate_of and step.status is StepStatus.DROPPED
        return bool(step and (unpicked or live or flow.has_work(step) or step.phase == "verifying"))

    owing = (address for address, step in steps.items() if _owes_a_commit(engine, step))
    return Findings(
        True,
        [address for address in owing if not counted[address]],
        {at: found for at, found in counted.items() if found and not accounted_for(steps.get(at))},
    )


def _owes_a_commit(engine: Engine, step: Step) -> bool:
    """A goal's commits are its sub-plan's, whose steps answer for them."""
    spec, run = step.spec, engine.store.runs.get(step.run or "")
    reads_only = run and run.access in ("read", "research")
    commits = spec.kind != "gate" and spec.workspace == "worktree" and not step.sub_plan
    return flow.has_work(step) and commits and not reads_only


async def _made(engine: Engine, git: Git, step: Step) -> list[str]:
    """The commits of its runs. For a step that is not closed, nothing has pinned them."""
    store, workspace = engine.store, step.workspace
    if step.spec.kind == "gate":
        return []
    if flow.has_work(step) or not (workspace and workspace.start):
        return list(step.commits)
    run = store.runs.get(step.run or "")
    end = f"refs/heads/{workspace.branch}" if workspace.branch else run and run.tip
    if not (head := end and await repository.resolve(git, end)):
        return []
    flows = [{step.repo: tuple(step.foundation)}, flow.inflow(store.graphs[step.plan], step)]
    if step.sub_plan:
        flows.append(flow.finished_work(store.graphs[step.sub_plan]))
    had = await history.existing(git, flow.joined(flows)[step.repo])
    took = await own_work.taken_in(git, workspace, had, head, store.bases(step))
    return await history.made_since(git, [*had, *took], head)
