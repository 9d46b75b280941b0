"""Says in words how a plan, a step or a run stands."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from ...supervisor.api.views import AllowanceView, RunView, StepView
from ...supervisor.display.glyphs import CLASH, duration
from ...supervisor.model.allowances import clock_time
from ...supervisor.model.clashes import Clash
from ...supervisor.model.hosts import LOCAL
from ...supervisor.model.plans import PlanState, Together
from ...supervisor.model.runs import OPERATOR, Landing, Outcome, RunState
from ...supervisor.model.steps import StepStatus
from ...supervisor.text import because, plural
from ..state.alerts import fails_together, has_error, pull_request
from ..state.overview import Plan, Subject

_LAST_LINES = 3
LANDING_WORDS = {"unlanded": "to land", "landed": "landed"}


def brief(step: StepView | None, run: RunView | None, now: datetime) -> str:
    """A word, or else how long it has taken."""
    if (run and run.state is RunState.BLOCKED) or (step and step.alert):
        return "needs you"
    if run and run.limited_until and (run.waits_for_reset or is_limited(step, run, now)):
        return f"until {clock_time(run.limited_until, now)}"
    if run and run.trouble:
        return "undelivered"
    if run and run.state is RunState.IDLE and run.outcome is Outcome.FAILED:
        return "error"
    if clashes(step, run):
        return f"{CLASH} clash"
    if step:
        if step.candidates and (step.awaits_operator or step.in_review):
            return "pick"
        if step.in_review or step.blocked_by_review:
            return "review"
        if step.picked and step.status is StepStatus.DONE:
            return f"kept {step.picked.removeprefix(f'{step.name}-')}"
        if step.awaits_operator:
            return "fails" if fails_together(step.together) else "approval"
        if step.needs_refresh:
            return "refresh"
        if step.refreshing and step.status is StepStatus.WORKING:
            return "refreshing"
        if step.stale or step.lacks_base:
            return "stale"
        if step.landing == "landed":
            return "landed"
        if run and run.unlanded_subagents:
            return f"{len(run.unlanded_subagents)} to land"
        if step.outside:
            return "off scope"
        if step.phase == "claimed":
            return step.holder or ""
        if step.status is StepStatus.WORKING and step.phase != "running":
            return step.phase or ""
        if step.status is StepStatus.WORKING and run and run.state is RunState.IDLE:
            return "sub-plan" if step.sub_plan else "idle"
        if step.status in (StepStatus.WORKING, StepStatus.DONE, StepStatus.VERIFIED):
            return "approved" if step.kind == "gate" else _taken(step.opened, step.closed or now)
        return "" if step.status is StepStatus.WAITING else step.status
    if run is None:
        return ""
    if run.orphaned:
        return "orphaned"
    if run.unlanded_subagents:
        return f"{len(run.unlanded_subagents)} to land"
    if run.landing and run.state in (RunState.IDLE, RunState.CLOSED):
        return LANDING_WORDS[run.landing]
    if run.state is RunState.IDLE and run.delivery and run.owner != OPERATOR:
        return run.delivery
    if run.state in (RunState.WORKING, RunState.CLOSED):
        return _taken(run.created, run.ended or now)
    return "result" if run.state is RunState.IDLE and run.outcome else run.state


def is_limited(step: StepView | None, run: RunView, now: datetime) -> bool:
    """A lone run whose agent is still at the usage limit that it met."""
    return bool(not step and run.state.live and run.limited_until and run.limited_until > now)


def allowances(told: Iterable[AllowanceView], now: datetime, *, every: bool) -> str:
    """`claude 5h 42% 7d 9%`. Without `every`, only the fullest of each agent."""
    by_agent: dict[str, list[AllowanceView]] = {}
    for each in told:
        if not each.resets or each.resets > now:
            by_agent.setdefault(each.agent, []).append(each)
    parts = []
    for agent, its in by_agent.items():
        shown = its if every else [max(its, key=lambda each: each.used_percent)]
        parts.append(" ".join([agent, *(f"{a.window} {a.used_percent:.0f}%" for a in shown)]))
    return "  ".join(parts)


def standing(subject: Subject, room: int = 120) -> str:
    """One sentence: what it is doing, or why it is not. `room` is for what a script printed."""
    plan, step, run = subject
    if run and run.trouble:
        return because("A message cannot get through", run.trouble)
    if step and step.alert:
        return step.alert
    if (
        (pull := pull_request(subject))
        and pull.alert
        and not (run and run.state is RunState.BLOCKED)
    ):
        return pull.alert
    if plan and step and not (run and (run.state is RunState.BLOCKED or has_error(run))):
        return _step_standing(plan, step, run, room)
    if run:
        return _run_standing(run, room)
    if plan and not plan.steps:
        return "It has no steps yet."
    if plan:
        counts = (
            f"{plan.statuses[status]} {status}" for status in StepStatus if plan.statuses[status]
        )
        then = landing(plan.view.landings[-1:]) or together(plan.view.together)
        state = plan.view.state.replace("_", " the ").capitalize()
        return f"{state}: {', '.join(counts)}. {then}".rstrip()
    return ""


def clashes(step: StepView | None, run: RunView | None) -> tuple[Clash, ...]:
    return step.clashes if step else run.clashes if run else ()


def cautions(step: StepView) -> list[str]:
    """What to know before its work is trusted."""
    older = [*step.stale, *["the base"] * step.lacks_base]
    stale = [f"It is built on older work of {listing(older)}."]
    outside = [f"It changed {listing(step.outside)}, outside its scope."]
    failure = [together(step.together)] * fails_together(step.together)
    return stale * bool(older) + outside * bool(step.outside) + failure


def unlanded(run: RunView) -> list[str]:
    """What of its work, or of its subagents', is still only on a branch."""
    own = [f"Its commits on {run.branch} have not landed."] * (run.landing == "unlanded")
    below = run.unlanded_subagents
    return own + [f"The commits of {plural(len(below), 'subagent')} have not landed."] * bool(below)


