"""The cockpit's screen: it puts the widgets together and gives each key its action."""

from collections.abc import Callable
from datetime import datetime

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from ...recovery.errors import HeelerError
from ...supervisor.api.client import Client
from ...supervisor.api.operations import Choices, Seen, Watch
from ...supervisor.api.views import ChoicesView, PlanView, Update
from ...supervisor.config import Config
from ...supervisor.system.attach import attach
from .. import keynames, looks, searching
from ..actions import KEYMAP
from ..alerts import Urgency
from ..link import Fetched, Link, explain_loss
from ..mirror.panes import Mirror
from ..notifying import News, Notifier
from ..overview import Key
from ..terminal import handed_over
from ..viewpoint import Viewpoint
from ..widgets.bars import Banner
from ..widgets.grid import Grid, pane_of
from ..widgets.header import title
from ..widgets.inspector import Inspector
from ..widgets.lines import printable
from ..widgets.rail import Picked, Rail
from ..wording import loss
from .cockpit_moves import CockpitMoves
from .every_order import every_order
from .inspecting import Inspecting
from .keyed import KeyedScreen, Switch

Guide = Callable[[PlanView], str | None]

_CHOICES_EVERY = 15
_ROOM_TO_TYPE = 70
"""In a narrower terminal, the pane that has the keyboard has the whole screen."""


