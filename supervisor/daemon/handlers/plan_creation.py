"""Operations that make a plan, or add steps to one."""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from ....recovery.errors import BadInput
from ...api import operations, tools, views
from ...api.declaration import Upload
from ...delegation import parents
from ...model.plans import Plan, PlanSpec
from ...plans import creation, planfile, sandboxing, stepfile, subplans, transitions
from ...system.git import repository
from ...workspaces.origin import Origin
from .. import lookup, permissions, sandboxed_callers
from ..calls import Call
from ..plan_views import plan_view
from . import runs, spending

_turns: WeakValueDictionary[str | None, asyncio.Lock] = WeakValueDictionary()


def in_turn(call: Call) -> asyncio.Lock:
    """An agent makes several calls at once, and each must find the plan that the first one made."""
    return _turns.setdefault(call.parent and call.parent.id, asyncio.Lock())


@contextmanager
def without_lines() -> Iterator[None]:
    """For a file that was written from a command's options, and that its caller has never seen."""
    try:
        yield
    except BadInput as error:
        problems = " ".join(dict.fromkeys(problem for _, problem in error.problems))
        raise BadInput(error.code, problems or error.message, error.next) from None


async def run(call: Call, asked: operations.PlanRun) -> views.PlanView:
    """A goal has one sub-plan, so its agent's second file extends that."""
    below = permissions.own_plan(call) if permissions.own_step(call) else None
    if below:
        return await extend(call, below, asked.file)
    return await from_file(call, asked.file, sandbox=asked.sandbox)


async def new(call: Call, asked: operations.PlanNew) -> views.PlanView:
    if not stepfile.is_name(name := asked.name.strip()):
        raise BadInput("bad_name", stepfile.NAME_RULE)
    call.engine.reload_settings()
    return await create(call, PlanSpec(name=name, base=asked.base, steps=()), await call.origin())


async def with_candidates(call: Call, wanted: operations.StartCandidates) -> views.PlanView:
    asked, settings = wanted.start, call.engine.reload_settings()
    if (asked.branch, asked.folder, asked.pr) != (None, None, None):
        said = wanted.review and "Reviewed work has a branch of its own. Give it a base instead."
        shared = "Candidates cannot share a --branch, --in or --pr. Use --base."
        raise BadInput("usage", said or shared)
    task = runs.task_of(asked, settings.limits.prompt_bytes)
    if not (task or asked.issue is not None) or asked.owner_pid:
        said = "A review needs a task." if wanted.review else None
        raise BadInput("usage", said or "--candidates needs a task, and takes no --owner-pid.")
    given = [each.strip() for each in (asked.candidates or "").split(",")]
    counted = len(given) == 1 and given[0].lstrip("-").isdecimal()
    alike = counted or asked.candidates is None
    agent = asked.agent or (settings.profile(asked.profile).agent if alike else None)
    agents = (settings.profile(each).agent for each in given if each in settings.profiles)
    task, _ = await runs.with_issue(call, asked, task, script="shell" in (agent, *agents))
    step = {"name": "try", "run" if agent == "shell" else "prompt": task, "pick": asked.pick}
    step |= {"profile": asked.profile, "agent": asked.agent, "model": asked.model}
    step |= {"host": asked.host}
    step |= {} if asked.candidates is None else {"candidates": given[0] if counted else given}
    step |= {"review": wanted.review, "rounds": wanted.rounds}
    plan = {
        "name": runs.name_for(asked.name or runs.source_name(asked), task, "try"),
        "base": asked.base,
    }
    budget = spending.given(asked.budget_usd, asked.budget_tokens, "--budget-")
    plan |= {"budget": stepfile.written_budget(budget)} if budget else {}
    plan |= {"steps": [{key: value for key, value in step.items() if value is not None}]}
    with without_lines():
        return await from_file(
            call, Upload("start.json", json.dumps(plan).encode()), sandbox=asked.sandbox
        )


async def add(call: Call, asked: operations.PlanAdd) -> views.PlanView:
    return await extend(call, lookup.plan(call, asked.plan), asked.file)


