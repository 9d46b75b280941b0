"""The Cockpit screen: it puts the rail, the grid and the inspector together, and feeds them."""

from collections.abc import Callable
from typing import Self

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from ...recovery.errors import HeelerError
from ...supervisor.api.operations import Attend, Choices, Dismiss, Seen, Watch
from ...supervisor.api.views import Absence, AlertView, ChoicesView, Update
from ...supervisor.config import CockpitConfig
from ..appearance import styles
from ..appearance.wording import loss
from ..connection import Connection, explain_loss
from ..keymap import Keymap
from ..mirror.panes import Mirror
from ..screen import PHONE, MainScreen, Shared
from ..terminal import keynames
from ..widgets import search
from ..widgets.header import title
from ..widgets.inspector import Inspector
from ..widgets.lines import printable
from ..widgets.rail import Picked, Rail
from .absence import summary
from .grid import Grid, pane_of
from .notifications import Notifier
from .state import Cockpit

_CHOICES_EVERY = 15
_INSPECTOR_ROWS = 6
"""The least that it has. A request for permission may make it taller."""
_ROOM_TO_TYPE = 70
"""In a narrower terminal, the pane that has the keyboard has the whole screen."""


class CockpitScreen(MainScreen):
    def __init__(
        self,
        shared: Shared,
        keymap: Keymap[Self],
        state: Cockpit,
        mirror: Mirror,
        settings: CockpitConfig,
        changed: Callable[[], None],
    ) -> None:
        """`changed` is called after each update, for the screens that lie above this one."""
        super().__init__("cockpit", shared, keymap)
        self.state = state
        self.mirror = mirror
        self.grid = Grid(self.selection, self.keymap, mirror, self.fetched, shared.clock)
        self.inspector = Inspector(lambda: self.subject, self.fetched, told=self._told)
        self._rail = Rail(self.selection, shared.clock)
        self._settings = settings
        self._notifier = Notifier(settings.notify, shared.client.home, self.tell)
        self._changed = changed
        self._asking_rows = 0
        self._dropped = False
        self._subscription: Connection | None = None

    def compose(self) -> ComposeResult:
        yield self.header
        yield Horizontal(self._rail, Vertical(self.grid, self.inspector), classes="body")
        yield self.banner
        yield self.footer

    def on_mount(self) -> None:
        self.run_worker(self.mirror.run())
        self.set_interval(1, self.redraw)
        self.set_interval(_CHOICES_EVERY, self._read_choices)
        # Once the grid knows how many tiles make a page.
        self.call_after_refresh(self.subscribe)

    def on_resize(self) -> None:
        self.redraw()

    def on_unmount(self) -> None:
        if self._subscription:
            self._subscription.close()
        self._notifier.resign()

    @property
    def behind(self) -> bool:
        return not self.state.trouble and (self.state.opening or self.selection.expecting)

    def redraw(self) -> None:
        selection, inspector = self.selection, self.inspector
        if not self.footer.is_attached:
            return
        squeezed = bool(selection.typing) and self.size.width < _ROOM_TO_TYPE
        zoomed = squeezed or (selection.zoomed and selection.selected in selection.runs)
        empty = selection.overview.loaded and not (selection.entries or selection.filter)
        self._rail.display = not (zoomed or empty)
        inspector.display = inspector.wanted and not (zoomed or empty)
        # On a phone there is no room for a tile that is not the selection's.
        absence = self.state.absence
        request = (run := self.subject.run) and run.permission
        needless = self.has_class(PHONE) and bool(absence or request or not selection.in_front)
        covered = inspector.display and (inspector.enlarged or needless)
        self.grid.display = not covered
        inspector.set_class(covered, "enlarged")
        if (rows := inspector.rows_for(request) if request else 0) != self._asking_rows:
            self._asking_rows, rows = rows, min(rows, self.size.height // 2)
            inspector.styles.min_height = rows if rows > _INSPECTOR_ROWS else None
        trouble = self.state.trouble or self.mirror.trouble
        lost = loss(selection.revivable, self.keymap.key)
        away = absence and summary(absence, self.shared.clock(), self.size.width)
        guidance = "\n".join(
            filter(None, [*selection.overview.warnings, away, *self.state.guidance, lost])
        )
        self.banner.say((trouble, styles.BAD) if trouble else (guidance, styles.ATTENTION))
        self.footer.unsent = self._unsent()
        for part in (self.header, self._rail, self.grid, inspector, self.footer):
            part.redraw()
        self.app.title = title(selection)
        while selection.newly_seen:
            seen = Seen(*selection.newly_seen.pop())
            self.connection.look_up(seen, lambda _: None, lambda _: None)
        if selection.dismissed:
            dismissal, selection.dismissed = Dismiss(tuple(selection.dismissed)), []
            self.connection.look_up(dismissal, lambda _: None, lambda _: None)

    def _told(self) -> list[str]:
        return self.selection.told.get(self.selection.selected, [])

    def press(self, key: events.Key, sequence: str) -> None:
        selection = self.selection
        self.state.absence = None
        come_back = self.keymap.actions["come_back"].keys
        if selection.filtering:
            text, selection.filtering = search.edited(selection.filter, key)
            selection.filter_by(text.lstrip())
            self.redraw()
        elif not selection.typing or keynames.pressed(key, sequence) in come_back:
            selection.mark_seen()
            super().press(key, sequence)
        elif sequence and (pane := pane_of(selection.overview.runs.get(selection.typing))):
            self._note(self.mirror.press(pane, sequence))

    def paste(self, text: str) -> None:
        selection = self.selection
        if selection.filtering:
            selection.filter_by((selection.filter + printable(text)).lstrip())
            self.redraw()
        elif not selection.typing:
            self.say(f"To paste into a pane, press {self.keymap.key('type')} first.")
        elif text and (pane := pane_of(selection.overview.runs.get(selection.typing))):
            self._note(self.mirror.paste(pane, text))

    def _note(self, sent: bool) -> None:
        if self._dropped == sent:
            self._dropped = not sent
            self.redraw()

    def _unsent(self) -> str:
        if not (run := self.selection.overview.runs.get(self.selection.typing or "")):
            self._dropped = False
        elif self.mirror.silent_since(run.host):
            return f"{run.host} is silent, so keys are dropped."
        elif self._dropped:
            return f"Your last keys did not reach {run.host}."
        return ""

    def on_picked(self, picked: Picked) -> None:
        self.state.absence = None
        if picked.key != self.selection.selected:
            self.selection.typing = None
        self.selection.filtering = False
        self.selection.select(picked.key)
        self.redraw()
        if picked.twice:
            self.perform(self.keymap.actions["fold" if picked.key.kind == "plan" else "type"])

    def subscribe(self) -> None:
        """Follow this repository or every one, in place of what was followed before."""
        if self._subscription:
            self._subscription.close()
        self.state.subscribed = False
        self._subscription = Connection(self.shared.client.another(), self.call_later)
        watch = Watch(everywhere=self.selection.everywhere)
        self._subscription.follow(watch, self._take, self._lose)
        self._subscription.follow(Attend(watch.everywhere), self._welcome, lambda _: None)

    def _welcome(self, absence: Absence) -> None:
        self.state.welcome(absence)
        self.redraw()

    def _take(self, update: Update) -> None:
        news = self.state.apply(update)
        if update.hosts is not None:
            self.mirror.reach(self.selection.overview.hosts, self.shared.client.home.sockets)
        if update.full:
            self.fetched.expire()
            self._read_choices()
        # The result of a pane that is being typed in has been seen already.
        unseen = (each for each in news if each.id not in self.selection.dismissed)
        self._announce([each for each in unseen if each.kind not in self._settings.quiet])
        self.redraw()
        self._changed()

    def _announce(self, news: list[AlertView]) -> None:
        if news and self._settings.bell:
            self.app.bell()
        if news and self._settings.notify:
            self.run_worker(self._notifier.tell(news))

    def _lose(self, error: HeelerError) -> None:
        self.state.trouble = explain_loss(error)
        self.redraw()

    def _read_choices(self) -> None:
        """They hold the branch, which changes without the supervisor's knowing."""

        def take(answer: ChoicesView | HeelerError) -> None:
            self.state.opening = False
            if isinstance(answer, ChoicesView):
                self.selection.overview.choices = answer
            self.redraw()

        self.connection.look_up(Choices(), take, take)
