"""What every action that asks something of the supervisor needs: a dialog, a call, an outcome."""

from collections.abc import Callable
from typing import Any

from textual.screen import Screen

from ...recovery.errors import HeelerError
from ...supervisor.api.declaration import Operation
from ..link import Link
from ..viewpoint import Viewpoint
from .consent import with_consent
from .dialog import Answer, Dialog
from .keyed import KeyedScreen


class Errands:
    def __init__(self, screen: KeyedScreen[Any], link: Link, view: Viewpoint) -> None:
        """They act on the selection of `view`."""
        self._screen = screen
        self._app = screen.app
        self._view = view
        self._link = link

    def ask(self, dialog: Dialog[Answer], then: Callable[[Answer], object]) -> None:
        """`then` is not called if the dialog is cancelled."""

        def answered(answer: Answer | None) -> None:
            if answer is not None:
                then(answer)

        self._view.stay()
        self._app.push_screen(dialog, answered)

    def order(self, operation: Operation[Any], done: str, heading: str = "") -> None:
        """`heading` is that of the question, if the supervisor asks for consent."""

        def failed(error: HeelerError | None) -> None:
            if error:
                self._screen.refused(error)

        say = self._screen.say
        with_consent(self._app, self._link, heading, operation, lambda _: say(done), failed)

    def advice(self, action: str, aim: str) -> str:
        """A sentence to append, unless the action has no key on this screen."""
        keymap = self._screen.keymap
        key = action in keymap.actions and keymap.key(action)
        return f" Press {key} to {aim}." if key else ""

    def show(self, screen: Screen[Any]) -> None:
        """For an answer that comes late: by now the operator may have gone on to something else."""
        self._screen.say("")
        if not self._view.typing and self._app.screen is self._screen:
            self._app.push_screen(screen)
