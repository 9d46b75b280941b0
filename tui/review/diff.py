"""Draws the rows of a diff that are in view, however many there are."""

from collections.abc import Callable, Iterator

from rich.cells import cell_len
from rich.style import Style
from textual import events
from textual.strip import Strip

from ...supervisor.model.review import FileDiff
from ...supervisor.text import plural
from ..appearance import styles
from ..widgets.canvas import Canvas, top_following, top_within
from ..widgets.lines import Span, line, printable, wrap
from ..widgets.panel import frame
from .diff_rows import Row, name_of
from .highlighting import Highlighter, Tokens, style_of
from .patch import Line, changed_part, counterpart
from .state import Review

GUTTER = 9
"""The cursor, the line's number and its sign."""

REVISED = "◆"
"""Marks what has changed since the operator's last look at a gate."""

_MARGIN = 3
_LONGEST_SHOWN = 5000
_RED = styles.BAD + Style(bold=False)


def tally(added: int | None, removed: int | None) -> list[Span]:
    if added is None:
        return [("binary", styles.QUIET)]
    more, fewer = f"+{added}" if added else "", f"−{removed}" if removed else ""
    return [(more, styles.GOOD), (" " * bool(more and fewer), styles.PLAIN), (fewer, _RED)]


class DiffPane(Canvas):
    def __init__(self, review: Review, moved: Callable[[bool], None]) -> None:
        """`moved` is told of a click or the wheel, and whether it was a double click."""
        super().__init__()
        self.left = 0
        self.instead: Span = ("", styles.PLAIN)
        """What to say where there are no rows."""
        self._review = review
        self._moved = moved
        self._highlighters: dict[int, Highlighter] = {}
        self._catching_up = False

    def draw(self, width: int, height: int) -> list[Strip]:
        diff, room = self._review.diff, max(1, height - 2)
        title = [(f" {self._review.title} ", styles.STRONG)]
        if (row := diff.row) is None:
            text, style = self.instead
            said = [line(width - 2, [(f" {part}", style)]) for part in wrap(text, width - 4)]
            return frame(width, height, said, title)
        margin = min(_MARGIN, (room - 1) // 2)
        diff.top = top_following(diff.top, diff.at, margin, room)
        diff.top = top_within(diff.top, len(diff.rows), room)
        shown = diff.rows[diff.top : diff.top + room]
        self._highlight(shown)
        inside = [self._row(each, width - 2, each is row) for each in shown]
        files, due = diff.files, len(self._review.due)
        totals = tally(sum(f.added or 0 for f in files), sum(f.removed or 0 for f in files))
        corner = [(f" {plural(len(files), 'file')} ", styles.QUIET), *totals, (" ", styles.PLAIN)]
        corner[:0] = [(f" {plural(due, 'comment')} to send ", styles.ATTENTION)] if due else []
        if revised := sum(file.revised is not None for file in files):
            corner[:0] = [(f" {REVISED} {revised} changed since you looked ", styles.ATTENTION)]
        place = f" {name_of(files[row.file])} · {row.file + 1}/{len(files)} "
        percent = f" {100 * diff.at // max(1, len(diff.rows) - 1)}% " * (len(diff.rows) > room)
        return frame(width, height, inside, title, corner, place, percent)

    def on_click(self, event: events.Click) -> None:
        diff = self._review.diff
        diff.move(diff.top + max(0, min(event.y, self.size.height - 2) - 1) - diff.at)
        self._moved(event.chain == 2)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_by(3)
        self._moved(False)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_by(-3)
        self._moved(False)

    def scroll_by(self, rows: int) -> None:
        self._review.diff.top += rows
        self._review.diff.move(rows)

    def _highlight(self, shown: list[Row]) -> None:
        diff, behind = self._review.diff, False
        for file, last in {row.file: row.line for row in shown}.items():
            known, lines = self._highlighters.get(file), diff.lines[file]
            if known is None or known.lines is not lines:
                known = self._highlighters[file] = Highlighter(diff.files[file].path, lines)
            behind |= not known.reach(last)
        if behind and not self._catching_up:
            self._catching_up = True
            self.set_timer(0.01, self._catch_up)

    def _catch_up(self) -> None:
        self._catching_up = False
        self.redraw()

    def _row(self, row: Row, width: int, current: bool) -> Strip:
        diff = self._review.diff
        lines, pointer = diff.lines[row.file], ("▌" if current else " ", styles.ACCENT)
        kind, text, number = lines[row.line]
        blank = (" " * (GUTTER - 1), styles.PLAIN)
        if row.comment:
            return line(width, [pointer, blank, (f"┃ {row.words}", styles.ATTENTION)])
        if kind == "file":
            return self._heading(diff.files[row.file], width, pointer, current)
        if number is None:
            look = styles.BUSY if kind == "hunk" else styles.QUIET
            said = (text.strip(), styles.SELECTED if current else look)
            return line(width, [pointer, blank, said])
        sign, style = {"added": ("+", styles.GOOD), "removed": ("-", _RED)}.get(
            kind, (" ", styles.QUIET)
        )
        numbered = (f"{number:>{GUTTER - 4}} ", styles.SELECTED if current else style)
        gutter = [pointer, numbered, (sign, style + styles.REVERSE if sign != " " else style)]
        gutter += [(REVISED, styles.ATTENTION)] if diff.is_revised(row) else []
        other = counterpart(lines, row.line)
        changed = (
            changed_part(text[:_LONGEST_SHOWN], other.text[:_LONGEST_SHOWN]) if other else range(0)
        )
        tokens = self._highlighters[row.file].tokens.get(row.line)
        room = max(0, width - GUTTER)
        code = line(self.left + room, _code(lines[row.line], tokens, changed, style))
        return Strip.join([line(width - room, gutter), code.crop(self.left, self.left + room)])

    def _heading(self, file: FileDiff, width: int, pointer: Span, current: bool) -> Strip:
        name = (
            f" {name_of(file)} ",
            styles.SELECTED if current else styles.STRONG + styles.REVERSE,
        )
        counts = [(" ", styles.PLAIN), *tally(file.added, file.removed), (" ", styles.PLAIN)]
        counts[:0] = [] if file.revised is None else [(f" {REVISED}", styles.ATTENTION)]
        return line(width, [pointer, name], counts, ("─", styles.QUIET))


def _code(each: Line, tokens: Tokens | None, changed: range, tint: Style) -> Iterator[Span]:
    # A lexer that drops or adds a character must not change what the operator reads.
    if tokens and "".join(text for text, _ in tokens) == each.text:
        dimmed = styles.QUIET if each.kind == "kept" else styles.PLAIN
        spans = [(text, style_of(token) + dimmed) for text, token in tokens]
    else:
        spans = [(each.text[:_LONGEST_SHOWN], tint)]
    start = column = 0
    for text, style in spans:
        first, last = max(0, changed.start - start), max(0, changed.stop - start)
        parts = (
            (text[:first], style),
            (text[first:last], tint + styles.REVERSE),
            (text[last:], style),
        )
        for part, look in (each for each in parts if each[0]):
            # Nothing in a diff is hidden, not even the escape that begins a colour.
            part = (" " * (column % 4) + part).expandtabs(4)[column % 4 :].replace("\x1b", "␛")
            column += cell_len(printable(part))
            yield part, look
        start += len(text)
