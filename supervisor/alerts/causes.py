"""Decides what about a run, a step, a plan or a host needs the operator, and what to do."""

import hashlib
import shlex
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ...recovery.journal import now
from ..api.views import PlanView, PullRequestView, RunView, StepView
from ..display.steps import remedies
from ..model.alerts import Alert, AlertKind
from ..model.allowances import zoned_time
from ..model.hosts import give_up
from ..model.permissions import Permission
from ..model.plans import PlanState, Together
from ..model.pull_requests import PullState
from ..model.runs import Outcome, RunState
from ..model.steps import ASKS, StepStatus
from ..text import because, listed, plural, tail

_LONGEST_RESULT = 280


class Cause(NamedTuple):
    name: str
    """Tells it from its subject's other causes. When it changes, the alert is a new one."""
    kind: AlertKind
    message: str
    next: str | None
    news: bool = False
    permission: Permission | None = None
    apart: bool = False
    lapsed: bool = False


def of_run(run: RunView, at: datetime, dialogs: int = 0, origin: str | None = None) -> list[Alert]:
    """For a run that has not been revived, tried again or replaced.

    Its pull request outlasts it, so that alert is named for `origin`, its conversation's first run.
    """
    if run.plan and run.step:
        title, about = f"{run.plan}/{run.step}", {"plan": run.plan, "step": run.step}
    else:
        title, about = run.label, {}
    about |= {"repo": run.repo, "run": run.id}
    return [
        *_alerts(_of_pull_request(run.pull_request), origin or run.id, title, at, **about),
        *_alerts(_of_run(run, dialogs), run.id, title, at, **about),
    ]


def of_step(step: StepView, at: datetime) -> list[Alert]:
    about = {"repo": step.repo, "plan": step.plan, "step": step.name, "run": step.run}
    return _alerts(_of_step(step), step.address, step.address, at, **about)


def of_plan(plan: PlanView, steps: int, at: datetime, *, went_on: bool = False) -> list[Alert]:
    """Its view need not list its steps, of which it has that many.

    `went_on` says that it has done more since it last landed, which is for the operator to land.
    """
    causes = _of_plan(plan, steps, landed=bool(plan.landings) and not went_on)
    return _alerts(causes, f"{plan.name}/", plan.name, at, repo=plan.repo, plan=plan.name)


def of_silent_host(name: str, at: datetime) -> list[Alert]:
    message = (
        f"{name} does not answer, and `heeler hosts` says why. Its work goes on, and is collected "
        "when it is back. Giving it up starts its steps again elsewhere."
    )
    cause = Cause("silent", "failure", message, give_up(name))
    return _alerts(iter([cause]), f"host {name}", f"The host {name}", at)


def _alerts(
    causes: Iterator[Cause], source: str, title: str, at: datetime, **about: Any
) -> list[Alert]:
    return [
        Alert(
            id=f"{source}: {cause.name}",
            kind=cause.kind,
            title=title,
            message=cause.message,
            next=cause.next,
            news=cause.news,
            permission=cause.permission,
            apart=cause.apart,
            lapsed=cause.lapsed,
            raised=at,
            **about,
        )
        for cause in causes
    ]


def _of_run(run: RunView, dialogs: int) -> Iterator[Cause]:
    if run.over_budget:
        if not run.plan:  # Or its step says so.
            name = f"budget {run.turn}"
            yield Cause(name, "budget", because("Stopped", run.reason), run.over_budget.next)
    elif run.state is RunState.BLOCKED:
        name = f"blocked {dialogs} {_digest(run.reason)}"
        if request := run.permission:
            answer = request.how_to_allow(run.id)
            yield Cause(name, "question", request.question, answer, permission=request)
        else:
            yield Cause(name, "question", because("Needs you", run.reason), _do("attach", run.id))
    elif run.trouble:
        message = because("A message cannot get through", run.trouble)
        yield Cause("trouble", "failure", message, _do("status", run.id))
    elif run.state is RunState.IDLE and run.outcome is Outcome.FAILED and not run.waits_for_reset:
        message = because("Failed", run.reason or _result(run))
        if until := run.limited_until:
            message += f" Try again after {zoned_time(until, now())}."
        yield Cause(f"turn {run.turn}", "failure", message, _do("send", run.id, "MESSAGE"))
    elif run.state in (RunState.LOST, RunState.RETAINED):
        why = "; ".join(kept.reason for kept in run.retained) or run.reason
        yield Cause(run.state, "residue", because(run.state.capitalize(), why), run.next)
    elif run.unread:
        word = "Done" if run.outcome is Outcome.OK else "Failed"
        message = because(word, _result(run) or run.reason)
        yield Cause(f"turn {run.turn}", "unread", message, _do("result", run.id), news=True)


