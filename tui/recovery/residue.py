"""The Recovery screen's table, and the details of the selected residue.

Textual's `DataTable` moves its cursor by its own bindings, which `[keys]` could not change, and
cannot give one column the width that the others leave.
"""

from collections.abc import Callable, Iterator
from pathlib import PurePath

from textual import events
from textual.geometry import Size
from textual.strip import Strip

from ...recovery.residue import ResidueClass
from ...supervisor.api.operations import Preview
from ...supervisor.api.views import PreviewView, Residue
from ..appearance import styles
from ..connection import Fetched
from ..widgets.canvas import Canvas
from ..widgets.lines import Span, centred, line, width_of
from ..widgets.panel import Panel, Paragraph, labelled
from .state import ResidueList

_VERBS = {"revive": "revive", "retry": "retry", "recover": "clean up", "discard": "discard"}
_STYLES = {
    ResidueClass.LOST: styles.BAD,
    ResidueClass.ORPHANED: styles.ATTENTION,
    ResidueClass.RETAINED: styles.ATTENTION,
    ResidueClass.LIVE_OWNER: styles.QUIET,
}


class ResidueTable(Canvas):
    def __init__(self, state: ResidueList, moved: Callable[[], None]) -> None:
        super().__init__()
        self._state = state
        self._moved = moved
        self._top = 0

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._state.items) + 2

    def draw(self, width: int, height: int) -> list[Strip]:
        state, room = self._state, max(1, height - 2)
        if not state.items:
            said = "Nothing is left over." if state.loaded else "Looking…"
            return centred(width, height, (said, styles.QUIET))
        self._top = state.at // room * room
        place = f"{state.at + 1}/{len(state.items)}" if len(state.items) > room else ""
        heading = [(text, styles.QUIET) for text in ("Class", "Run", "Repository", "Why", "Next")]
        shown = state.items[self._top : self._top + room]
        rows = [self._cells(each) for each in shown]
        widths = _widths(width, [heading, *rows])
        return [
            line(width, (), [(f"{place} ", styles.QUIET)]),
            _row(widths, " ", heading),
            *(
                _row(widths, "▌" if each is state.selected else " ", cells)
                for each, cells in zip(shown, rows, strict=True)
            ),
        ]

    def _cells(self, each: Residue) -> list[Span]:
        cells = [
            (each.kind, _STYLES.get(each.kind, styles.PLAIN)),
            (each.step or each.name or each.run, styles.STRONG),
            (PurePath(each.repo or "").name, styles.PLAIN),
            (each.reason, styles.QUIET),
            (_VERBS[each.action] if each.action else "leave", styles.PLAIN),
        ]
        return (
            [(text, styles.SELECTED) for text, _ in cells]
            if each is self._state.selected
            else cells
        )

    def on_click(self, event: events.Click) -> None:
        if event.y >= 2:
            self._state.move(self._top + event.y - 2 - self._state.at)
            self._moved()


def _widths(width: int, rows: list[list[Span]]) -> list[int]:
    """The reason gets whatever the other columns do not need."""
    kind, name, repo, _, verb = (
        min(width // 4, max(width_of([cell]) for cell in column) + 2)
        for column in zip(*rows, strict=True)
    )
    return [kind, name, repo, max(0, width - 2 - kind - name - repo - verb), verb]


def _row(widths: list[int], pointer: str, cells: list[Span]) -> Strip:
    parts = [
        line(room, [(f" {text}", style)], fill=(" ", style))
        for room, (text, style) in zip(widths, cells, strict=True)
    ]
    return Strip.join([line(1, [(pointer, styles.ACCENT)]), *parts, line(1)]).crop(
        0, sum(widths) + 2
    )


class ResidueDetails(Panel):
    def __init__(self, state: ResidueList, fetched: Fetched) -> None:
        super().__init__()
        self._state = state
        self._fetched = fetched

    def draw(self, width: int, height: int) -> list[Strip]:
        if not (each := self._state.selected):
            return []
        title = [(f" {each.run} ", styles.STRONG)]
        return self.framed(width, height, each.run, title, self._paragraphs(each))

    def _paragraphs(self, each: Residue) -> Iterator[Paragraph]:
        yield Paragraph(each.reason, _STYLES.get(each.kind, styles.STRONG))
        facts = [("next", each.next), ("evidence", "\n".join(each.evidence))]
        yield from labelled([*facts, ("worktree", each.worktree), ("artifact", each.artifact)])
        preview = each.artifact and self._fetched.get(Preview(each.artifact), each)
        if isinstance(preview, PreviewView):
            yield Paragraph("")
            yield Paragraph(preview.text, styles.QUIET)
