"""What the Board screen's own keys do: open and close a plan, filter the cards, and move."""

from collections import Counter
from collections.abc import Callable
from pathlib import PurePath

from ...supervisor.text import plural
from ..dialogs.palette import Item, Palette
from .screen import BoardScreen


def open_plan(screen: BoardScreen) -> None:
    screen.state.open()


def back(screen: BoardScreen) -> None:
    if screen.state.opened:
        screen.state.close()
    elif screen.state.filtered:
        screen.state.clear_filters()
    else:
        screen.switch_to("cockpit")


def search(screen: BoardScreen) -> None:
    screen.state.searching = True


def toggle_finished(screen: BoardScreen) -> None:
    screen.state.finished = not screen.state.finished


def choose_repository(screen: BoardScreen) -> None:
    def keep(repository: str | None) -> None:
        screen.state.repository = repository

    plans = screen.selection.overview.top_plans()
    _choose(screen, "repository", [plan.view.repo for plan in plans], keep)


def choose_organisation(screen: BoardScreen) -> None:
    def keep(organisation: str | None) -> None:
        screen.state.organisation = organisation

    plans = screen.selection.overview.top_plans()
    _choose(screen, "organisation", [plan.view.organisation or "" for plan in plans], keep)


def _choose(
    screen: BoardScreen, what: str, values: list[str], keep: Callable[[str | None], None]
) -> None:
    """`values` has one for each plan. `keep` is given the chosen one, or None for all."""

    def chosen(value: str | None) -> None:
        if value is not None:
            keep(value or None)
            screen.redraw()

    found = [Item("", "all", "", plural(len(values), "plan"))]
    for value, count in sorted(Counter(filter(None, values)).items()):
        name = PurePath(value).name
        found.append(Item(value, name, value * (value != name), plural(count, "plan")))
    screen.app.push_screen(Palette(f"Show the plans of one {what}", "Its name", found), chosen)


def down(screen: BoardScreen) -> None:
    screen.selection.move(1) if screen.state.opened else screen.state.move(0, 1)


def up(screen: BoardScreen) -> None:
    screen.selection.move(-1) if screen.state.opened else screen.state.move(0, -1)


def right(screen: BoardScreen) -> None:
    screen.inspector.turn(1) if screen.state.opened else screen.state.move(1, 0)


def left(screen: BoardScreen) -> None:
    screen.inspector.turn(-1) if screen.state.opened else screen.state.move(-1, 0)
