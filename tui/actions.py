"""Everything that a key can do on the cockpit's own screen."""

from collections.abc import Callable
from dataclasses import replace

from ..supervisor.api import operations
from ..supervisor.api.views import StepView
from ..supervisor.plans.states import StepStatus
from ..supervisor.runs.states import RunState
from .alerts import awaits_approval, is_stuck
from .command_actions import COMMANDS
from .keymap import Action, Keymap, State
from .overview import Subject, step_key
from .plan_actions import DIFF, PLANS, STEPS, needs_plan, needs_selection
from .viewpoint import Viewpoint
from .wording import standing

REVIVE_ALL = "Revive every run that was lost or shut down, except scripts."
_STOP = "Stop a run, keeping unsaved work, or cancel a step that is not working."
_MESSAGE = "Write to a run or a step. That gives a go-ahead, and reopens a step that has ended."


def gate_in_question(view: Viewpoint) -> StepView | None:
    """The selected gate, or else the only one that awaits approval."""
    if (step := view.subject.step) and step.kind == "gate":
        return step if awaits_approval(step) else None
    steps = (view.overview.subject(key).step for key in view.alerts)
    gates = [step for step in steps if step and awaits_approval(step)]
    if view.only is not None:
        gates = [step for step in gates if step_key(step) in view.positions]
    return gates[0] if len(gates) == 1 else None


def cancels(subject: Subject) -> bool:
    """There is no run to stop, so the key drops the step."""
    _, step, run = subject
    ended = not run or run.state is RunState.CLOSED
    return bool(step and (step.status.unstarted or (step.status.mendable and ended)))


def _on_gate(view: Viewpoint) -> bool:
    return bool((step := view.subject.step) and step.kind == "gate")


def _needs_gate(view: Viewpoint) -> str | None:
    if gate_in_question(view):
        return None
    if (step := view.subject.step) and step.kind == "gate":
        return f"{step.name} is not open for approval. {standing(view.subject)}"
    return "Select a gate that awaits approval."


def _needs_run(view: Viewpoint) -> str | None:
    _, step, run = view.subject
    if run:
        return None
    if step is None:
        return "Select a step or a run first."
    return f"{step.name} has no run. {standing(view.subject)}"


def _needs_pane(view: Viewpoint) -> str | None:
    if (run := view.subject.run) is None:
        return _needs_run(view)
    if not run.state.live:
        return f"{view.subject.name} has ended; this is its last screen."
    return None if run.pane else f"{view.subject.name} is still starting."


def _needs_typing(view: Viewpoint) -> str | None:
    return None if view.typing else "You are not typing into a pane."


def _needs_open_run(view: Viewpoint) -> str | None:
    if cancels(view.subject):
        return None
    if (run := view.subject.run) and run.state in (RunState.CLOSED, RunState.STOPPING):
        return f"{view.subject.name} is already {run.state}."
    return _needs_run(view)


def _needs_stuck_step(view: Viewpoint) -> str | None:
    if (run := view.subject.run) and run.action == "revive":
        return None
    if (step := view.subject.step) is None:
        return "Select a failed or blocked step, or a lost run."
    return None if is_stuck(step) else f"{step.name} is {step.status}, not failed or blocked."


def _needs_lost_run(view: Viewpoint) -> str | None:
    return None if view.revivable else "No run here was lost or shut down."


def _needs_listener(view: Viewpoint) -> str | None:
    if step := view.subject.step:
        if step.kind == "gate":
            return f"{step.name} is a gate, which takes no messages."
        if step.kind == "run" and step.status is not StepStatus.WORKING:
            return f"{step.name} is a script, which reads no messages unless it is running."
        return f"{step.name} was dropped." if step.status is StepStatus.DROPPED else None
    if (run := view.subject.run) and run.state.live and not run.takes_messages:
        return f"{view.subject.name} takes no messages. Type into its pane instead."
    return _needs_pane(view)


def _needs_alert(view: Viewpoint) -> str | None:
    if view.can_go_back or view.alerts_ahead:
        return None
    return "Nothing else needs you." if view.alerts else "Nothing needs you."


def _needs_way_back(view: Viewpoint) -> str | None:
    return None if view.can_go_back else "You have not gone to an alert."


def _needs_rows(view: Viewpoint) -> str | None:
    return None if view.entries or view.filter else "There is nothing to filter yet."


def _needs_unfiltered(view: Viewpoint) -> str | None:
    if view.filter:
        return "A filter looks inside folded plans. Clear it first."
    return None if view.overview.plans else "There are no plans."


def _needs_pages(view: Viewpoint) -> str | None:
    if view.zoomed:
        return "Leave the zoom first."
    return None if len(view.shown_tiles) > view.capacity else "All the tiles fit on this page."


def _needs_choices(view: Viewpoint) -> str | None:
    return None if view.overview.choices else "The supervisor has not answered yet."


def _needs_tile(view: Viewpoint) -> str | None:
    return None if view.shown_tiles else "There are no tiles yet."