class Cockpit(KeyedScreen[Viewpoint]):
    def __init__(
        self,
        client: Client,
        mirror: Mirror,
        settings: Config,
        clock: Callable[[], datetime],
        select: str | None,
        guide: Guide | None,
        switch: Switch,
        changed: Callable[[], None],
    ) -> None:
        view = Viewpoint(select, keys=settings.keys)
        super().__init__("cockpit", view, switch, view, KEYMAP)
        view.everywhere = settings.cockpit.everywhere
        self._home = client.home
        self._mirror = mirror
        self._settings = settings.cockpit
        self._notifier = Notifier(settings.cockpit.notify, client.home, self.tell)
        self._guide = guide
        self._changed = changed
        self._guidance: dict[str, str | None] = {}
        self._trouble = ""
        self._begun = False
        self._opening = True
        self._link = Link(client, self.call_later)
        self._client = client
        self._watching: Link | None = None
        self._fetched = Fetched(self._link, self.redraw)
        self._banner = Banner()
        self._rail = Rail(view, clock)
        self._grid = Grid(view, self.keymap, mirror, self._fetched, clock)
        self._inspector = Inspector(lambda: view.subject, self._fetched)
        self._inspecting = Inspecting(self._inspector, view)
        moves = CockpitMoves(self, self._grid)
        self.orders = (moves, self._inspecting, *every_order(self, self._link, view))

    def compose(self) -> ComposeResult:
        yield self.header
        yield Horizontal(self._rail, Vertical(self._grid, self._inspector))
        yield self._banner
        yield self.footer

    def on_mount(self) -> None:
        self.run_worker(self._mirror.run())
        self.set_interval(1, self.redraw)
        self.set_interval(_CHOICES_EVERY, self._read_choices)
        # Once the grid knows how many tiles make a page.
        self.call_after_refresh(self._watch)

    def on_resize(self) -> None:
        self.redraw()

    def on_unmount(self) -> None:
        for link in filter(None, (self._link, self._watching)):
            link.close()
        self._notifier.resign()

    def redraw(self) -> None:
        view = self.view
        if not self.footer.is_attached:
            return
        squeezed = bool(view.typing) and self.size.width < _ROOM_TO_TYPE
        zoomed = squeezed or (view.zoomed and view.selected in view.runs)
        empty = view.overview.loaded and not (view.entries or view.filter)
        self._rail.display = not (zoomed or empty)
        self._inspector.display = self._inspecting.shown and not (zoomed or empty)
        self._grid.display = not (self._inspecting.enlarged and self._inspector.display)
        self._inspector.set_class(self._inspecting.enlarged, "enlarged")
        trouble = self._trouble or ("tmux does not answer." if self._mirror.stalled else "")
        lost = loss(view.revivable, self.keymap.key)
        guidance = "\n".join(filter(None, [*self._guidance.values(), lost]))
        self._banner.say((trouble, looks.BAD) if trouble else (guidance, looks.ATTENTION))
        for part in (self.header, self._rail, self._grid, self._inspector, self.footer):
            part.redraw()
        self.app.title = title(view)
        while view.newly_seen:
            self._link.look_up(Seen(*view.newly_seen.pop()), lambda _: None, lambda _: None)

    @property
    def behind(self) -> bool:
        return not self._trouble and (self._opening or super().behind)

    def press(self, key: events.Key, sequence: str) -> None:
        view = self.view
        come_back = self.keymap.actions["come_back"].keys
        if view.filtering:
            text, view.filtering = searching.edited(view.filter, key)
            view.filter_by(text.lstrip())
            self.redraw()
        elif not view.typing or keynames.pressed(key, sequence) in come_back:
            view.mark_seen()
            super().press(key, sequence)
        elif sequence and (pane := pane_of(view.overview.runs.get(view.typing))):
            self._mirror.press(pane, sequence)

    def paste(self, text: str) -> None:
        if self.view.filtering:
            self.view.filter_by((self.view.filter + printable(text)).lstrip())
            self.redraw()
        elif not self.view.typing:
            self.say(f"To paste into a pane, press {self.keymap.key('type')} first.")
        elif text and (pane := pane_of(self.view.overview.runs.get(self.view.typing))):
            self._mirror.paste(pane, text)

    def on_picked(self, picked: Picked) -> None:
        if picked.key != self.view.selected:
            self.view.typing = None
        self.view.filtering = False
        self.view.select(picked.key)
        self.redraw()
        if picked.twice:
            self.perform(KEYMAP.actions["fold" if picked.key.kind == "plan" else "type"])

    def action_type(self) -> None:
        self.view.stay()
        self.view.typing = run.id if (run := self.view.subject.run) else None
        self._inspecting.enlarged = False
        self._grid.leave_history()

    def action_come_back(self) -> None:
        self.view.typing = None

    def action_attach(self) -> None:
        if (run := self.view.subject.run) and run.window:
            self.view.stay()
            with handed_over(self.app):
                status = attach(self._home.tmux_socket, run.window)
            self._mirror.reclaim()
            if status:
                self.say(f"tmux could not attach to {run.name}, or has ended.")

    def action_zoom(self) -> None:
        self.view.stay()
        self.view.zoomed = not self.view.zoomed

    def action_back(self) -> None:
        if not (self._grid.leave_history() or self.view.zoomed or self._inspecting.enlarged):
            self.view.filter_by("")
        self.view.zoomed = self._inspecting.enlarged = False

    def action_filter(self) -> None:
        self.view.filtering, self.view.zoomed = True, False

    def action_everywhere(self) -> None:
        self.view.everywhere = not self.view.everywhere
        self._watch()

    def _watch(self) -> None:
        if self._watching:
            self._watching.close()
        self._watching, self._begun = Link(self._client.another(), self.call_later), False
        self._watching.follow(Watch(everywhere=self.view.everywhere), self._take, self._lose)

    def _take(self, update: Update) -> None:
        # What a new subscription begins with is no news.
        view, before, known, self._begun = self.view, self.view.alerts, self._begun, True
        view.apply(update)
        self._trouble = ""
        if update.full:
            self._fetched.expire()
            self._read_choices()
        if known:
            self._announce(before)
        for name in update.removed:
            self._guidance.pop(name, None)
        if self._guide:
            for plan in update.plans:
                self._guidance[plan.name] = self._guide(view.overview.plans[plan.name].view)
        self.redraw()
        self._changed()

    def _announce(self, before: dict[Key, Urgency]) -> None:
        news = [
            News(urgency, self.view.overview.subject(key))
            for key, urgency in self.view.alerts.items()
            if before.get(key) is not urgency and urgency.kind not in self._settings.quiet
        ]
        if news and self._settings.bell:
            self.app.bell()
        if news and self._settings.notify:
            self.run_worker(self._notifier.tell(news))

    def _lose(self, error: HeelerError) -> None:
        self._trouble = explain_loss(error)
        self.redraw()

    def _read_choices(self) -> None:
        """They hold the branch, which changes without the supervisor's knowing."""

        def take(answer: ChoicesView | HeelerError) -> None:
            self._opening = False
            if isinstance(answer, ChoicesView):
                self.view.overview.choices = answer
            self.redraw()

        self._link.look_up(Choices(), take, take)
