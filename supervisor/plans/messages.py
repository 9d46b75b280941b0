"""Messages between a plan's coordinator and its steps: kept in inboxes, and delivered."""

import secrets
import shlex
from collections.abc import Iterable

from msgspec.structs import replace

from ...recovery.journal import now
from ..delegation import transitions
from ..engine.store import Store
from ..model.graph import Graph
from ..model.plans import Message, Plan
from ..model.runs import OPERATOR
from ..model.steps import Step
from ..text import listed
from . import subplans

HEELER, COORDINATOR = "heeler", "coordinator"

_LONGEST_SUMMARY = 200


def coordinator_of(plan: Plan) -> str:
    return plan.goal or plan.coordinator or OPERATOR


def reaches_operator(store: Store, to: str) -> bool:
    """Nobody else is there to read that inbox."""
    if "/" in to:
        step = store.step(to)
        if step.spec.kind == "text":
            return not (step.holder and step.holder.parent)
        return step.spec.kind == "goal" and step.status.mendable
    return to not in store.held_parents and to not in store.runs


def post(
    store: Store,
    plan: str,
    sender: str,
    to: str,
    body: str,
    *,
    about: str | None,
    summary: str = "",
) -> Message:
    message = Message(
        id=f"m{secrets.token_hex(6)}",
        plan=plan,
        sender=sender,
        to=to,
        about=about,
        summary=" ".join((summary or body.strip().partition("\n")[0]).split())[:_LONGEST_SUMMARY],
        body=body,
        time=now(),
    )
    with store.transaction():
        store.put_message(message, "message.sent")
        if receiver := _receiver(store, to):
            transitions.queue_message(store, message.id, receiver)
    return message


def _receiver(store: Store, to: str) -> str | None:
    """A step that has nobody at work gets its messages in its next prompt."""
    if "/" not in to:
        return to if to in store.parents or to in store.runs else None
    step = store.step(to)
    if step.holder:
        return step.holder.parent
    at_work = step.run and step.phase in ("running", "verifying")
    return step.run if at_work and store.runs[step.run or ""].state.live else None


def tell_holder(store: Store, step: Step, news: str) -> None:
    """Call it before the step is taken from whoever holds it."""
    if step.held_by_whom:
        to = (step.holder and step.holder.parent) or step.address
        body = f"{news} It is no longer yours: stop work on it, and end your turn."
        told = post(store, step.plan, HEELER, to, body, about=step.address, summary=news)
        # It is not for whoever has the step next.
        mark(store, [told], read=False)


def tell_coordinator(store: Store, step: Step, summary: str, body: str) -> None:
    """The operator learns the same from the cockpit and `plan wait`."""
    plan = store.plans[step.plan]
    if (to := coordinator_of(plan)) != OPERATOR and not plan.abandoned:
        post(
            store, plan.name, HEELER, to, f"{summary}\n{body}", about=step.address, summary=summary
        )


def report(store: Store, was: Step, step: Step) -> None:
    """Tell the coordinator of a change that it must act on."""
    graph, plan = store.graphs[step.plan], store.plans[step.plan]
    if step.status is was.status:
        return
    if step.interrupted:
        again = f"The user can continue it with `heeler revive {shlex.quote(step.address)}`."
        tell_coordinator(store, step, f"{step.address} was interrupted.", f"{step.reason} {again}")
    elif step.status.mendable:
        waiting = ", ".join(graph.dependents(step.name)[:20]) or "nothing"
        advice = f"It holds up {waiting}. You can retry, update or cancel it, or message its agent."
        tell_coordinator(
            store, step, f"{step.address} is {step.status}.", f"{step.reason}\n{advice}"
        )
    elif not step.status.satisfied or was.status.satisfied:
        pass
    elif (stale := _left_stale(graph, step)) and not subplans.refreshing(store, plan):
        advice = f"Bring it up to date with `plan_refresh`: {listed(stale)}."
        tell_coordinator(store, step, f"The plan {plan.name} has stale work.", advice)
    elif graph.finished and not subplans.due_for_refresh(store, plan):
        then = "Say that your own step is done." if plan.goal else "Check it, and land it."
        if any(each.following and each.following.in_hand for each in plan.pull_requests):
            then = "It has answered feedback on its pull request, and Heeler will push that."
        tell_coordinator(store, step, f"The plan {plan.name} is done.", then)


def _left_stale(graph: Graph, ended: Step) -> list[str]:
    """The finished steps that are built on older work of this one, and itself if it is stale."""
    names = [ended.name] * bool(ended.stale) + graph.built_on(ended.name)
    return [name for name in names if graph.steps[name].status.satisfied]


def unprompted(store: Store, step: Step) -> list[Message]:
    """What its next prompt must carry."""
    return [each for each in store.inbox(step.address) if not (each.read or each.prompted)]


def mark(store: Store, messages: Iterable[Message], *, read: bool) -> None:
    with store.transaction():
        for message in messages:
            marked = replace(message, read=True) if read else replace(message, prompted=True)
            if marked != message:
                store.put_message(marked, None)
