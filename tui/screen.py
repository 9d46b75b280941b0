"""What the four main screens share: a key finds its action, and the action's handler makes a call.

A handler is a function of the screen. The `keys.py` of each screen's folder lists its actions.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from textual import events
from textual.screen import Screen

from ..recovery.errors import HeelerError
from ..supervisor.api.client import Client
from ..supervisor.api.declaration import Operation
from .connection import Connection, Fetched
from .dialogs.consent import with_consent
from .dialogs.dialog import Answer, Dialog
from .keymap import SCREENS, Action, Keymap, Rebound, ScreenName
from .state.overview import Key, Subject
from .state.selection import Selection
from .terminal import keynames
from .terminal.driver import sequence_of
from .terminal.typeahead import Typed
from .widgets.footer import Banner, Footer
from .widgets.header import Header
from .widgets.lines import PHONE_COLUMNS, printable

RunCommand = Callable[[Client, Operation[Any]], str]
"""Does what the command line does for an operation, and returns what that prints."""
PHONE = "-phone"
"""The class of a screen that is too narrow to have anything beside the rail."""
_WIDTHS = [(0, PHONE), (PHONE_COLUMNS, "-desk")]


@dataclass(frozen=True)
class Shared:
    """What the app gives every screen."""

    client: Client
    selection: Selection
    """The cockpit's. It stays current beneath the other screens, whose headers show it."""
    keys: Rebound
    clock: Callable[[], datetime]
    switch: Callable[[ScreenName, Key | None], None]
    """Shows a screen, and selects something in the cockpit."""
    run_command: RunCommand


class MainScreen(Screen[None], inherit_bindings=False):
    HORIZONTAL_BREAKPOINTS = _WIDTHS

    def __init__(
        self,
        name: ScreenName,
        shared: Shared,
        keymap: Keymap[Self],
        selection: Selection | None = None,
    ) -> None:
        """Its actions work on `selection`, or else on the cockpit's."""
        super().__init__(name)
        self.shared = shared
        self.selection = selection or shared.selection
        self.keymap: Keymap[Any] = keymap.rebound(shared.keys)
        self.connection = Connection(shared.client.another(), self.call_later)
        self.fetched = Fetched(self.connection, self.redraw)
        self.header = Header(shared.selection, name, self.keymap, shared.switch, shared.clock)
        self.banner = Banner()
        self.footer = Footer(shared.selection, self.keymap, self, self.perform)

    @property
    def subject(self) -> Subject:
        return self.selection.subject

    @property
    def behind(self) -> bool:
        """What it is to show is still on its way."""
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def on_unmount(self) -> None:
        self.connection.close()

    def press(self, key: events.Key, sequence: str) -> None:
        if action := self.keymap.by_key.get(keynames.pressed(key, sequence)):
            self.perform(action)

    def paste(self, text: str) -> None:
        self.say("To paste into a pane, first select it in the cockpit and type into it.")

    def perform(self, action: Action[Self]) -> None:
        refusal = action.refusal(self)
        self.footer.flash(refusal or "")
        if not refusal:
            action.handler(self)
        self.redraw()

    def holds(self, typed: Typed) -> bool:
        action = self.behind and self.action_of(typed)
        return bool(action and action.id not in ("quit", "help", *SCREENS))

    def action_of(self, typed: Typed) -> Action[Self] | None:
        if isinstance(typed, events.Paste):
            return None
        return self.keymap.by_key.get(keynames.pressed(typed, sequence_of(typed)))

    def switch_to(self, name: ScreenName) -> None:
        self.shared.switch(name, None)

    def ask(self, dialog: Dialog[Answer], then: Callable[[Answer], object]) -> None:
        """`then` is not called if the dialog is cancelled."""

        def answered(answer: Answer | None) -> None:
            if answer is not None:
                then(answer)

        self.selection.stay()
        self.app.push_screen(dialog, answered)

    def request(self, operation: Operation[Any], done: str, heading: str = "") -> None:
        """Call the supervisor, and say `done`. `heading` is for its question, if it has one."""

        def failed(error: HeelerError | None) -> None:
            if error:
                self.refused(error)

        with_consent(
            self.app, self.connection, heading, operation, lambda _: self.say(done), failed
        )

    def show(self, screen: Screen[Any]) -> None:
        """For an answer that comes late: by now the operator may have gone on to something else."""
        self.say("")
        if not self.selection.typing and self.app.screen is self:
            self.app.push_screen(screen)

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

    def advice(self, action: Action[Any], aim: str) -> str:
        """A sentence to append, unless the action has no key on this screen."""
        key = action.id in self.keymap.actions and self.keymap.key(action.id)
        return f" Press {key} to {aim}." if key else ""
