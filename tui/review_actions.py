"""Everything that a key can do on the Review screen."""

from .actions import borrowed
from .keymap import Action, Keymap
from .review import Review
from .viewpoint import Viewpoint


def _view(review: Review) -> Viewpoint:
    return review.view


_GROUPS: dict[str, tuple[Action[Review], ...]] = {
    "Decide": borrowed(_view, "approve", "reject", "message", "land"),
    "Move": (
        Action("next_step", ("tab",), "Review the next step or run.", hint="next step"),
        Action("previous_step", ("shift+tab",), "Review the previous one."),
        Action("back", ("escape",), "Go back to the cockpit.", hint="back"),
    ),
}

KEYMAP = Keymap(_GROUPS)
