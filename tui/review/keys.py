"""The Review screen's keys: each with its handler, and with when it is refused."""

from dataclasses import replace

from ...supervisor.model.steps import StepStatus
from ...supervisor.text import plural
from ..actions import gates, plans, refresh, runs, steps, work
from ..actions.commands import COMMANDS
from ..actions.general import EVERYWHERE
from ..actions.inspector import INSPECTOR
from ..keymap import Action, Keymap
from . import handlers
from .screen import ReviewScreen

_Actions = tuple[Action[ReviewScreen], ...]


def _needs_changes(screen: ReviewScreen) -> str | None:
    if screen.state.timeline:
        return "Go back from the timeline to the changes first."
    return None if screen.state.diff.rows else "There are no changes here."


def _needs_rows(screen: ReviewScreen) -> str | None:
    return None if screen.state.timeline else _needs_changes(screen)


def _needs_candidates(screen: ReviewScreen) -> str | None:
    several = (join := screen.state.join) and join.candidates[1:]
    return None if several else "Select a step that has several candidates."


def _needs_own_work(screen: ReviewScreen) -> str | None:
    return "This is the diff between two candidates." if screen.state.between else None


def _needs_author(screen: ReviewScreen) -> str | None:
    if refusal := _needs_own_work(screen):
        return refusal
    if (row := screen.state.diff.row) and not screen.state.diff.files[row.file].authors:
        return "No agent that reads comments has changed this file."
    return _needs_changes(screen)


def _needs_line(screen: ReviewScreen) -> str | None:
    on_one = (spot := screen.state.diff.spot) and spot.line.number
    refusal = _needs_own_work(screen) or _needs_changes(screen)
    return refusal or (None if on_one else "Move to a line of a file first.")


def _needs_revised(screen: ReviewScreen) -> str | None:
    revised = any(file.revised is not None for file in screen.state.diff.files)
    return _needs_changes(screen) or (None if revised else "Nothing here is marked as changed.")


def _needs_comment(screen: ReviewScreen) -> str | None:
    on_one = (row := screen.state.diff.row) and row.comment
    return _needs_changes(screen) or (None if on_one else "Move to a comment first.")


def _needs_comments(screen: ReviewScreen) -> str | None:
    return None if screen.state.due else "There are no comments to send. Comment on a line first."


def _needs_done(screen: ReviewScreen) -> str | None:
    if (step := screen.subject.step) is None or step.kind == "gate":
        return "Select a step that is done."
    return None if step.status is StepStatus.DONE else f"{step.name} is {step.status}, not done."


def _needs_selection(screen: ReviewScreen) -> str | None:
    return None if screen.subject.name else "Nothing has run here yet."


def _has_several(screen: ReviewScreen) -> bool:
    return len(screen.state.diff.files) > 1


def _after_comments(action: Action[ReviewScreen]) -> Action[ReviewScreen]:
    """Sending them afterwards would reopen the work that has just been accepted."""

    def refusal(screen: ReviewScreen) -> str | None:
        due = screen.state.due
        unsent = f"Send or delete your {plural(len(due), 'comment')} first."
        return action.refusal(screen) or (unsent if due else None)

    return replace(action, refusal=refusal)