def together(test: Together | None) -> str:
    """How a plan's merged work has fared in the background."""
    if not test:
        return ""
    return {
        "testing": "The merged work is being tested.",
        "passed": "The merged work passes.",
        "failed": f"The merged work fails: {test.reason}",
        "untested": f"The merged work is untested. {test.reason}",
    }[test.state]


def landing(landings: Sequence[Landing]) -> str:
    return " ".join(
        f"Pull request: {each.url}"
        if each.url and not each.merged
        else f"Landed on {each.into} at {each.commit[:8]}."
        for each in landings
    )


def loss(runs: Sequence[RunView], key: Callable[[str], str]) -> str:
    if not runs:
        return ""
    verb, them = ("were", "them") if runs[1:] else ("was", "it")
    how = "lost with tmux or the machine" if runs[0].state is RunState.LOST else "shut down"
    names = listing([run.name for run in runs])
    advice = f"{key('revive_all')} revives {them}, and {key('recovery')} shows more"
    return f"{names} {verb} {how}. No work is gone: {advice}."


def listing(names: Sequence[str], most: int = 4) -> str:
    shown = [*names[: most - 1], f"{len(names) - most + 1} more"] if names[most:] else names
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if shown[1:] else "".join(shown)


def _taken(start: datetime | None, end: datetime) -> str:
    return duration((end - start).total_seconds()) if start else ""


def _last_lines(printed: str | None, room: int) -> str:
    """A program's verdict comes at the end of its output. Rules and blank lines say nothing."""
    kept: list[str] = []
    for line in reversed((printed or "")[-4000:].splitlines()):
        if any(map(str.isalnum, line)):
            words = " ".join(re.sub(r"[-=_*#─━]{3,}", " ", line).split())
            room -= len(words) + 3
            if kept and (room < len("Verified: ") or len(kept) == _LAST_LINES):
                break
            kept.insert(0, words)
    return " · ".join(kept)


