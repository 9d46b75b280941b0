"""Which plans and steps a caller has a say over."""

from ...recovery.errors import Refused
from ..model.plans import Plan, PlanSpec
from ..model.steps import Step
from ..plans import stepfile, subplans
from .calls import Call

# Every other key runs a command, starts an agent or moves the work somewhere else.
_BOARD_KEYS = ("name", "text", "title", "needs", "touches")


def own_step(call: Call) -> Step | None:
    return call.store.step_of(call.run) if call.run else None


def own_plan(call: Call) -> Plan | None:
    """The plan that the caller coordinates: its goal's sub-plan, or the last that it made."""
    plans = call.store.plans
    if step := own_step(call):
        return plans[step.sub_plan] if step.sub_plan else None
    made = (plan for plan in reversed(plans.values()) if not (plan.abandoned or plan.kind))
    return next((plan for plan in made if call.parent and plan.coordinator == call.parent.id), None)


def coordinates(call: Call, plan: Plan) -> bool:
    """The operator coordinates every plan, and an agent its own with their sub-plans."""
    if not call.by_agent:
        return True
    step, parent = own_step(call), call.parent
    return any(
        (parent and each.coordinator == parent.id)
        or (step and call.run and each.goal == step.address and step.run == call.run.id)
        for each in subplans.lineage(call.store, plan)
    )


def check_coordinates(call: Call, plan: Plan | Step) -> None:
    plan = plan if isinstance(plan, Plan) else call.store.plans[plan.plan]
    if not coordinates(call, plan):
        raise Refused(
            "not_yours",
            f"Only its coordinator or the operator may change the plan `{plan.name}`.",
            "Send your coordinator a message, or ask the operator.",
        )


def on_the_board(call: Call) -> bool:
    """It may put `text` steps on any plan. A goal's agent has a plan of its own for that."""
    return bool(call.parent) and not own_step(call)


def check_only_text(plan: Plan, spec: PlanSpec) -> None:
    """For what an agent adds to a plan that it does not coordinate."""
    faults = ["a `verify` for the plan"] * bool(spec.verify)
    faults += ["a `budget` for the plan"] * bool(spec.budget)
    faults += [f"a new blocker for `{name}`" for name, _ in spec.links]
    for step in spec.steps:
        if step.kind != "text":
            faults.append(f"the {step.kind} step `{step.name}`")
        else:
            beyond = (key for key in stepfile.written(step) if key not in _BOARD_KEYS)
            faults += [f"`{key}` in `{step.name}`" for key in beyond]
    if faults:
        raise Refused(
            "not_yours",
            f"You do not coordinate `{plan.name}`, so you cannot add {faults[0]}.",
            f"You may add `text` steps with only these keys: {', '.join(_BOARD_KEYS)}. "
            "For a plan of your own, choose another name.",
        )


def holds(call: Call, step: Step) -> bool:
    if step.holder:
        return bool(call.parent and step.holder.parent == call.parent.id)
    return bool(call.run and call.run.id == step.run)


def check_holds(call: Call, step: Step) -> None:
    """The operator may act for whoever holds a step."""
    if call.by_agent and not holds(call, step):
        last = f" Its log ends: {step.log[-1].text}" if step.log else ""
        raise Refused("not_yours", f"`{step.address}` is {step.status}, and not held by you.{last}")


def name_of(call: Call) -> str:
    """Who a line in a log is from."""
    if call.run:
        return call.run.id
    return "agent" if call.caller.is_agent else "operator"
