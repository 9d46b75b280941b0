"""What the numbered screens share: the header, the footer, and keys that come from a keymap."""

from collections.abc import Callable
from typing import Any, Generic

from textual import events
from textual.screen import Screen

from ...recovery.errors import HeelerError
from .. import keynames
from ..driver import sequence_of
from ..keymap import SCREENS, Action, Keymap, State
from ..overview import Key
from ..typeahead import Typed
from ..viewpoint import Viewpoint
from ..widgets.bars import Footer
from ..widgets.header import Header
from ..widgets.lines import printable
from .help import HelpScreen
from .palette import Palette, items

Switch = Callable[[str, Key | None], None]
"""Shows a screen by its name, and selects something in the cockpit."""


class KeyedScreen(Screen[None], Generic[State], inherit_bindings=False):
    def __init__(
        self, name: str, view: Viewpoint, switch: Switch, state: State, keymap: Keymap[State]
    ) -> None:
        super().__init__(name)
        self.view = view
        self.state = state
        self.keymap = keymap.rebound(view.keys)
        self.switch = switch
        self.orders: tuple[object, ...] = ()
        """They perform the actions that the screen itself does not."""
        self.header = Header(view, name, self.keymap, switch)
        self.footer = Footer(view, state, self.keymap, self.perform)

    def redraw(self) -> None:
        raise NotImplementedError

    @property
    def behind(self) -> bool:
        """What it is to show is still on its way."""
        return self.view.expecting

    def holds(self, typed: Typed) -> bool:
        action = self.behind and self.action_of(typed)
        return bool(action and action.id not in ("quit", "help", *SCREENS))

    def action_of(self, typed: Typed) -> Action[State] | None:
        if isinstance(typed, events.Paste):
            return None
        return self.keymap.by_key.get(keynames.pressed(typed, sequence_of(typed)))

    def performer(self, action: Action[State]) -> Callable[[], object]:
        name = f"action_{action.id}"
        return next(getattr(each, name) for each in (self, *self.orders) if hasattr(each, name))

    def press(self, key: events.Key, sequence: str) -> None:
        if action := self.keymap.by_key.get(keynames.pressed(key, sequence)):
            self.perform(action)

    def paste(self, text: str) -> None:
        self.say("To paste into a pane, first select it in the cockpit and type into it.")

    def perform(self, action: Action[State]) -> None:
        refusal = action.refusal(self.state)
        self.footer.flash(refusal or "")
        if not refusal:
            self.performer(action)()
        self.redraw()

    def say(self, message: str) -> None:
        self.footer.flash(message)
        self.redraw()

    def tell(self, *lines: str | None, severity: Any = "warning") -> None:
        """For what is too long for the footer."""
        if message := "\n".join(printable(text) for text in lines if text):
            self.app.notify(message, severity=severity, timeout=10, markup=False)

    def refused(self, error: HeelerError) -> None:
        self.say("")
        self.tell(error.message, error.next, severity="error")

    def action_cockpit(self) -> None:
        self.switch("cockpit", None)

    def action_board(self) -> None:
        self.switch("board", None)

    def action_review(self) -> None:
        self.switch("review", None)

    def action_recovery(self) -> None:
        self.switch("recovery", None)

    def action_help(self) -> None:
        self.app.push_screen(HelpScreen(self.keymap))

    def action_palette(self) -> None:
        def chosen(target: Action[State] | Key | None) -> None:
            if isinstance(target, Action):
                self.perform(target)
            elif target:
                self.switch("cockpit", target)

        self.view.stay()
        everything = items(self.view, self.state, self.keymap)
        self.app.push_screen(Palette("Palette", "An action, a step or a run", everything), chosen)

    def action_quit(self) -> None:
        self.app.exit()
