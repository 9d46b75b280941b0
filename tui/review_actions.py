"""Everything that a key can do on the Review screen."""

from dataclasses import replace

from ..supervisor.plans.states import StepStatus
from ..supervisor.text import plural
from .actions import borrowed
from .command_actions import COMMANDS
from .keymap import Action, Keymap
from .review import Review
from .viewpoint import Viewpoint


def _view(review: Review) -> Viewpoint:
    return review.view


def _needs_changes(review: Review) -> str | None:
    if review.timeline:
        return "Go back from the timeline to the changes first."
    return None if review.sheet.rows else "There are no changes here."


def _needs_rows(review: Review) -> str | None:
    return None if review.timeline else _needs_changes(review)


def _needs_author(review: Review) -> str | None:
    if (row := review.sheet.row) and not review.sheet.files[row.file].authors:
        return "No agent that reads comments has changed this file."
    return _needs_changes(review)


def _needs_comment(review: Review) -> str | None:
    on_one = (row := review.sheet.row) and row.comment
    return _needs_changes(review) or (None if on_one else "Move to a comment first.")


def _needs_comments(review: Review) -> str | None:
    return None if review.due else "There are no comments to send. Comment on a line first."


def _needs_done(review: Review) -> str | None:
    if (step := review.view.subject.step) is None or step.kind == "gate":
        return "Select a step that is done."
    return None if step.status is StepStatus.DONE else f"{step.name} is {step.status}, not done."


def _needs_selection(review: Review) -> str | None:
    return None if review.view.subject.name else "Nothing has run here yet."


def _has_several(review: Review) -> bool:
    return len(review.sheet.files) > 1


def _after_comments(action: Action[Review]) -> Action[Review]:
    """Sending them afterwards would reopen the work that has just been accepted."""

    def refusal(review: Review) -> str | None:
        unsent = f"Send or delete your {plural(len(review.due), 'comment')} first."
        return action.refusal(review) or (unsent if review.due else None)

    return replace(action, refusal=refusal)


_APPROVE, _REJECT, _LAND, _RETRY, _MESSAGE, _EDIT = borrowed(
    _view, "approve", "reject", "land", "retry", "message", "edit"
)

_GROUPS: dict[str, tuple[Action[Review], ...]] = {
    "Decide": (
        Action("send", ("s",), "Send the comments, as one message.", _needs_comments, "send"),
        _after_comments(_APPROVE),
        _REJECT,
        _after_comments(_LAND),
        Action(
            "comment",
            ("c", "enter"),
            "Comment on the line, or edit a comment.",
            _needs_author,
            "comment",
        ),
        Action("uncomment", ("x",), "Delete the comment.", _needs_comment, "delete"),
        Action("verified", ("v",), "Mark the step verified.", _needs_done, "mark verified"),
        _RETRY,
        replace(_MESSAGE, hint=None),
        replace(_EDIT, hint=None),
    ),
    "Move": (
        Action(
            "next_step", ("tab",), "Review the next step or run.", _needs_selection, "next step"
        ),
        Action("previous_step", ("shift+tab",), "Review the previous one.", _needs_selection),
        Action(
            "next_file", ("n",), "Go to the next file.", _needs_changes, "next file", _has_several
        ),
        Action("previous_file", ("p",), "Go to the previous file.", _needs_changes),
        Action("find_file", ("f",), "Find a file by name.", _needs_changes, "files", _has_several),
        Action("find_line", ("/",), "Find a line or a comment by its text.", _needs_changes),
        Action("next_change", ("}",), "Go to the next change.", _needs_changes),
        Action("previous_change", ("{",), "Go to the previous change.", _needs_changes),
        Action("down", ("j", "down"), "Go down a line.", _needs_rows),
        Action("up", ("k", "up"), "Go up a line.", _needs_rows),
        Action("next_page", ("space", "pagedown", "ctrl+d"), "Go down a page.", _needs_rows),
        Action("previous_page", ("b", "pageup", "ctrl+u"), "Go up a page.", _needs_rows),
        Action("first", ("g", "home"), "Go to the first line.", _needs_rows),
        Action("last", ("G", "end"), "Go to the last line.", _needs_rows),
        Action("right", ("l", "right"), "Scroll long lines to the right.", _needs_changes),
        Action("left", ("h", "left"), "Scroll them back.", _needs_changes),
    ),
    "Look": (
        Action(
            "timeline",
            ("t",),
            "Show where the time went, or the changes.",
            _needs_selection,
            "timeline",
        ),
        *borrowed(
            _view, "inspector", "enlarge", "next_tab", "previous_tab", "read_on", "read_back"
        ),
        Action(
            "back", ("escape", "d"), "Go back to the changes, and then to the cockpit.", hint="back"
        ),
    ),
    "Commands": tuple(each.within(_view) for each in COMMANDS),
}

KEYMAP = Keymap(_GROUPS)
