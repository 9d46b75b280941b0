"""Creates a plan from its spec, or adds a spec's steps to one: whole or not at all."""

import os.path
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from ...recovery.errors import BadInput, Refused
from ...recovery.journal import now
from .. import environments, text
from ..engine import Engine
from ..engine.budgets import in_dollars
from ..engine.store import Store
from ..model.hosts import ANY, LOCAL
from ..model.plans import Plan, PlanSpec
from ..model.spending import Budget
from ..model.steps import Step, StepSpec, StepStatus
from ..runs import hosts
from ..system.git import remotes, repository
from ..workspaces import confinement, repo_config
from ..workspaces.origin import Origin
from . import budgets, edges, hosting, planfile, sandboxing, subplans, transitions


class Site(NamedTuple):
    """Where the steps with one `project` work."""

    repo: str
    checkout: str
    base: str | None
    commit: str | None


Sites = dict[str | None, Site]


async def survey(
    engine: Engine,
    steps: Sequence[StepSpec],
    origin: Origin,
    base: str | None,
    environment: Mapping[str, str],
    *,
    sandbox: bool = False,
) -> Sites:
    """Check that these steps can be started, and find the commits that they start from."""
    started = [step for step in steps if step.started_by_gater]
    await hosting.check(engine, started, environment)
    away = {s.name: s for s in started if hosting.wanted(engine.settings, s) != LOCAL}
    confined = [s for s in steps if sandboxing.is_wanted(engine.settings, s, by_default=sandbox)]
    if any(step.name not in away for step in confined):
        await confinement.check_available(engine, environment)
    sites: Sites = {}
    for project in dict.fromkeys([None, *(step.project for step in steps)]):
        there = await project_origin(origin, project) if project else origin
        wanted = base if there.repo == origin.repo else None
        isolated = any(each.project == project and each.workspace == "worktree" for each in started)
        if isolated:
            repo_config.trusted(engine.home, there.repo, there.checkout)
        if any(each.project == project for each in confined):
            repo_config.grants(engine.home, there.repo, there.checkout)
        if wanted or isolated:
            commit = await there.base_commit(wanted)
        else:
            commit = await repository.resolve(there.git)
        sent = (s for s in away.values() if s.project == project and s.workspace == "worktree")
        if commit and engine.settings.hosts and any(sent):
            await hosts.check_portable(there.git, commit)
        sites[project] = Site(there.repo, there.checkout, wanted or there.branch, commit)
    return sites


async def kept_here(
    engine: Engine, spec: PlanSpec, origin: Origin, base: str | None
) -> tuple[PlanSpec, tuple[str, ...]]:
    """Steps that cannot go where the whole plan is sent work here. Also returns what to say."""
    settings, usual = engine.settings, spec.defaults.host
    away = [step for step in spec.steps if hosting.asked_for(settings, step, usual) != LOCAL]
    whys = {step.name: hosting.why_local(settings, step) for step in away}
    free = [s for s in away if s.workspace == "worktree" and s.host in (None, ANY, usual)]
    for project in dict.fromkeys(step.project for step in free):
        there = await project_origin(origin, project) if project else origin
        commit = (base if there.repo == origin.repo else None) or "HEAD"
        if not await hosts.is_portable(there.git, commit):
            whys |= {step.name: hosts.NOT_PORTABLE for step in free if step.project == project}
    steps = (
        replace(step, host=LOCAL) if whys.get(step.name) == hosts.NOT_PORTABLE else step
        for step in spec.steps
    )
    said = []
    for why in dict.fromkeys(filter(None, whys.values())):
        names = text.listed([f"`{name}`" for name in whys if whys[name] == why])
        said.append(f"{names} will work on this machine. {why}")
    return replace(spec, steps=tuple(steps)), tuple(said)


async def project_origin(origin: Origin, project: str) -> Origin:
    folder = os.path.join(origin.checkout, os.path.expanduser(project))  # noqa: PTH111, PTH118
    if not (there := await Origin.of(origin.git.at(folder))).in_repository:
        raise BadInput("no_repository", f"The project {folder} is not a git repository.")
    return there


async def create(
    engine: Engine,
    spec: PlanSpec,
    origin: Origin,
    environment: Mapping[str, str],
    *,
    coordinator: str | None = None,
    goal: str | None = None,
) -> Plan:
    plan, sites = await draft(engine, spec, origin, environment)
    plan = replace(plan, coordinator=None if goal else coordinator, goal=goal)
    store = engine.store
    with kept_environment(engine, environment) as key, store.transaction():
        if goal:
            if (step := store.step(goal)).sub_plan:
                raise Refused("has_sub_plan", f"`{goal}` has a sub-plan already: {step.sub_plan}.")
            store.put_step(replace(step, sub_plan=plan.name), "step.sub_plan", sub_plan=plan.name)
        store.put_plan(plan, "plan.created", repo=plan.repo, base=plan.base_commit)
        check_priced(engine, spec, environment, plan)
        add(engine, plan, spec, sites, key)
    return store.plans[plan.name]


