"""The actions on the inspector, for every screen that has one."""

from typing import Protocol

from ..keymap import Action
from ..state.selection import Selection
from ..widgets.inspector import Inspector


class HasInspector(Protocol):
    inspector: Inspector
    selection: Selection


def toggle(screen: HasInspector) -> None:
    screen.inspector.wanted, screen.inspector.enlarged = not screen.inspector.wanted, False


def enlarge(screen: HasInspector) -> None:
    screen.inspector.wanted, screen.inspector.enlarged = True, not screen.inspector.enlarged
    screen.selection.zoomed = False


def next_tab(screen: HasInspector) -> None:
    screen.inspector.turn(1)


def previous_tab(screen: HasInspector) -> None:
    screen.inspector.turn(-1)


def read_on(screen: HasInspector) -> None:
    screen.inspector.read(1)


def read_back(screen: HasInspector) -> None:
    screen.inspector.read(-1)


INSPECTOR = (
    Action("inspector", ("i",), "Hide or show the inspector.", toggle),
    Action("enlarge", ("I",), "Let the inspector cover the grid, or undo that.", enlarge),
    Action("next_tab", ("]",), "Show the inspector's next tab.", next_tab),
    Action("previous_tab", ("[",), "Show its previous tab.", previous_tab),
    Action("read_on", ("J",), "Scroll the inspector down.", read_on),
    Action("read_back", ("K",), "Scroll the inspector up.", read_back),
)