_DECIDE: _Actions = (
    Action(
        "send", ("s",), "Send the comments, as one message.", handlers.send, _needs_comments, "send"
    ),
    _after_comments(gates.APPROVE),
    gates.REJECT,
    Action(
        "next_candidate",
        (">",),
        "Show the next candidate.",
        handlers.next_candidate,
        _needs_candidates,
        "next candidate",
        yields=True,
    ),
    Action(
        "previous_candidate",
        ("<",),
        "Show the previous candidate.",
        handlers.previous_candidate,
        _needs_candidates,
        yields=True,
    ),
    Action(
        "compare",
        ("=",),
        "Show how each other candidate differs from this one, or stop that.",
        handlers.compare,
        _needs_candidates,
        "compare",
        yields=True,
        hint_now=lambda screen: screen.state.against and "own changes",
    ),
    _after_comments(plans.LAND),
    Action(
        "comment",
        ("c", "enter"),
        "Comment on the line, or edit a comment.",
        handlers.comment,
        _needs_author,
        "comment",
    ),
    Action(
        "uncomment", ("x",), "Delete the comment.", handlers.uncomment, _needs_comment, "delete"
    ),
    Action(
        "verified",
        ("v",),
        "Mark the step verified.",
        handlers.mark_verified,
        _needs_done,
        "mark verified",
    ),
    replace(work.SHELL, yields=True),
    work.EDITOR,
    work.THROW_AWAY,
    refresh.REFRESH,
    runs.RETRY,
    replace(runs.MESSAGE, hint=None),
    replace(steps.EDIT, hint=None),
)
_MOVE: _Actions = (
    Action(
        "next_step",
        ("tab",),
        "Review the next step or run.",
        handlers.next_step,
        _needs_selection,
        "next step",
    ),
    Action(
        "previous_step",
        ("shift+tab",),
        "Review the previous one.",
        handlers.previous_step,
        _needs_selection,
    ),
    Action(
        "next_file",
        ("n",),
        "Go to the next file.",
        handlers.next_file,
        _needs_changes,
        "next file",
        _has_several,
    ),
    Action(
        "previous_file", ("p",), "Go to the previous file.", handlers.previous_file, _needs_changes
    ),
    Action(
        "find_file",
        ("f",),
        "Find a file by name.",
        handlers.find_file,
        _needs_changes,
        "files",
        _has_several,
    ),
    Action(
        "find_line",
        ("/",),
        "Find a line or a comment by its text.",
        handlers.find_line,
        _needs_changes,
    ),
    Action("next_change", ("}",), "Go to the next change.", handlers.next_change, _needs_changes),
    Action(
        "previous_change",
        ("{",),
        "Go to the previous change.",
        handlers.previous_change,
        _needs_changes,
    ),
    Action(
        "next_revised",
        (".",),
        "Go to what has changed since your last look.",
        handlers.next_revised,
        _needs_revised,
        "what is new",
        yields=True,
    ),
    Action("down", ("j", "down"), "Go down a line.", handlers.down, _needs_rows),
    Action("up", ("k", "up"), "Go up a line.", handlers.up, _needs_rows),
    Action(
        "next_page",
        ("space", "pagedown", "ctrl+d"),
        "Go down a page.",
        handlers.next_page,
        _needs_rows,
    ),
    Action(
        "previous_page",
        ("b", "pageup", "ctrl+u"),
        "Go up a page.",
        handlers.previous_page,
        _needs_rows,
    ),
    Action("first", ("g", "home"), "Go to the first line.", handlers.first, _needs_rows),
    Action("last", ("G", "end"), "Go to the last line.", handlers.last, _needs_rows),
    Action(
        "right", ("l", "right"), "Scroll long lines to the right.", handlers.right, _needs_changes
    ),
    Action("left", ("h", "left"), "Scroll them back.", handlers.left, _needs_changes),
)
_LOOK: _Actions = (
    Action(
        "timeline",
        ("t",),
        "Show where the time went, or the changes.",
        handlers.toggle_timeline,
        _needs_selection,
        "timeline",
    ),
    Action(
        "who_wrote", ("w",), "Say who wrote the line.", handlers.who_wrote, _needs_line, yields=True
    ),
    *INSPECTOR,
    Action(
        "back",
        ("escape", "d"),
        "Go back to the changes, and then to the cockpit.",
        handlers.back,
        hint="back",
    ),
)

KEYMAP = Keymap[ReviewScreen](
    {"Decide": _DECIDE, "Move": _MOVE, "Look": _LOOK, "Commands": COMMANDS, "Heeler": EVERYWHERE}
)