async def draft(
    engine: Engine, spec: PlanSpec, origin: Origin, environment: Mapping[str, str]
) -> tuple[Plan, Sites]:
    """A plan with a name of its own, which must be stored before anything is awaited."""
    store = engine.store
    sites = await survey(engine, spec.steps, origin, spec.base, environment, sandbox=spec.sandbox)
    check_priced(engine, spec, environment)
    remote = await remotes.organisation(origin.git) if origin.in_repository else None
    # Case is ignored, because branches and folders differ only by it on some file systems.
    used = {"runs"}
    for site in (site for site in sites.values() if site.commit):
        branches = await repository.branches(origin.git.at(site.checkout), "heeler/")
        used |= {branch.split("/")[1].lower() for branch in branches}
    used |= {plan.slug.lower() for plan in store.plans.values()}
    slug = text.unique(text.slug(spec.name), lambda candidate: candidate.lower() in used)
    name = spec.name + slug.removeprefix(text.slug(spec.name))
    if name in store.plans:
        raise BadInput("name_taken", f"There is already a plan `{name}`.", "Choose another name.")
    plan = Plan(
        name=name,
        slug=slug,
        repo=origin.repo,
        checkout=origin.checkout,
        subfolder=origin.subfolder,
        base=sites[None].base,
        base_commit=sites[None].commit,
        parallel=spec.parallel or engine.settings.limits.working_steps,
        defaults=spec.defaults,
        verify=spec.verify,
        sandbox=spec.sandbox,
        budget=spec.budget,
        organisation=remote,
        created=now(),
    )
    return plan, sites


def check_priced(
    engine: Engine, spec: PlanSpec, environment: Mapping[str, str], plan: Plan | None = None
) -> None:
    """`plan` is the one that the steps join."""
    above = engine.store.ledger.payers_of_plan(plan) if plan else ()
    capped = bool(spec.budget and spec.budget.usd) or in_dollars(engine.store, above)
    budgets.check_priced(engine.settings, spec.steps, spec.defaults, environment, in_dollars=capped)


@contextmanager
def kept_environment(engine: Engine, environment: Mapping[str, str]) -> Iterator[str]:
    """Its key. The file goes again unless the block ends well."""
    key = f"plan-{secrets.token_hex(8)}"
    environments.keep(engine.home, key, environment)
    try:
        yield key
    except BaseException:
        environments.forget(engine.home, key)
        raise


def add(engine: Engine, plan: Plan, spec: PlanSpec, sites: Sites, environment: str) -> None:
    store = engine.store
    graph = store.graphs[plan.name]
    check_limits(engine, plan, spec.steps)
    slugs = {step.slug.lower() for step in graph.steps.values()}
    with store.transaction():
        plan = store.plans[plan.name]
        # A later file can add checks, and never take one away.
        if more := [command for command in spec.verify if command not in plan.verify]:
            plan = replace(plan, verify=(*plan.verify, *more), together=None)
            store.put_plan(plan, "plan.verify", verify=plan.verify)
        # Likewise it can lower a budget, and never raise one.
        if spec.budget and (least := spec.budget.tightened(plan.budget or Budget())) != plan.budget:
            plan = replace(plan, budget=least)
            store.put_plan(plan, "plan.budget", usd=least.usd, tokens=least.tokens)
        for written in spec.steps:
            if written.name in graph.steps:
                raise Refused("name_taken", f"`{written.name}` was added meanwhile.", "Try again.")
            # Whoever judges candidates reads their work.
            judged = any(graph.steps[name].spec.sandbox for name in written.candidates)
            usual = judged or plan.sandbox or spec.sandbox
            written = sandboxing.settled(engine.settings, written, by_default=usual)
            slug = text.unique(text.slug(written.name), lambda each: each.lower() in slugs)
            slugs.add(slug.lower())
            step = Step(
                plan=plan.name,
                spec=replace(written, needs=edges.through_dropped(graph, written.needs)),
                slug=slug,
                status=StepStatus.WAITING,
                environment=environment,
                repo=plan.repo,
            )
            step = sited(store, step, sites)
            status, held_by = transitions.standing(graph, step)
            store.put_step(replace(step, status=status, held_by=held_by), f"step.{status}")
        for name, blocker in spec.links:
            edges.link(store, graph.steps[name], graph.steps[blocker])


def sited(store: Store, step: Step, sites: Sites) -> Step:
    """The step in its project's repository, which the plan then knows of."""
    site, plan = sites[step.spec.project], store.plans[step.plan]
    repo = site.repo
    if repo != plan.repo and repo not in plan.bases:
        store.put_plan(
            replace(plan, bases=plan.bases | {repo: site.base}), "plan.project", repo=repo
        )
    spec = replace(step.spec, project=step.spec.project and site.checkout)
    return replace(step, spec=spec, repo=repo, base=site.commit)


def check_limits(engine: Engine, plan: Plan, new: Sequence[StepSpec]) -> None:
    store, limits = engine.store, engine.settings.limits
    names = store.graphs[plan.name].steps.keys() | {step.name for step in new}
    planfile.check_count("The plan would have", len(names), limits)
    goal = next((step.name for step in new if step.kind == "goal"), None)
    if goal and len(subplans.lineage(store, plan)) >= limits.depth:
        raise Refused(
            "limit",
            f"The goal `{goal}` would nest plans deeper than the limit of {limits.depth}.",
            "Make it a `prompt` step, or raise limits.depth in the configuration.",
        )
