"""Pages of lines to scroll through, such as what a command has printed."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.strip import Strip

from ...recovery.errors import HeelerError
from ..appearance import styles
from ..terminal import editor
from ..widgets.canvas import Canvas, top_within
from ..widgets.footer import hints
from ..widgets.lines import Span, line, wrap

Rows = Sequence[Sequence[Span]]


class Page(Canvas):
    def __init__(self, title: list[Span], rows: Callable[[int], Rows], keys: list[Span]) -> None:
        super().__init__()
        self.top = 0
        self._left = 0
        self._title = title
        self._rows = rows
        self._keys = keys

    def move(self, down: int, right: int = 0) -> None:
        self.top += down
        self._left = max(0, self._left + right)
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        rows, room = self._rows(width), height - 2
        self.top = top_within(self.top, len(rows), room)
        shown = [
            line(self._left + width, row).crop(self._left, self._left + width)
            for row in rows[self.top : self.top + room]
        ]
        place = (
            f" {self.top + 1}–{self.top + len(shown)} of {len(rows)} " if len(rows) > room else ""
        )
        return [
            line(width, self._title),
            *shown,
            *[line(width)] * (room - len(shown)),
            line(width, self._keys, [(place, styles.QUIET)]),
        ]

    def on_mouse_scroll_down(self) -> None:
        self.move(3)

    def on_mouse_scroll_up(self) -> None:
        self.move(-3)


class Pager(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,ctrl+c", "dismiss"),
        Binding("j,down", "move(1)"),
        Binding("k,up", "move(-1)"),
        Binding("l,right", "move(0, 16)"),
        Binding("h,left", "move(0, -16)"),
        Binding("pagedown,space,ctrl+d", "turn(1)"),
        Binding("pageup,b,ctrl+u", "turn(-1)"),
        Binding("G,end", "move(1000000000)"),
        Binding("g,home", "move(-1000000000)"),
    ]

    def __init__(
        self, title: list[Span], rows: Callable[[int], Rows], *keys: tuple[str, str]
    ) -> None:
        """`rows` is given the width."""
        super().__init__()
        self.page = Page(
            title, rows, hints(("esc", "close"), ("j k", "scroll"), ("space", "page"), *keys)
        )

    def compose(self) -> ComposeResult:
        yield self.page

    def action_move(self, down: int, right: int = 0) -> None:
        self.page.move(down, right)

    def action_turn(self, pages: int) -> None:
        self.page.move(pages * (self.size.height - 3))


class Printout(Pager):
    """What a command has printed, to read, to copy or to take to an editor."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy"), Binding(editor.KEY, "editor")]

    def __init__(self, command: str, text: str) -> None:
        @cache
        def rows(width: int) -> Rows:
            parts = (part for each in text.split("\n") for part in wrap(each, width - 2))
            return [[], *([(f" {part}", styles.PLAIN)] for part in parts)]

        title = [(f" heeler {command} ", styles.SELECTED)]
        super().__init__(title, rows, ("y", "copy"), (editor.KEY, "editor"))
        self._text = text

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(f"{self._text}\n")
        self.notify("Copied.", severity="warning", timeout=2)

    def action_editor(self) -> None:
        """From which it can be saved anywhere."""
        try:
            editor.edit_text(self.app, f"{self._text}\n", ".txt")
        except HeelerError as error:
            self.notify(error.in_full, severity="error", markup=False)
