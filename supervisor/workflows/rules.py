"""The rules of a workflow's plan: a source's list is checked, and then becomes steps."""

import shlex

from msgspec.structs import replace

from ...recovery.errors import Refused
from ..engine import Engine, rules
from ..engine.store import Store
from ..model.plans import Plan, PlanSpec
from ..model.steps import Step, StepSpec, StepStatus
from ..model.workflows import Item, Shape, Snapshot, Stage
from ..plans import creation, edges, flow, planfile, transitions
from . import compiler, values
from .lists import checked_items, request


class WorkflowRules(rules.Rules):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def task(self, step: Step) -> str:
        shape = _shape(self._engine.store, step) if step.spec.kind != "run" else None
        return f"{step.spec.text}\n\n{request(shape)}" if shape else step.spec.text

    async def checked(self, step: Step) -> Step:
        if shape := _shape(self._engine.store, step):
            _admit(self._engine, step, shape)
        return step

    def moved(self, was: Step, step: Step) -> None:
        store = self._engine.store
        plan, shape = store.plans[step.plan], _shape(store, step)
        if not shape or plan.abandoned or flow.has_work(was):
            return
        if step.status is StepStatus.DROPPED and step.name not in plan.lists:
            _fan_out(self._engine, step, [], [])
        elif flow.has_work(step):
            try:
                admitted = _admit(self._engine, step, shape)
            except Refused as error:
                # The plan may have changed since the check, as while `verify` ran.
                transitions.move(store, step, StepStatus.FAILED, by_hand=True, reason=error.message)
            else:
                _fan_out(self._engine, step, *admitted)

    def check(self, plan: Plan, step: Step | None, change: rules.Change) -> None:
        if change in ("edited", "set by hand"):
            _check_settled(plan, step)
        elif change == "done by hand" and step and (shape := _shape(self._engine.store, step)):
            try:
                _admit(self._engine, step, shape)
            except Refused as error:
                raise Refused(
                    error.code,
                    f"`{step.address}` cannot be done without its list. {error.message}",
                    "Give that with `heeler step done --metadata` while it works, or go on "
                    f"without one: heeler step set {shlex.quote(step.address)} dropped",
                ) from None


def snapshot_of(plan: Plan) -> Snapshot:
    if not plan.workflow:
        raise Refused(
            "not_a_workflow",
            f"The plan `{plan.name}` was not started from a template.",
            "Use the `heeler plan` commands.",
        )
    return plan.workflow


def _shape(store: Store, step: Step) -> Shape | None:
    stage = snapshot_of(store.plans[step.plan]).template.stages.get(step.name)
    return stage.shape if stage else None


def _check_settled(plan: Plan, step: Step | None) -> None:
    """An edit could let a step start before the fan-out that it waits for, or take its names."""
    template = snapshot_of(plan).template
    pending = [each for each in template.stages.values() if compiler.is_pending(each, plan.lists)]
    for stage, fan_out in compiler.beyond(template, pending).items() if step else ():
        if step and step.name in compiler.names(template.stages[stage], plan.lists):
            raise _too_early(f"`{step.address}` cannot be changed", template.stages[fan_out])
    if pending and not step:
        raise _too_early(f"No steps can be added to `{plan.name}`", pending[0])


def _too_early(what: str, fan_out: Stage) -> Refused:
    assert fan_out.expand
    return Refused(
        "fan_out_pending",
        f"{what} before the fan-out `{fan_out.id}` exists.",
        f"Wait until `{fan_out.expand.source}` is done, or cancel that.",
    )


def _admit(engine: Engine, source: Step, shape: Shape) -> tuple[list[Item], list[StepSpec]]:
    """A source's list and the steps that it adds, or `Refused`."""
    plan, graph = engine.store.plans[source.plan], engine.store.graphs[source.plan]
    snapshot = snapshot_of(plan)
    items = checked_items(shape, source.handoff.metadata if source.handoff else {})
    fan_outs = snapshot.template.fan_outs(source.name)
    if fan_outs and source.name in plan.lists:
        _check_grows(engine.store, source, shape, items)
    had = {name for stage in fan_outs for name in compiler.names(stage, plan.lists)}
    lists, limits = {**plan.lists, source.name: items}, engine.settings.limits
    planfile.check_count("The list would make", len(items) * len(fan_outs), limits)
    every = compiler.steps(snapshot, lists, fan_outs, limits)
    new = [spec for spec in every if spec.name not in had]
    creation.check_limits(engine, plan, new)
    for spec in new:
        if spec.name in graph.steps:
            raise Refused("name_taken", f"The plan has another step named `{spec.name}`.")
    return items, new


def _check_grows(store: Store, source: Step, shape: Shape, items: list[Item]) -> None:
    """A source that was reopened. Its earlier items have steps, which may hold work."""
    plan, graph = store.plans[source.plan], store.graphs[source.plan]
    template, earlier = snapshot_of(plan).template, plan.lists[source.name]
    if items[: len(earlier)] != earlier:
        raise Refused(
            "list_changed",
            f"Steps were made from `{shape.key}`, so it must still begin with the same items: "
            f"{values.as_text(earlier)}",
            "Add new items at the end. Say in the summary which steps should be cancelled.",
        )
    later = compiler.beyond(template, template.fan_outs(source.name)) if items != earlier else ()
    for name in (n for each in later for n in compiler.names(template.stages[each], plan.lists)):
        if not ((status := graph.steps[name].status).unstarted or status.mendable):
            raise Refused(
                "list_changed",
                f"`{shape.key}` cannot grow: `{name}`, which waits for all of it, is {status}.",
                f"Give only its first {len(earlier)} items, and name the others in the summary.",
            )


def _fan_out(engine: Engine, source: Step, items: list[Item], new: list[StepSpec]) -> None:
    store = engine.store
    plan, graph = store.plans[source.plan], store.graphs[source.plan]
    snapshot, lists = snapshot_of(plan), {**plan.lists, source.name: items}
    if lists == plan.lists:
        return
    template = snapshot.template
    before, after = compiler.blockers(template, plan.lists), compiler.blockers(template, lists)
    store.put_plan(replace(plan, lists=lists), "plan.fanned", source=source.name, steps=len(new))
    sites = {project or None: creation.Site(*site) for project, site in snapshot.sites.items()}
    # Their tasks hold what the source has written.
    added = PlanSpec(name=plan.name, steps=tuple(new), sandbox=bool(source.spec.sandbox))
    creation.add(engine, plan, added, sites, source.environment)
    for stage in (each for each in template.stages.values() if before[each.id] != after[each.id]):
        stand_ins = {*before[stage.id]} - {*after[stage.id]}
        for step in (graph.steps[name] for name in compiler.names(stage, plan.lists)):
            kept = (name for name in step.spec.needs if name not in stand_ins)
            needs = edges.through_dropped(graph, (*after[stage.id], *kept))
            edges.rewire(store, step, needs, "step.linked", through=source.name)


def relink(store: Store, plan: Plan) -> list[str]:
    """Give the steps that have not started every blocker that the template gives them."""
    template, graph = snapshot_of(plan).template, store.graphs[plan.name]
    wanted = compiler.blockers(template, plan.lists)
    missing = [
        (name, blocker)
        for stage in template.stages.values()
        for name in compiler.names(stage, plan.lists)
        if (step := graph.steps[name]).status.unstarted or step.status.mendable
        for blocker in wanted[stage.id]
        if blocker not in step.spec.needs
    ]
    with store.transaction():
        for name, blocker in missing:
            edges.link(store, graph.steps[name], graph.steps[blocker])
    return list(dict.fromkeys(name for name, _ in missing))