def _of_step(step: StepView) -> Iterator[Cause]:
    if step.awaits_operator:
        yield _approval(step)
    elif step.alert:
        answer = _do("message", "send", step.address, "TEXT")
        name = f"asks {_digest(step.alert)}"
        yield Cause(name, "question", step.alert, answer, apart=step.alert.startswith(ASKS))
    elif step.over_budget:
        blocked = step.status is StepStatus.BLOCKED
        message = because("Blocked", step.reason) if blocked else step.reason or ""
        yield Cause(f"budget {step.run}", "budget", message, step.over_budget.next, apart=True)
    elif step.status.mendable:
        name = f"{step.status} {step.run} {len(step.attempts)} {step.block_kind}"
        message = because(step.status.capitalize(), step.reason)
        yield Cause(name, "failure", message, remedies(step)[-1])
    elif step.needs_refresh:
        yield Cause("stale", "failure", step.reason or "", _do("plan", "refresh", step.plan))


def _of_plan(plan: PlanView, steps: int, *, landed: bool) -> Iterator[Cause]:
    yield from _of_pull_request(plan.pull_request)
    if plan.state is PlanState.DONE and steps and not (plan.coordinator or plan.goal):
        if landed or (plan.together and plan.together.state == "testing"):
            return
        fails = bool(plan.together and plan.together.state == "failed")
        message = f"Done: {plural(steps, 'step')}.{_tested(plan.together)}"
        proposed = plan.pull_request and plan.pull_request.state is PullState.OPEN
        landing = _do("plan", "land", plan.name, *(["--pr"] if proposed else []))
        kind = "failure" if fails else "unread"
        yield Cause(f"done {steps} {kind}", kind, message, landing, news=True)


def _of_pull_request(pull: PullRequestView | None) -> Iterator[Cause]:
    """A check that is run again may fail again, and that is no new alert."""
    if pull and (pull.alert or (pull.alerts and pull.state is PullState.OPEN)):
        name, look = f"pull request {pull.alerts}", shlex.join(["gh", "pr", "view", pull.url])
        message = pull.alert or ""
        yield Cause(name, "failure", message, look, news=True, apart=True, lapsed=not message)


def _approval(gate: StepView) -> Cause:
    if gate.candidates:
        message = f"Waits for your pick among {listed([*gate.candidates], 4)}."
        return Cause("pick", "approval", message, _do("compare", gate.address))
    approve = _do("lifecycle", "approve", gate.plan) if gate.digest else None
    message = f"Waits for your approval.{_tested(gate.together)}"
    name = f"gate {gate.digest}" if gate.digest else "gate"
    return Cause(name, "approval", message, approve or _do("approve", gate.address))


def _tested(test: Together | None) -> str:
    if test and test.state == "failed":
        return f" The merged work fails: {test.reason}"
    return " The merged work passes." if test and test.state == "passed" else ""


def _result(run: RunView) -> str:
    """A script's verdict comes at the end of what it prints."""
    result = (run.result or "").strip()
    return tail(result, _LONGEST_RESULT) if run.agent == "shell" else result[:_LONGEST_RESULT]


def _do(*words: str) -> str:
    return shlex.join(["heeler", *words])


def _digest(text: str | None) -> str:
    return hashlib.sha256((text or "").encode()).hexdigest()[:8]
