"""Creates a workflow's plan: every stage but the fan-outs, and the snapshot for those."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..engine import Engine
from ..plans import creation
from ..plans.records import Plan, PlanSpec
from ..runs.origin import Origin
from . import compiling
from .records import Snapshot


async def launch(
    engine: Engine,
    snapshot: Snapshot,
    origin: Origin,
    environment: Mapping[str, str],
    coordinator: str | None,
) -> tuple[Plan, list[str]]:
    """The plan, and warnings."""
    store, stages = engine.store, list(snapshot.template.stages.values())
    steps = tuple(compiling.steps(snapshot, {}, stages, engine.settings.limits))
    outlines = tuple(compiling.outline(snapshot, stage) for stage in stages)
    projects = dict.fromkeys(each.project for each in outlines if each.project)
    checkouts = [await Origin.of(origin.git.at(folder)) for folder in projects]
    warnings = [w for each in checkouts if each.in_repository for w in await each.warnings()]
    # A plan has one base in its own repository, which must be that of the checkout it was given.
    origin = next((each for each in checkouts if each.repo == origin.repo), origin)
    spec = PlanSpec(name=snapshot.template.name, steps=outlines)
    plan, sites = await creation.draft(engine, spec, origin, environment)
    snapshot = replace(snapshot, sites={project or "": site for project, site in sites.items()})
    plan = replace(plan, kind="workflow", workflow=snapshot, coordinator=coordinator)
    with creation.kept_environment(engine, environment) as key, store.transaction():
        store.put_plan(plan, "plan.created", repo=plan.repo, base=plan.base_commit)
        creation.add(engine, plan, replace(spec, steps=steps), sites, key)
    return store.plans[plan.name], warnings