def _needs_zoomable(view: Viewpoint) -> str | None:
    return None if view.zoomed else _needs_run(view)


def _needs_ended_tile(view: Viewpoint) -> str | None:
    ended = any(not view.runs[key].state.live for key in view.tiles)
    return None if ended else "No tile shows an ended run."


_ANSWERS: tuple[Action[Viewpoint], ...] = (
    Action("approve", ("a",), operations.Approve.headline(), _needs_gate, "approve", fits=_on_gate),
    Action("reject", ("A",), operations.Reject.headline(), _needs_gate, "reject", fits=_on_gate),
    Action("revive_all", ("R",), REVIVE_ALL, _needs_lost_run, "revive all"),
    Action(
        "retry", ("r",), "Retry a stuck step, or revive a lost run.", _needs_stuck_step, "retry"
    ),
)

_GROUPS: dict[str, tuple[Action[Viewpoint], ...]] = {
    "Act": (
        Action(
            "type", ("enter",), "Type into the pane, which gets every key.", _needs_pane, "type"
        ),
        Action("come_back", ("ctrl+]",), "Stop typing into the pane.", _needs_typing),
        Action(
            "alert",
            ("tab",),
            "Go to what needs you next, then back.",
            _needs_alert,
            "next alert",
            lambda view: bool(view.alerts_ahead),
        ),
        Action(
            "go_back",
            ("shift+tab",),
            "Go back to where you were before the alerts.",
            _needs_way_back,
            "go back",
        ),
        Action(
            "back",
            ("escape",),
            "Leave history, zoom, the large inspector or the filter.",
            hint="clear filter",
            fits=lambda view: bool(view.filter) and not view.zoomed,
        ),
        Action("new_run", ("n",), operations.Start.headline(), _needs_choices, "new"),
        Action("message", ("m",), _MESSAGE, _needs_listener, "message"),
        Action(
            "zoom", ("z",), "Give the pane the whole screen, or undo that.", _needs_zoomable, "zoom"
        ),
        DIFF,
        Action("attach", ("o",), operations.Attach.headline(), _needs_pane, "attach"),
        Action("shell", ("!",), "Open your shell in its worktree, or else in the repository."),
        Action("copy", ("y",), "Copy its branch, folder, result or screen.", needs_selection),
        Action(
            "stop", ("x",), _STOP, _needs_open_run, "stop", lambda view: not cancels(view.subject)
        ),
    ),
    "Answer": tuple(replace(each, leads=True) for each in _ANSWERS),
    "Move": (
        Action("down", ("j", "down"), "Select the next row of the rail."),
        Action("up", ("k", "up"), "Select the previous row."),
        Action("far_down", ("ctrl+d",), "Go half a screen down the rail."),
        Action("far_up", ("ctrl+u",), "Go half a screen up."),
        Action("first", ("g", "home"), "Select the first row."),
        Action("last", ("G", "end"), "Select the last row."),
        Action("next_tile", ("l", "right"), "Select the next tile.", _needs_tile),
        Action("previous_tile", ("h", "left"), "Select the previous tile.", _needs_tile),
        Action("next_tiles", (">",), "Show the next page of tiles.", _needs_pages, "page"),
        Action("previous_tiles", ("<",), "Show the previous page.", _needs_pages),
        Action("history_up", ("pageup",), "Scroll up through the pane's history.", _needs_run),
        Action("history_down", ("pagedown",), "Scroll back down.", _needs_run),
    ),
    "Look": (
        Action(
            "history", ("H",), "Search its whole history, and copy from it.", _needs_run, "history"
        ),
        Action("inspector", ("i",), "Hide or show the inspector."),
        Action("enlarge", ("I",), "Let the inspector cover the grid, or undo that."),
        Action("next_tab", ("]",), "Show the inspector's next tab."),
        Action("previous_tab", ("[",), "Show its previous tab."),
        Action("read_on", ("J",), "Scroll the inspector down."),
        Action("read_back", ("K",), "Scroll the inspector up."),
        Action("filter", ("/",), "Filter the rail and the tiles.", _needs_rows, "filter"),
        Action(
            "fold",
            ("space",),
            "Fold or unfold the plan.",
            lambda view: needs_plan(view) or _needs_unfiltered(view),
        ),
        Action("fold_all", ("Z",), "Fold every plan, or unfold them all.", _needs_unfiltered),
        Action("everywhere", ("E",), "Show every repository, or only this one."),
        Action("clear", ("c",), "Clear away the tiles of ended runs.", _needs_ended_tile),
    ),
    "Steps": STEPS,
    "Plans": tuple(replace(each, keys=()) if each.id == "copy_call" else each for each in PLANS),
    "Commands": COMMANDS,
}

KEYMAP = Keymap(_GROUPS)


def borrowed(view_of: Callable[[State], Viewpoint], *ids: str) -> tuple[Action[State], ...]:
    """These of the cockpit's actions, for another screen."""
    return tuple(KEYMAP.actions[each].within(view_of) for each in ids)
