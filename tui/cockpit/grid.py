"""The grid: the page of tiles that holds the selection."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from ...recovery.errors import HeelerError
from ...supervisor.api.operations import Peek
from ...supervisor.api.views import RunView
from ...supervisor.display import spending
from ...supervisor.model.allowances import clock_time
from ...supervisor.model.hosts import LOCAL
from ..appearance import styles
from ..appearance.wording import brief
from ..connection import Fetched
from ..keymap import Keymap
from ..mirror.commands import Frame, Pane
from ..mirror.panes import Mirror
from ..mirror.sgr import refold
from ..state import tiling
from ..state.overview import Key
from ..state.selection import Selection
from ..widgets.canvas import redraw_together
from ..widgets.lines import Span
from .tile import Border, Tile, Wheeled
from .welcome import Welcome

_WHEEL_LINES = 3
_DRAG = 32


def pane_of(run: RunView | None) -> Pane | None:
    return Pane(run.pane, run.tag, run.host) if run and run.pane and run.state.live else None


class Grid(Widget):
    def __init__(
        self,
        selection: Selection,
        keymap: Keymap[Any],
        mirror: Mirror,
        fetched: Fetched,
        clock: Callable[[], datetime],
    ) -> None:
        super().__init__()
        self._selection = selection
        self._come_back = keymap.key("come_back")
        self._mirror = mirror
        self._fetched = fetched
        self._clock = clock
        self._welcome = Welcome(selection, keymap)
        self._tiles: list[Tile] = []
        self._placed: dict[Key, tuple[Tile, tiling.Box]] = {}
        self._keys: dict[Pane, Key] = {}
        self._page = 0
        self._pages = 1
        self._last_frames: dict[str, Frame] = {}
        """Shown from when a run ends until its last screen has been fetched."""
        self._back: dict[str, int] = {}
        """How far each ended run's last screen is scrolled."""
        mirror.on_frames = self._on_frames

    def compose(self) -> ComposeResult:
        yield self._welcome

    def on_resize(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        selection = self._selection
        placed = self._place() if self.display and self.size.area else {}
        while len(self._tiles) < len(placed):
            self._tiles.append(Tile())
            self.mount(self._tiles[-1])
        before, self._placed = (
            self._placed,
            {key: (tile, placed[key]) for key, tile in zip(placed, self._tiles, strict=False)},
        )
        for tile in self._tiles[len(placed) :]:
            tile.display = False
        for key, (tile, box) in self._placed.items():
            if before.get(key) == (tile, box):
                continue
            tile.key, tile.display = key, True
            tile.styles.offset = (box.x, box.y)
            tile.styles.width, tile.styles.height = box.width, box.height
        runs = {selection.runs[key]: box for key, box in placed.items()}
        self._keys = {pane: key for key in placed if (pane := pane_of(selection.runs[key]))}
        self._mirror.typing = pane_of(selection.overview.runs.get(selection.typing or ""))
        self._mirror.show(
            {
                pane: (max(1, box.width - 2), max(1, box.height - 2))
                for run, box in runs.items()
                if (pane := pane_of(run))
            }
        )
        for memory in (self._last_frames, self._back):
            for run_id in memory.keys() - {run.id for run in runs}:
                del memory[run_id]
        redraw_together([self._placed[key][0] for key in placed if self._update(key)])
        self._welcome.display = not placed
        self._welcome.redraw()

    def neighbour(self, step: int) -> Key:
        """The tile after or before the selected one, in reading order, through the pages."""
        selection, tiles = self._selection, self._selection.shown_tiles
        order = tiling.reading_order(len(tiles), *self.size)
        keys = [tiles[at] for at in order]
        if selection.selected not in keys or selection.selected is None:
            return next(iter(self._placed), keys[0])
        return keys[(keys.index(selection.selected) + step) % len(keys)]

    def page_start(self, step: int) -> Key:
        """The first tile of the next or previous page."""
        return self._selection.shown_tiles[
            (self._page + step) % self._pages * self._selection.capacity
        ]

    def page_history(self, key: Key, pages: int) -> str | None:
        """Returns why it cannot, if it cannot."""
        if key not in self._placed:
            return "Its tile is not in view."
        frame = self._frame(key)
        if frame.alternate and (pane := pane_of(self._selection.runs[key])):
            # A full-screen program keeps its own history.
            self._mirror.press(pane, "\x1b[5~" if pages < 0 else "\x1b[6~")
            return None
        if pages < 0 and frame.back >= frame.history:
            return "There is nothing further up."
        self._scroll_history(key, pages * max(1, self._placed[key][1].height - 3))
        return None

    def leave_history(self) -> bool:
        """Returns whether any tile was showing its history."""
        scrolled = any(self._frame(key).back for key in self._placed)
        self._back.clear()
        for key in self._placed:
            if pane := pane_of(self._selection.runs[key]):
                self._mirror.scroll(pane, None)
        return scrolled

    def on_wheeled(self, wheel: Wheeled) -> None:
        if wheel.key not in self._placed:
            return
        pane = pane_of(self._selection.runs[wheel.key])
        if pane and self._frame(wheel.key).wants_mouse:
            x, y = max(1, wheel.at.x), max(1, wheel.at.y)
            self._mirror.press(pane, f"\x1b[<{64 if wheel.up else 65};{x};{y}M")
        elif pane and self._frame(wheel.key).alternate:
            # As terminals do, so that less and man scroll.
            for _ in range(_WHEEL_LINES):
                self._mirror.press(pane, "\x1b[A" if wheel.up else "\x1b[B")
        else:
            self._scroll_history(wheel.key, -_WHEEL_LINES if wheel.up else _WHEEL_LINES)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._pass_on(event, 0, "M")

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._pass_on(event, _DRAG, "M")

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self._pass_on(event, 0, "m")

    def _pass_on(self, event: events.MouseEvent, kind: int, final: str) -> None:
        """The pane that has the keyboard has the buttons too, if its program asks for them."""
        selection = self._selection
        if not (
            event.button
            and selection.typing
            and (key := selection.selected) in self._placed
            and key
        ):
            return
        inside = self._placed[key][0].region.shrink((1, 1, 1, 1))
        pane = pane_of(selection.runs[key])
        if pane and event.screen_offset in inside and self._frame(key).wants_mouse:
            x, y = event.screen_offset - inside.offset
            self._mirror.press(pane, f"\x1b[<{kind + event.button - 1};{x + 1};{y + 1}{final}")

    def _scroll_history(self, key: Key, lines: int) -> None:
        run, frame = self._selection.runs[key], self._frame(key)
        if pane := pane_of(run):
            self._mirror.scroll(pane, lines)
        else:
            self._back[run.id] = max(0, min(frame.history, frame.back - lines))
            if self._update(key):
                self._placed[key][0].redraw()

    def _place(self) -> dict[Key, tiling.Box]:
        selection, tiles, (width, height) = self._selection, self._selection.shown_tiles, self.size
        if selection.zoomed and selection.selected in selection.runs and selection.selected:
            self._pages = 1
            return {selection.selected: tiling.Box(0, 0, width, height)}
        selection.capacity = capacity = tiling.largest_shape(width, height).capacity
        self._pages = max(1, -(-len(tiles) // capacity))
        if in_front := selection.in_front:
            self._page = tiles.index(in_front) // capacity
        self._page = min(self._page, self._pages - 1)
        keys = tiles[self._page * capacity :][:capacity]
        return dict(zip(keys, tiling.boxes(len(keys), width, height), strict=True))

    def _on_frames(self, panes: list[Pane]) -> None:
        changed: list[Tile] = []
        for pane in panes:
            if (key := self._keys.get(pane)) and pane_of(self._selection.runs.get(key)) == pane:
                tile = self._placed[key][0]
                if tile.advance(self._frame(key)) or self._update(key):
                    changed.append(tile)
        redraw_together(changed)

    def _update(self, key: Key) -> bool:
        """Returns whether its tile must be redrawn."""
        frame = self._frame(key)
        return self._placed[key][0].take(self._border(key, frame), frame)

    def _frame(self, key: Key) -> Frame:
        run = self._selection.runs[key]
        if (pane := pane_of(run)) and (frame := self._mirror.frame(pane)):
            self._last_frames[run.id] = frame
        last = self._last_frames.get(run.id, Frame(()))
        if run.state.live:
            return last
        peeked = self._fetched.get(Peek(run.id, color=True), run.state)
        if peeked is None or isinstance(peeked, HeelerError) or not peeked.screen.strip():
            return Frame(last.lines)
        box = self._placed[key][1]
        lines = refold(peeked.screen, box.width - 2)
        history = max(0, len(lines) - (box.height - 2))
        back = min(history, self._back.get(run.id, 0))
        return Frame(lines[history - back :], history=history, back=back)

    def _border(self, key: Key, frame: Frame) -> Border:
        selection = self._selection
        run, step = selection.runs[key], selection.overview.subject(key).step
        selected, typing = key == selection.selected, run.id == selection.typing
        glyph, state_style = styles.mark(step, run)
        style = state_style if key in selection.alerts else styles.QUIET
        style = styles.TYPING if typing else styles.ACCENT if selected else style
        name_style = style if selected else styles.STRONG if run.state.live else styles.PLAIN
        notes: list[Span] = []
        if since := run.state.live and self._mirror.silent_since(run.host):
            when = clock_time(since, self._clock())
            notes.append((f" silent since {when} ", styles.BAD))
        elif frame.back:
            notes.append((f" ↑ {frame.back} of {frame.history} lines ", styles.ATTENTION))
        elif typing:
            notes.append((f" typing · {self._come_back} comes back ", style))
        elif not run.state.live:
            notes.append((" last screen ", styles.QUIET))
        elif frame.attached:
            notes.append((" attached elsewhere ", styles.QUIET))
        if not notes and (spent := spending.brief(spending.own(run))):
            notes.append((f" {spent} ", styles.QUIET))
        if self._pages > 1 and key == next(reversed(self._placed)):
            notes.append((f" page {self._page + 1}/{self._pages} ", styles.ACCENT))
        return Border(
            title=(
                (f" {step.name if step else run.label}", name_style),
                (f" @{run.host}" * (run.host != LOCAL), styles.QUIET),
                (f" · {run.agent} ", styles.QUIET),
            ),
            state=((f" {glyph} {brief(step, run, self._clock())}".rstrip() + " ", state_style),),
            foot=tuple(notes),
            style=style,
            heavy=selected,
            typing=typing,
        )
