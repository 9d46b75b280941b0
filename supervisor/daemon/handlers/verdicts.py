"""Operations of whoever judges work: a verdict on a step, and the pick among candidates."""

import shlex

from msgspec.structs import replace

from ....recovery.errors import Refused
from ...api import operations, views
from ...model.runs import OPERATOR
from ...model.steps import Step
from ...plans import candidates, flow, holdups, reviews, subplans
from .. import lookup
from ..calls import Call
from ..plan_views import shown


async def verdict(call: Call, asked: operations.StepVerdict) -> views.StepView:
    call.check_size("The note", asked.note.encode())
    step, accepted = lookup.step(call, asked.step), asked.verdict == "accept"
    if not step.spec.review:
        raise Refused("no_review", f"`{step.address}` has no `review`, so it takes no verdict.")
    by = _judge(call, step, "Only its reviewer or the operator may give a verdict on")
    if not (reviews.is_due(step) or (by == OPERATOR and accepted and reviews.has_blocked(step))):
        again = f"To send it back: heeler message send {shlex.quote(step.address)} TEXT"
        raise Refused(
            "wrong_status",
            f"`{step.address}` is not under review.",
            again if step.status.mendable else None,
        )
    reviews.decide(call.store, step, by, accepted=accepted, note=asked.note)
    return shown(call, step)


def _judge(call: Call, step: Step, only: str) -> str:
    """Who it is that judges: the operator, or the reviewer by its profile."""
    if not call.caller.is_agent:
        return OPERATOR
    if not (call.run and call.run.reviews == step.address):
        raise Refused("operator_only", f"{only} `{step.address}`.", "Ask the operator to do it.")
    if not reviews.was_asked(call.store, step, call.run):
        raise Refused(
            "not_asked",
            f"`{step.address}` awaits no verdict of yours, or has changed since you were asked.",
            "End your turn. You are told if it needs you again.",
        )
    return call.run.profile


async def pick(call: Call, asked: operations.Pick) -> views.StepView:
    call.check_size("The note", asked.note.encode())
    store, chosen = call.store, lookup.step(call, asked.candidate)
    join = candidates.join_of(store, chosen)
    if join.picked == chosen.name and flow.has_work(join):
        return shown(call, join)
    by = _judge(call, join, "Only the operator, or a judge that the plan names, may pick for")
    subplans.check_open(store, store.plans[join.plan])
    if not flow.has_work(chosen):
        raise lookup.wrong_status(chosen, "be picked")
    if store.graphs[join.plan].outdated_before(join):
        raise Refused(
            "stale", f"The work behind `{join.address}` is stale.", holdups.advice(join.plan)
        )
    with store.transaction():
        if by != OPERATOR:
            store.put_step(replace(join, review=replace(join.review, awaits=None)), "step.verdict")
        return shown(call, candidates.pick(store, chosen, by, asked.note))