async def by_tool(call: Call, asked: tools.PlanCreate) -> views.PlanView:
    given = {key: value for key, value in msgspec.to_builtins(asked).items() if value}
    cwd, name = given.pop("cwd", None), asked.name or asked.orchestrator
    file, places = _as_file(given, call.run.name if call.run else "plan")
    async with in_turn(call):
        plan = await _meant(call, name, asked)
        if plan and cwd:
            await _check_same_repository(call, plan, call.cwd / cwd)
        try:
            made = await (
                extend(call, plan, file) if plan else from_file(call, file, cwd and call.cwd / cwd)
            )
        except BadInput as error:
            problems = [f"{places.get(line, '')}{problem}" for line, problem in error.problems]
            raise BadInput(error.code, "\n".join(problems) or error.message, error.next) from None
    if name and name != made.name:
        why = "A goal has one sub-plan" if plan and plan.goal else f"`{name}` is taken"
        made = replace(made, warnings=(f"{why}, so your plan is `{made.name}`.", *made.warnings))
    return tools.briefly(made)


async def _meant(call: Call, name: str | None, asked: tools.PlanCreate) -> Plan | None:
    """The plan that the call adds to, if it does not begin one."""
    repo = await call.repo()
    own, named = permissions.own_plan(call), call.store.plans.get(name or "")
    if named and permissions.coordinates(call, named):
        return named
    if own and (own.goal or not name or re.fullmatch(rf"{re.escape(name)}-\d+", own.name)):
        return own
    if not (named and permissions.on_the_board(call)) or named.abandoned:
        return None
    # A plan that is over, or in another repository, is meant only by what it could be given.
    graph = call.store.graphs[named.name]
    in_use = named.repo == repo and not (graph.steps and graph.finished)
    steps = [*(asked.steps or ()), *(asked.nodes or ())]
    return named if in_use or all("text" in step for step in steps) else None


async def _check_same_repository(call: Call, plan: Plan, folder: Path) -> None:
    place = await repository.locate(call.engine.git(folder, call.environment))
    if place and place.repo != plan.repo:
        raise BadInput(
            "other_repository",
            f"This would extend `{plan.name}`, which works in {plan.repo}, not in {place.repo}.",
            "Give those steps a `project`, or give a new plan its own `name`.",
        )


def _as_file(given: dict[str, Any], name: str) -> tuple[Upload, dict[int, str]]:
    """With each step and edge on a line of its own, so that a problem's line says which it is."""
    lines, places = ["{"], {}
    for key, value in given.items():
        if isinstance(value, list):
            lines.append(f'"{key}": [')
            for at, entry in enumerate(value):
                lines.append(f"{json.dumps(entry)},")
                places[len(lines)] = f"{key}[{at}]: "
            lines.append("],")
        else:
            lines.append(f'"{key}": {json.dumps(value)},')
    return Upload(f"{name.replace('/', '-')}.json", "\n".join([*lines, "}"]).encode()), places


async def _read(call: Call, file: Upload, existing: planfile.Existing) -> PlanSpec:
    call.check_open()
    settings = call.engine.reload_settings()
    existing = existing._replace(coordinator=call.run and call.run.name)
    return await asyncio.to_thread(planfile.read, file.name, file.data, settings, existing)


async def from_file(
    call: Call, file: Upload, cwd: Path | None = None, *, sandbox: bool = False
) -> views.PlanView:
    goal = permissions.own_step(call)
    inherited = goal and call.store.plans[goal.plan].defaults
    spec = await _read(
        call, file, planfile.Existing(defaults=inherited) if inherited else planfile.Existing()
    )
    spec = sandboxing.forced(spec) if sandbox else spec
    folder = call.run.workspace.path if call.run and goal else cwd or call.cwd
    return await create(call, spec, await Origin.of(call.engine.git(folder, call.environment)))


