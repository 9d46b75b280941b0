"""The mark of each state, and short forms of durations and amounts."""

from ..api.views import RunView, StepView
from ..model.runs import Outcome, RunState
from ..model.steps import StepStatus

GATE = "◇"
CLASH = "↯"
SANDBOX = "□"
LANDED = "⇓"

STEP_GLYPHS = {
    StepStatus.WAITING: "○",
    StepStatus.READY: "◎",
    StepStatus.WORKING: "◐",
    StepStatus.BLOCKED: "!",
    StepStatus.FAILED: "✗",
    StepStatus.HELD: "⊘",
    StepStatus.DONE: "✓",
    StepStatus.VERIFIED: "✦",
    StepStatus.DROPPED: "–",
}

RUN_GLYPHS = {
    RunState.STARTING: "◌",
    RunState.WORKING: "◐",
    RunState.BLOCKED: "!",
    RunState.IDLE: "●",
    RunState.LOST: "?",
    RunState.STOPPING: "◑",
    RunState.RETAINED: "▣",
    RunState.CLOSED: "■",
}

OUTCOME_GLYPHS = {Outcome.OK: "✓", Outcome.FAILED: "✗"}


def step_glyph(step: StepView) -> str:
    if step.awaits_operator:
        return GATE
    return LANDED if step.landing == "landed" else STEP_GLYPHS[step.status]


def run_glyph(run: RunView) -> str:
    """A closed run is marked by how its last turn ended, until its work lands."""
    if run.state is RunState.CLOSED and run.landing == "landed":
        return LANDED
    if run.state is RunState.CLOSED and run.outcome and run.outcome in OUTCOME_GLYPHS:
        return OUTCOME_GLYPHS[run.outcome]
    return RUN_GLYPHS[run.state]


def duration(seconds: float) -> str:
    """18s, 3m04s, 2h05m, 3d04h."""
    minutes, seconds = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d{hours:02}h"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def amount(count: int) -> str:
    """950, 12.4k, 1.3M."""
    if count < 1000:
        return str(count)
    return f"{count / 1000:.1f}k" if count < 999_950 else f"{count / 1_000_000:.1f}M"