def _step_standing(plan: Plan, step: StepView, run: RunView | None, room: int) -> str:
    match step.status:
        case StepStatus.READY if step.candidates and step.awaits_operator:
            return f"Waits for your pick among {listing([s.name for s in plan.finalists(step)])}."
        case StepStatus.READY if step.candidates:
            return "A candidate is about to be picked."
        case StepStatus.WORKING if run and run.waits_for_reset and step.reason:
            return step.reason
        case StepStatus.WORKING if step.host != LOCAL and step.reason:
            return step.reason
        case StepStatus.WORKING if step.in_review:
            return step.reason or "Under review."
        case StepStatus.DONE if step.picked:
            return because(f"Kept {step.picked}", step.handoff and step.handoff.summary)
        case StepStatus.WAITING if step.kind == "gate" and step.reason:
            return step.reason
        case StepStatus.WAITING:
            # It also waits for the reopened steps that its blockers are built on.
            awaited = [
                *step.needs,
                *(name for need in step.needs for name in plan.steps[need].stale),
            ]
            unfinished = [n for n in dict.fromkeys(awaited) if not plan.steps[n].status.satisfied]
            return f"Waits for {listing(unfinished)}." if unfinished else "About to be ready."
        case StepStatus.READY if step.kind == "gate":
            return f"Waits for your approval. {together(step.together)}".rstrip()
        case StepStatus.READY if step.reason:
            return f"Ready. {step.reason}"
        case StepStatus.READY if plan.view.state is PlanState.PAUSED:
            return "Ready, but its plan is paused."
        case StepStatus.READY if step.kind == "text" and not step.refreshing:
            return "Ready for anybody to claim."
        case StepStatus.READY if plan.statuses[StepStatus.WORKING] >= plan.view.parallel:
            return f"Ready, but the plan works on only {plan.view.parallel} at a time."
        case StepStatus.READY:
            return "Ready to start."
        case StepStatus.HELD:
            return f"Held behind {step.held_by}, which failed."
        case StepStatus.WORKING if step.refreshing and step.phase == "verifying":
            return f"Has the newer work. Verifying again with {listing(step.verify, 2)}."
        case StepStatus.WORKING if step.refreshing and step.phase == "preparing":
            return "Merging the newer work."
        case StepStatus.WORKING if step.phase == "preparing":
            return "Preparing its workspace."
        case StepStatus.WORKING if step.phase == "verifying":
            return f"Said done. Verifying with {listing(step.verify, 2)}."
        case StepStatus.WORKING if run and run.state is RunState.IDLE:
            return step.reason or "Its agent is idle."
        case StepStatus.WORKING if step.phase == "claimed":
            return f"Claimed by {step.holder}."
        case StepStatus.DONE | StepStatus.VERIFIED:
            word = "Approved" if step.kind == "gate" else step.status.capitalize()
            summary = step.handoff and step.handoff.summary
            return because(word, _last_lines(summary, room) if step.kind == "run" else summary)
        case _:
            return because(step.status.capitalize(), step.reason)


def _run_standing(run: RunView, room: int) -> str:
    result = _last_lines(run.result, room) if run.agent == "shell" else run.result
    match run.state:
        case RunState.BLOCKED:
            return because("Needs you", run.reason)
        case RunState.RETAINED:
            return because("Retained", "; ".join(kept.reason for kept in run.retained))
        case RunState.IDLE | RunState.CLOSED if run.outcome is Outcome.FAILED:
            return because("Failed", run.reason or result)
        case RunState.CLOSED if run.outcome is Outcome.OK:
            return because("Done", result)
        case RunState.IDLE | RunState.CLOSED:
            return because(run.state.capitalize(), result or run.reason)
        case _:
            return because(run.state.capitalize(), run.reason)
