"""Opens the cockpit in the terminal."""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import ClassVar

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.screen import Screen
from textual.widget import AwaitMount

from ..recovery.errors import BadInput, HeelerError
from ..supervisor.api.client import Client
from ..supervisor.config import Config
from . import clipboard, settings
from .board import Board
from .driver import ExactDriver, Keystroke
from .mirror.panes import Mirror
from .overview import Key
from .review import Review
from .screens.board import BoardScreen
from .screens.cockpit import Cockpit, Guide
from .screens.keyed import KeyedScreen
from .screens.recovery import RecoveryScreen
from .themes import Recolouring

_KEEP_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


def open_cockpit(client: Client, select: str | None = None, *, guide: Guide | None = None) -> None:
    """Show the cockpit until the operator quits or the terminal closes. `client` stays usable.

    `select` is a run's id. `guide` is given a plan, with all its steps, whenever that changes.
    What it returns, one line or several, stays in a banner until it returns something else.
    """
    if not (os.isatty(0) and os.isatty(2)):
        raise BadInput("no_terminal", "The cockpit needs a terminal.", "Try `heeler status`.")
    home = client.home
    app = CockpitApp(
        client.another(),
        Mirror(home.tmux_socket),
        settings.load(home.config_file),
        select=select,
        guide=guide,
    )
    # Frames make much short-lived garbage, and each full collection is a pause between keys.
    gc.freeze()
    gc.set_threshold(20_000)
    app.run()
    if app.return_code:
        raise HeelerError("internal", "The cockpit failed. The agents go on.", "Open it again.")


class CockpitApp(App[None], inherit_bindings=False):
    CSS_PATH: ClassVar = ["cockpit.tcss", "review.tcss", "forms.tcss"]
    TITLE = "heeler"
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        client: Client,
        mirror: Mirror,
        settings: Config,
        *,
        select: str | None = None,
        guide: Guide | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        super().__init__(driver_class=ExactDriver, ansi_color=True)
        self.theme = "ansi-dark"
        theme = settings.cockpit.theme
        self._recolouring = [] if theme == "terminal" or self.no_color else [Recolouring(theme)]
        self._copy_command = settings.cockpit.clipboard
        self._client = client
        self._clock = clock
        self._board = Board()
        self._make_cockpit = lambda: Cockpit(
            client, mirror, settings, clock, select, guide, self._switch, self._redraw_above
        )

    def get_default_screen(self) -> Screen[None]:
        self._cockpit = self._make_cockpit()
        self._review = Review(self._cockpit.view)
        return self._cockpit

    def _switch(self, name: str, select: Key | None) -> None:
        """The cockpit stays beneath the other screens, and so stays current."""
        view = self._cockpit.view
        if select and view.overview.subject(select).name:
            view.select(select)
        if name != self.screen.name:
            view.typing, view.filtering = None, False
            if self.screen is not self._cockpit:
                self.pop_screen()
            client = self._client.another()
            if name == "board":
                self.push_screen(BoardScreen(view, self._switch, client, self._board, self._clock))
            elif name == "review":
                from .screens.review import ReviewScreen  # Its highlighter is slow to import.

                self.push_screen(ReviewScreen(self._review, self._switch, client, self._clock))
            elif name == "recovery":
                self.push_screen(RecoveryScreen(view, self._switch, client))
        self._cockpit.redraw()

    def _redraw_above(self) -> None:
        for screen in self.screen_stack[1:]:
            if isinstance(screen, KeyedScreen) and screen.is_mounted:
                screen.redraw()

    def get_line_filters(self) -> Sequence[LineFilter]:
        return self._recolouring or super().get_line_filters()

    def copy_to_clipboard(self, text: str) -> None:
        def copy() -> None:
            try:
                clipboard.copy(self._copy_command, text)
            except HeelerError as error:
                self.call_later(self._cockpit.refused, error)

        if self._copy_command:
            threading.Thread(target=copy, daemon=True).start()
        else:
            super().copy_to_clipboard(text)

    def watch_title(self, title: str) -> None:
        self._write(f"\x1b]2;{title}\a")

    def _write(self, sequence: str) -> None:
        if self._driver:
            self._driver.write(sequence)

    def on_unmount(self) -> None:
        self._write(_RESTORE_TITLE)

    def on_mount(self) -> None:
        self._write(_KEEP_TITLE)
        if not self.is_headless:
            for ending in (signal.SIGHUP, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(ending, self.exit)

    async def on_event(self, event: events.Event) -> None:
        # A numbered screen takes keys here, ahead of Textual's bindings and queues. So none is kept
        # from an agent, and each meets the state that the one before it left.
        if (
            not isinstance(event, events.Key | events.Paste)
            or event.is_forwarded
            or not isinstance(screen := self.screen, KeyedScreen)
        ):
            await super().on_event(event)
        elif isinstance(event, events.Paste):
            screen.paste(event.text)
        else:
            sequence = event.sequence if isinstance(event, Keystroke) else event.character
            screen.press(event, sequence or "")
            if self.screen is not screen:
                await AwaitMount(self.screen, [self.screen])
