"""The actions of every screen: going to another, the help, the palette and quitting."""

from functools import partial
from typing import Any

from ...supervisor.api.views import Match
from ..dialogs.help import HelpScreen
from ..dialogs.palette import Item, Palette
from ..keymap import SCREENS, Action, ScreenName
from ..screen import MainScreen
from ..state.outline import outline
from ..state.overview import Key, Overview
from . import search

_Entry = Item[Action[Any] | Key | Match]


def switch(screen: MainScreen, name: ScreenName) -> None:
    screen.switch_to(name)


def show_help(screen: MainScreen) -> None:
    screen.app.push_screen(HelpScreen(screen.keymap))


def open_palette(screen: MainScreen) -> None:
    def chosen(target: Action[Any] | Key | Match | None) -> None:
        if isinstance(target, Action):
            screen.perform(target)
        elif isinstance(target, Match):
            search.go_to(screen, target)
        elif target:
            screen.shared.switch("cockpit", target)

    cockpit = screen.shared.selection
    cockpit.stay()
    everything = [*_actions(screen), *_places(cockpit.overview)]
    more = partial(search.look_for, screen)
    screen.app.push_screen(
        Palette("Palette", "An action, a step or a run", everything, more), chosen
    )


def _actions(screen: MainScreen) -> list[_Entry]:
    """Those that can act come first, and the others say why they cannot."""
    found: list[_Entry] = []
    for action in screen.keymap.actions.values():
        name, refusal = action.id.replace("_", " "), action.refusal(screen)
        key = "".join(action.keys[:1])
        found.append(Item(action, name, refusal or action.description, key, not refusal))
    return sorted(found, key=lambda item: not item.available)


def _places(overview: Overview) -> list[_Entry]:
    return [
        Item(
            key,
            overview.subject(key).name,
            f"Go to this {key.kind}{f' of {key.plan}' if key.plan else ''}.",
        )
        for key, *_ in outline(overview, set())
        if key
    ]


def quit_app(screen: MainScreen) -> None:
    screen.app.exit()


EVERYWHERE: tuple[Action[MainScreen], ...] = (
    *(
        Action(name, (key,), f"Show the {name.title()} screen.", partial(switch, name=name))
        for name, key in SCREENS.items()
    ),
    Action("help", ("?",), "Show the keys and glyphs.", show_help),
    Action(
        "palette",
        ("ctrl+p", ":"),
        "Find an action, or a step or a run by its name or its words.",
        open_palette,
    ),
    Action("quit", ("q", "ctrl+q", "ctrl+c"), "Close the cockpit. The agents go on.", quit_app),
)