async def create(call: Call, spec: PlanSpec, origin: Origin) -> views.PlanView:
    call.check_open()
    if goal := permissions.own_step(call):
        permissions.check_holds(call, goal)
    spec = _as_confined_as_its_author(call, spec, origin.checkout)
    spec, warnings = await creation.kept_here(call.engine, spec, origin, spec.base)
    warnings += await _warnings(spec, origin)
    coordinator = call.parent and parents.active(call.engine, call.parent).id
    plan = await creation.create(
        call.engine,
        spec,
        origin,
        call.environment,
        coordinator=coordinator,
        goal=goal and goal.address,
    )
    graph = call.store.graphs[plan.name]
    warnings += sandboxing.warnings(graph, graph.steps)
    return replace(plan_view(call.store, plan), warnings=warnings)


async def extend(call: Call, plan: Plan, file: Upload) -> views.PlanView:
    engine, store = call.engine, call.store
    if not permissions.on_the_board(call):
        permissions.check_coordinates(call, plan)
    engine.check_rules(plan, "edited")
    had = [step.spec for step in store.graphs[plan.name].steps.values()]
    needs, joins = {s.name: s.needs for s in had}, {s.name: s.candidate_of for s in had}
    spec = await _read(call, file, planfile.Existing(plan.name, needs, plan.defaults, joins=joins))
    if guest := not permissions.coordinates(call, plan):
        permissions.check_only_text(plan, spec)
    origin = await origin_of(call, plan)
    spec = _as_confined_as_its_author(call, spec, plan.checkout)
    for name in (name for name, _ in spec.links if call.sandboxed):
        sandboxed_callers.check_may_feed(store.graphs[plan.name], name)
    if plan.sandbox and call.caller.is_agent:
        spec = sandboxing.forced(spec)
    sandbox = spec.sandbox or plan.sandbox
    spec, staying = await creation.kept_here(engine, spec, origin, plan.base)
    sites = await creation.survey(
        engine, spec.steps, origin, plan.base, call.environment, sandbox=sandbox
    )
    warnings, here = await _warnings(spec, origin), await call.repo() if guest else None
    warnings += staying
    subplans.check_open(store, plan := lookup.plan(call, plan.name))
    creation.check_priced(engine, spec, call.environment, plan)
    if spec.budget and spec.budget.tightened(plan.budget or spec.budget) != spec.budget:
        warnings += ("A later file cannot raise the plan's budget. `heeler budget` does that.",)
    with creation.kept_environment(engine, call.environment) as key, store.transaction():
        if spec.sandbox and spec.verify and not plan.sandbox:
            store.put_plan(replace(plan, sandbox=True), "plan.sandboxed")
        creation.add(engine, plan, spec, sites, key)
        for added in spec.steps if guest else ():
            step = store.graphs[plan.name].steps[added.name]
            transitions.logged(store, step, permissions.name_of(call), "added it")
    changed = {*(step.name for step in spec.steps), *(name for name, _ in spec.links)}
    warnings += sandboxing.warnings(store.graphs[plan.name], changed)
    if guest and plan.repo != here:
        warnings += (f"`{plan.name}` is somebody else's plan, and works in {plan.repo}.",)
    return replace(plan_view(store, store.plans[plan.name]), warnings=warnings)


def _as_confined_as_its_author(call: Call, spec: PlanSpec, checkout: str) -> PlanSpec:
    if not (call.run and call.sandboxed):
        return spec
    sandboxed_callers.check_places(call.run, checkout, spec.steps)
    return sandboxing.forced(spec)


async def origin_of(call: Call, plan: Plan) -> Origin:
    """Its checkout may have been a worktree that is gone by now."""
    folder = plan.checkout if Path(plan.checkout).is_dir() else plan.repo
    return await Origin.of(call.engine.git(folder, call.environment))


async def _warnings(spec: PlanSpec, origin: Origin) -> tuple[str, ...]:
    renamed = [f"`{was}` was taken, so that step is `{now}`." for was, now in spec.renamed.items()]
    isolated = (
        each for each in spec.steps if each.workspace == "worktree" and each.started_by_gater
    )
    found: list[str] = []
    for project in dict.fromkeys(step.project for step in isolated):
        there = await creation.project_origin(origin, project) if project else origin
        base = spec.base if there.repo == origin.repo else None
        found += await there.warnings(base) if there.in_repository else ()
    return (*renamed, *dict.fromkeys(found))
