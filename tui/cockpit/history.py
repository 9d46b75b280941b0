"""A run's whole history, to search and to copy from."""

from typing import ClassVar

from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.strip import Strip

from ...recovery.errors import HeelerError
from ...supervisor.text import plural
from ..appearance import styles
from ..dialogs.pager import Page, Pager
from ..terminal import editor
from ..terminal.typeahead import Typed
from ..widgets import search
from ..widgets.canvas import top_following, top_within
from ..widgets.footer import hints
from ..widgets.lines import Span, line, printable
from .scrollback import Scrollback

_MARGIN = 3
_MATCH = styles.ATTENTION + styles.REVERSE


class HistoryPage(Page):
    def __init__(self, title: list[Span], text: Scrollback) -> None:
        super().__init__(title, lambda width: (), [])
        self.text = text
        self.searching_from: int | None = None
        """While a search is being typed, the line at which it began."""
        self.said = ""
        self.loaded = False

    def move(self, down: int, right: int = 0) -> None:
        self.text.move(down)
        self.top += down if abs(down) > 1 else 0
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        text, room = self.text, max(1, height - 2)
        text.fit(width - 3)
        margin = min(_MARGIN, room // 3)
        self.top = top_following(self.top, text.cursor, margin, room)
        self.top = top_within(self.top, len(text.rows), room)
        rows = [self._row(at, width) for at in range(self.top, len(text.rows))[:room]]
        if text.lines == [""]:
            rows = [
                line(width, [("  Nothing yet." if self.loaded else "  Reading…", styles.QUIET)])
            ]
        place = (f" line {text.line + 1} of {len(text.lines)} ", styles.QUIET)
        blank = [line(width)] * (room - len(rows))
        return [line(width, self._title, [place]), *rows, *blank, self._foot(width)]

    def on_click(self, event: events.Click) -> None:
        self.text.move(self.top + event.y - 1 - self.text.cursor)
        self.redraw()

    def _row(self, at: int, width: int) -> Strip:
        text, (number, words) = self.text, self.text.rows[at]
        chosen = text.anchor is not None and number in text.selected
        style = (
            styles.SELECTED if chosen else styles.STRONG if number == text.line else styles.PLAIN
        )
        margin = ("▌ " if at == text.cursor else "  ", styles.ACCENT)
        return line(width, [margin, *self._marked(words, style)])

    def _marked(self, words: str, style: Style) -> list[Span]:
        spans: list[Span] = []
        at = 0
        for match in self.text.pattern.finditer(words) if self.text.pattern else ():
            spans += [(words[at : match.start()], style), (match[0], _MATCH)]
            at = match.end()
        return [*spans, (words[at:], style)]

    def _foot(self, width: int) -> Strip:
        text, typing = self.text, self.searching_from is not None
        if self.said:
            return line(width, [(f" {self.said}", styles.ATTENTION)])
        if text.anchor is not None and not typing:
            count = plural(len(text.selected), "line")
            return line(width, hints(("y", f"copy {count}"), ("j k", "extend"), ("esc", "cancel")))
        if not (typing or text.search):
            keys = [("/", "search"), ("v", "select"), ("y", "copy line"), ("Y", "copy all")]
            return line(width, hints(("esc", "close"), *keys, (editor.KEY, "editor")))
        nth = f"{text.matches.index(text.line) + 1} of " if text.line in text.matches else ""
        found = f"  {nth}{len(text.matches) or 'none'} found" * bool(text.search)
        left = search.prompt(text.search, typing)
        keys = [("enter", "keep")] if typing else [("n", "older"), ("N", "newer"), ("y", "copy")]
        style = styles.QUIET if text.matches else styles.BAD
        return line(width, [*left, (found, style)], hints(*keys, ("esc", "clear")))


class History(Pager):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search"),
        Binding("n", "match(-1)"),
        Binding("N", "match(1)"),
        Binding("v,V", "select"),
        Binding("y", "copy"),
        Binding("Y", "copy_all"),
        Binding(editor.KEY, "editor"),
        Binding("escape", "back"),
    ]

    def __init__(self, name: str) -> None:
        title = [(" History ", styles.SELECTED), (f" {name}", styles.STRONG)]
        super().__init__(title, lambda width: ())
        self._text = Scrollback("")
        self.page = self._page = HistoryPage(title, self._text)

    def take(self, text: str) -> None:
        self._page.text = self._text = Scrollback(text)
        self._text.fit(max(2, self.app.size.width - 3))
        self._page.loaded = True
        self._page.redraw()

    def holds(self, typed: Typed) -> bool:
        leaving = isinstance(typed, events.Key) and typed.key in ("escape", "q")
        return not (self._page.loaded or leaving)

    async def on_key(self, event: events.Key) -> None:
        """A search that is being typed takes the keys of the bindings."""
        event.stop()
        page, self._page.said = self._page, ""
        if (start := page.searching_from) is not None:
            wanted, typing = search.edited(self._text.search, event)
            self._text.look_for(wanted, start)
            page.searching_from = start if typing else None
        elif bound := self.active_bindings.get(event.key):
            await self.run_action(bound.binding.action)
        page.redraw()

    def on_paste(self, event: events.Paste) -> None:
        if (start := self._page.searching_from) is not None:
            self._text.look_for(self._text.search + printable(event.text), start)
            self._page.redraw()

    def action_search(self) -> None:
        self._page.searching_from = start = self._text.line
        self._text.look_for("", start)

    def action_match(self, direction: int) -> None:
        self._text.next_match(direction)

    def action_select(self) -> None:
        self._text.anchor = self._text.line if self._text.anchor is None else None

    def action_copy(self) -> None:
        self._copy([self._text.lines[at] for at in self._text.selected])

    def action_copy_all(self) -> None:
        self._copy(self._text.lines)

    def action_editor(self) -> None:
        try:
            editor.edit_text(self.app, "\n".join([*self._text.lines, ""]), ".txt")
        except HeelerError as error:
            self._page.said = error.in_full

    def action_back(self) -> None:
        if self._text.anchor is not None:
            self._text.anchor = None
        elif self._text.search:
            self._text.look_for("", self._text.line)
        else:
            self.dismiss()

    def _copy(self, lines: list[str]) -> None:
        self.app.copy_to_clipboard("\n".join(lines))
        self._page.said, self._text.anchor = f"Copied {plural(len(lines), 'line')}.", None
