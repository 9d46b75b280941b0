"""The Recovery screen's list, and what a key can do to it."""

from ..recovery.residue import ResidueClass
from ..supervisor.api.views import Residue
from .actions import REVIVE_ALL
from .keymap import Action, Keymap

# What Heeler can mend comes first, and what needs no mending last.
_ORDER = [ResidueClass.LOST, *list(ResidueClass)[1:], ResidueClass.LIVE_OWNER]

VERBS = {"revive": "revive", "retry": "retry", "recover": "clean up", "discard": "discard"}


class ResidueList:
    def __init__(self) -> None:
        self.loaded = False
        self.items: list[Residue] = []
        self.at = 0

    @property
    def selected(self) -> Residue | None:
        return self.items[self.at] if self.items else None

    def take(self, items: list[Residue]) -> None:
        was = self.selected and self.selected.run
        self.loaded, self.items = True, sorted(items, key=lambda each: _ORDER.index(each.kind))
        runs = [each.run for each in self.items]
        self.move(runs.index(was) - self.at if was and was in runs else 0)

    def move(self, steps: int) -> None:
        self.at = max(0, min(self.at + steps, len(self.items) - 1))


def _needs_action(state: ResidueList) -> str | None:
    if not state.selected:
        return "Nothing is left over."
    return None if state.selected.action else "Heeler leaves this alone."


def _needs_cleanable(state: ResidueList) -> str | None:
    cleanable = state.selected and state.selected.kind.may_be_cleaned
    return None if cleanable else _needs_action(state)


def _needs_lost_run(state: ResidueList) -> str | None:
    lost = any(each.action == "revive" for each in state.items)
    return None if lost else "No run was lost or shut down."


_GROUPS: dict[str, tuple[Action[ResidueList], ...]] = {
    "Act": (
        Action("proceed", ("enter", "r"), "Take the safe next action.", _needs_action, "do next"),
        Action("revive_all", ("R",), REVIVE_ALL, _needs_lost_run, "revive all"),
        Action("clean", ("x",), "Clean it up, keeping unsaved work.", _needs_cleanable, "clean up"),
        Action(
            "discard", ("D",), "Also drop its unfinished conversation.", _needs_cleanable, "discard"
        ),
    ),
    "Move": (
        Action("down", ("j", "down"), "Select the next row."),
        Action("up", ("k", "up"), "Select the previous row."),
        Action("read_on", ("J", "pagedown"), "Scroll the details down."),
        Action("read_back", ("K", "pageup"), "Scroll them up."),
        Action("back", ("escape",), "Go back to the cockpit.", hint="back"),
    ),
}

KEYMAP = Keymap(_GROUPS)
