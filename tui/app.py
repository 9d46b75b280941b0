"""The Textual app: it opens the cockpit, switches between the screens and hands them the keys."""

import asyncio
import gc
import os
import signal
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import App
from textual.filter import LineFilter
from textual.screen import Screen

from ..recovery.errors import BadInput, HeelerError
from ..supervisor.api.client import Client
from ..supervisor.config import Config
from . import settings
from .appearance.themes import Recolouring
from .cockpit.keys import KEYMAP
from .cockpit.screen import CockpitScreen
from .cockpit.state import Cockpit, Guide
from .keymap import SCREENS, ScreenName
from .mirror.panes import Mirror
from .screen import MainScreen, RunCommand, Shared
from .state.overview import Key
from .state.selection import Selection
from .terminal import clipboard
from .terminal.driver import ExactDriver, sequence_of
from .terminal.typeahead import TypeAhead, Typed

if TYPE_CHECKING:
    from .board.state import Board
    from .review.state import Review

GARBAGE_BETWEEN_COLLECTIONS = 20_000
"""Frames make much short-lived garbage, and each full collection is a pause between keys."""

_KEEP_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


def open_cockpit(
    client: Client, run_command: RunCommand, select: str | None = None, guide: Guide | None = None
) -> None:
    """Show the cockpit until the operator quits or the terminal closes. `client` stays usable.

    `select` is a run's id.
    """
    if not (os.isatty(0) and os.isatty(2)):
        raise BadInput("no_terminal", "The cockpit needs a terminal.", "Try `heeler status`.")
    home = client.home
    app = CockpitApp(
        client,
        Mirror(home.tmux_socket),
        settings.load(home.config_file),
        run_command,
        select=select,
        guide=guide,
    )
    gc.freeze()
    gc.set_threshold(GARBAGE_BETWEEN_COLLECTIONS)
    app.run()
    if app.return_code:
        raise HeelerError("internal", "The cockpit failed. The agents go on.", "Open it again.")


class CockpitApp(App[None], inherit_bindings=False):
    # Where two rules weigh the same, the later file wins.
    CSS_PATH: ClassVar = [
        f"{folder}/styles.tcss" for folder in ("widgets", "dialogs", "forms", *SCREENS)
    ]
    TITLE = "heeler"
    # The palette in `dialogs` takes its place.
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        client: Client,
        mirror: Mirror,
        settings: Config,
        run_command: RunCommand,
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
        self.type_ahead = TypeAhead(self, self._deliver)
        selection = Selection(select)
        selection.everywhere = settings.cockpit.everywhere
        self._shared = Shared(client, selection, settings.keys, clock, self._switch, run_command)
        self._make_cockpit = lambda: CockpitScreen(
            self._shared,
            KEYMAP,
            Cockpit(selection, guide),
            mirror,
            settings.cockpit,
            self._redraw_above,
        )

    def get_default_screen(self) -> Screen[None]:
        self._cockpit = self._make_cockpit()
        return self._cockpit

    def _switch(self, name: ScreenName, select: Key | None) -> None:
        """The cockpit stays beneath the other screens, and so stays current."""
        selection = self._shared.selection
        if select and selection.overview.subject(select).name:
            selection.select(select)
        if name != self.screen.name:
            selection.typing, selection.filtering = None, False
            if self.screen is not self._cockpit:
                self.pop_screen()
            if name != "cockpit":
                self.push_screen(self._make(name))
        self._cockpit.redraw()

    def _make(self, name: ScreenName) -> MainScreen:
        """Each is imported when it is first shown, so that the first frame does not wait for it."""
        if name == "board":
            from .board import keys
            from .board.screen import BoardScreen

            return BoardScreen(self._shared, keys.KEYMAP, self._board)
        if name == "review":
            from .review import keys
            from .review.screen import ReviewScreen

            return ReviewScreen(self._shared, keys.KEYMAP, self._review)
        from .recovery import keys
        from .recovery.screen import RecoveryScreen

        return RecoveryScreen(self._shared, keys.KEYMAP)

    @cached_property
    def _board(self) -> "Board":
        from .board.state import Board

        return Board()

    @cached_property
    def _review(self) -> "Review":
        from .review.state import Review

        return Review(self._shared.selection)

    def _redraw_above(self) -> None:
        for screen in self.screen_stack[1:]:
            if isinstance(screen, MainScreen) and screen.is_mounted:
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
        if isinstance(event, Typed) and not event.is_forwarded:
            await self.type_ahead.take(event)
        else:
            await super().on_event(event)

    async def _deliver(self, typed: Typed) -> bool:
        # A main screen takes keys ahead of Textual's bindings, so none is kept from an agent.
        if not isinstance(screen := self.screen, MainScreen):
            await super().on_event(typed)
            return False
        if isinstance(typed, events.Paste):
            screen.paste(typed.text)
        else:
            screen.press(typed, sequence_of(typed))
        return self.screen is screen
