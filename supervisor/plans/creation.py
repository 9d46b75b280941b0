"""Creates a plan from its spec, whole or not at all."""

import secrets
from collections.abc import Mapping

from ...recovery.errors import BadInput
from ...recovery.journal import now
from .. import environments, text
from ..agents import catalog
from ..engine import Engine
from ..runs.origin import Origin
from ..system.git import repository
from . import moves, ordering
from .records import Plan, PlanSpec, Step


async def create(
    engine: Engine, spec: PlanSpec, origin: Origin, environment: Mapping[str, str]
) -> Plan:
    store = engine.store
    working = [step for step in spec.steps if step.kind != "gate"]
    for profile, agent in dict.fromkeys((step.profile, step.agent) for step in working):
        catalog.choose(engine.settings, environment, profile or "worker", agent, None)
    base_commit, branches = None, []
    if spec.base or any(step.workspace == "worktree" for step in working):
        base_commit = await origin.base_commit(spec.base)
        branches = await repository.branches(origin.git, "heeler/")
    # Case is ignored, because branches and folders differ only by it on some file systems.
    used = {branch.split("/")[1].lower() for branch in branches}
    used |= {"runs", *(plan.slug.lower() for plan in store.plans.values())}
    slug = text.unique(text.slug(spec.name), lambda candidate: candidate.lower() in used)
    name = spec.name + slug.removeprefix(text.slug(spec.name))
    if name in store.plans:
        raise BadInput("name_taken", f"There is already a plan `{name}`.", "Choose another name.")
    plan = Plan(
        name=name,
        slug=slug,
        repo=origin.repo,
        checkout=origin.checkout,
        base=spec.base or origin.branch,
        base_commit=base_commit,
        parallel=spec.parallel or engine.settings.limits.working_steps,
        created=now(),
    )
    key = keep_environment(engine, environment)
    try:
        _store(engine, plan, spec, key)
    except BaseException:
        environments.forget(engine.home, key)
        raise
    return plan


def keep_environment(engine: Engine, environment: Mapping[str, str]) -> str:
    key = f"plan-{secrets.token_hex(8)}"
    environments.keep(engine.home, key, environment)
    return key


def _store(engine: Engine, plan: Plan, spec: PlanSpec, environment: str) -> None:
    store = engine.store
    stages = ordering.stages(spec.steps)
    slugs: set[str] = set()
    with store.transaction():
        store.put_plan(plan, "plan.created", repo=plan.repo, base=plan.base_commit)
        graph = store.graphs[plan.name]
        for step in spec.steps:
            slug = text.unique(text.slug(step.name), lambda candidate: candidate.lower() in slugs)
            slugs.add(slug.lower())
            status, _ = moves.standing([graph.steps[name] for name in step.needs])
            record = Step(
                plan=plan.name,
                spec=step,
                slug=slug,
                stage=stages[step.name],
                status=status,
                environment=environment,
            )
            store.put_step(record, f"step.{status}")
