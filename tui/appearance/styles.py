"""The cockpit's styles. They name the terminal's own colours, so they suit light and dark alike."""

from rich.style import Style

from ...supervisor.api.views import RunView, StepView
from ...supervisor.display.glyphs import GATE, RUN_GLYPHS, STEP_GLYPHS, run_glyph, step_glyph
from ...supervisor.model.plans import PlanState
from ...supervisor.model.runs import Outcome, RunState
from ...supervisor.model.steps import StepStatus
from ..state.alerts import Urgency

PLAIN = Style()
QUIET = Style(dim=True)
STRONG = Style(bold=True)
ACCENT = Style(color="blue", bold=True)
SELECTED = ACCENT + Style(reverse=True)
GOOD = Style(color="green")
BUSY = Style(color="cyan")
BAD = Style(color="red", bold=True)
ATTENTION = Style(color="yellow", bold=True)
TYPING = Style(color="green", bold=True)
UPSTREAM = Style(color="blue", bold=True)
DOWNSTREAM = Style(color="magenta", bold=True)
REVERSE = Style(reverse=True)

STEP_STYLES = {
    StepStatus.WAITING: QUIET,
    StepStatus.READY: PLAIN,
    StepStatus.WORKING: BUSY,
    StepStatus.BLOCKED: ATTENTION,
    StepStatus.FAILED: BAD,
    StepStatus.HELD: Style(color="red"),
    StepStatus.DONE: GOOD,
    StepStatus.VERIFIED: GOOD,
    StepStatus.DROPPED: QUIET,
}

RUN_STYLES = {
    RunState.STARTING: BUSY,
    RunState.WORKING: BUSY,
    RunState.BLOCKED: ATTENTION,
    RunState.IDLE: GOOD,
    RunState.LOST: BAD,
    RunState.STOPPING: QUIET,
    RunState.RETAINED: ATTENTION,
    RunState.CLOSED: QUIET,
}

PLAN_STYLES = {
    PlanState.RUNNING: BUSY,
    PlanState.PAUSED: QUIET,
    PlanState.NEEDS_OPERATOR: ATTENTION,
    PlanState.HELD: BAD,
    PlanState.DONE: GOOD,
    PlanState.ABANDONED: QUIET,
}

ALERTS = {
    Urgency.QUESTION: (RUN_GLYPHS[RunState.BLOCKED], ATTENTION),
    Urgency.APPROVAL: (GATE, ATTENTION),
    Urgency.FAILURE: (STEP_GLYPHS[StepStatus.FAILED], BAD),
    Urgency.RESIDUE: (RUN_GLYPHS[RunState.RETAINED], ATTENTION),
    Urgency.BUDGET: ("$", ATTENTION),
    Urgency.LIMIT: ("◷", ATTENTION),
    Urgency.UNREAD: (RUN_GLYPHS[RunState.IDLE], GOOD),
}

ALERT_WORDS = {
    Urgency.QUESTION: "asking",
    Urgency.APPROVAL: "to approve",
    Urgency.FAILURE: "stuck",
    Urgency.RESIDUE: "left over",
    Urgency.BUDGET: "budget",
    Urgency.LIMIT: "limited",
    Urgency.UNREAD: "unread",
}


def mark(step: StepView | None, run: RunView | None) -> tuple[str, Style]:
    """The glyph and style of a step with its run, or of a lone run."""
    asking = run is not None and run.state is RunState.BLOCKED
    if step and step.alert:
        return RUN_GLYPHS[RunState.BLOCKED], ATTENTION
    if step and not asking:
        return step_glyph(step), ATTENTION if step.awaits_operator else STEP_STYLES[step.status]
    if run is None:
        return " ", PLAIN
    if run.state in (RunState.IDLE, RunState.CLOSED) and run.outcome is Outcome.FAILED:
        return run_glyph(run), BAD
    if run.state is RunState.CLOSED and run.outcome is Outcome.OK:
        return run_glyph(run), GOOD
    return run_glyph(run), RUN_STYLES[run.state]
