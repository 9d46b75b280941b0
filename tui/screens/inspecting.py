"""The keys of the inspector, on every screen that has one."""

from ..viewpoint import Viewpoint
from ..widgets.inspector import Inspector


class Inspecting:
    def __init__(self, inspector: Inspector, view: Viewpoint) -> None:
        self._view = view
        self._inspector = inspector
        self.shown = True
        self.enlarged = False

    def action_inspector(self) -> None:
        self.shown, self.enlarged = not self.shown, False

    def action_enlarge(self) -> None:
        self.shown, self.enlarged, self._view.zoomed = True, not self.enlarged, False

    def action_next_tab(self) -> None:
        self.shown = True
        self._inspector.turn(1)

    def action_previous_tab(self) -> None:
        self.shown = True
        self._inspector.turn(-1)

    def action_read_on(self) -> None:
        self._inspector.read(1)

    def action_read_back(self) -> None:
        self._inspector.read(-1)
