"""What needs the operator, most urgent first."""

from collections.abc import Set
from enum import IntEnum

from ...supervisor.api.views import PullRequestView, RunView, StepView
from ...supervisor.model.plans import PlanState, Together
from ...supervisor.model.runs import Outcome, RunState
from ...supervisor.model.steps import StepStatus
from .overview import Key, Overview, Plan, Subject, run_key, step_key


class Urgency(IntEnum):
    QUESTION = 0
    APPROVAL = 1
    FAILURE = 2
    RESIDUE = 3
    UNREAD = 4

    @property
    def kind(self) -> str:
        """As the configuration names it."""
        return self.name.lower()


def awaits_approval(step: StepView) -> bool:
    return step.awaits_operator


def fails_together(test: Together | None) -> bool:
    return bool(test and test.state == "failed")


def is_stuck(step: StepView) -> bool:
    return step.status in (StepStatus.FAILED, StepStatus.BLOCKED)


def has_error(run: RunView) -> bool:
    """Its turn failed, as at a rate limit, and it waits to be told what to do."""
    return run.state is RunState.IDLE and run.outcome is Outcome.FAILED


def result_id(run: RunView) -> tuple[str, int] | None:
    """Names the result that a run has for the operator, if it has one."""
    return (run.id, run.turn) if run.unread else None


def ending_id(plan: Plan) -> tuple[str, int] | None:
    """Names the end of a plan that no agent coordinates, while its work has not landed."""
    view = plan.view
    news = view.state is PlanState.DONE and not (view.coordinator or view.goal or view.landings)
    name = f"{view.id}/fails" if fails_together(view.together) else view.id
    return (name, len(view.steps)) if news and view.steps else None


def pull_request(subject: Subject) -> PullRequestView | None:
    """That of a plan's own row, or of a lone worker's latest run."""
    plan, step, run = subject
    if plan:
        return None if step else plan.view.pull_request
    return run.pull_request if run and not run.successor else None


def feedback_id(subject: Subject) -> tuple[str, int] | None:
    """Names the latest alert of its pull request, while that is true."""
    pull = pull_request(subject)
    return (pull.url, pull.alerts) if pull and pull.alert else None


def alerts(overview: Overview, seen: Set[tuple[str, int]]) -> dict[Key, Urgency]:
    found: list[tuple[Key, Urgency]] = []
    for plan in overview.plans.values():
        if (feedback := feedback_id(Subject(plan))) and feedback not in seen:
            found.append((Key("plan", plan.view.name), Urgency.FAILURE))
        if (ending := ending_id(plan)) and ending not in seen:
            urgency = Urgency.FAILURE if fails_together(plan.view.together) else Urgency.UNREAD
            found.append((Key("plan", plan.view.name), urgency))
        for step in plan.view.steps:
            if awaits_approval(step):
                found.append((step_key(step), Urgency.APPROVAL))
            elif step.alert:
                found.append((step_key(step), Urgency.QUESTION))
            elif is_stuck(step) or step.needs_refresh:
                found.append((step_key(step), Urgency.FAILURE))
    for run in overview.current_runs().values():
        if (feedback := feedback_id(Subject(run=run))) and feedback not in seen:
            found.append((run_key(run), Urgency.FAILURE))
        if run.state is RunState.BLOCKED:
            found.append((run_key(run), Urgency.QUESTION))
        elif run.trouble or has_error(run):
            found.append((run_key(run), Urgency.FAILURE))
        elif run.state in (RunState.LOST, RunState.RETAINED):
            found.append((run_key(run), Urgency.RESIDUE))
        elif (result := result_id(run)) and result not in seen:
            found.append((run_key(run), Urgency.UNREAD))
    queue: dict[Key, Urgency] = {}
    for key, urgency in sorted(found, key=lambda alert: alert[1]):
        queue.setdefault(key, urgency)
    return queue
