"""The table of a step's candidates, above the diff of one or between two."""

from rich.cells import cell_len, set_cell_size
from textual import events
from textual.strip import Strip

from ...supervisor.api.views import Comparison
from ..appearance import styles
from ..appearance.candidates import HEADINGS, cells
from ..state.overview import Key
from ..widgets.canvas import Canvas, top_within
from ..widgets.lines import Span, line, shortened
from ..widgets.panel import frame
from ..widgets.rail import Picked
from .state import Review

_WIDEST_CELL = 28
_CHECKS = {"✓": styles.GOOD, "✗": styles.BAD}


class Candidates(Canvas):
    def __init__(self, review: Review) -> None:
        super().__init__()
        self.comparison: Comparison | None = None
        self._review = review
        self._top = 0

    def draw(self, width: int, height: int) -> list[Strip]:
        if not (comparison := self.comparison):
            return []
        shown, against = self._review.candidate, self._review.against
        names, room = [each.name for each in comparison.candidates], max(1, height - 3)
        at = names.index(shown.name) if shown and shown.name in names else 0
        self._top = top_within(at - room // 2, len(names), room)
        rows = [cells(comparison, each) for each in comparison.candidates]
        widths = [
            min(_WIDEST_CELL, max(map(cell_len, c))) for c in zip(HEADINGS, *rows, strict=True)
        ]

        def padded(row: tuple[str, ...]) -> list[str]:
            return [
                f" {set_cell_size(shortened(c, w), w)} " for c, w in zip(row, widths, strict=True)
            ]

        inside = [line(width - 2, [(f"  {''.join(padded(HEADINGS)).rstrip()}", styles.QUIET)])]
        for number in range(self._top, min(len(names), self._top + room)):
            each, current = comparison.candidates[number], number == at
            name, status, checks, *rest = padded(rows[number])
            spans: list[Span] = [
                ("▌" if current else " ", styles.ACCENT),
                ("=" if each.name == against else " ", styles.ATTENTION),
                (name, styles.SELECTED if current else styles.STRONG),
                (status, styles.STEP_STYLES[each.status]),
                (checks, _CHECKS.get(checks[1], styles.QUIET)),
                ("".join(rest).rstrip(), styles.PLAIN),
            ]
            inside.append(line(width - 2, spans))
        place = f" {at + 1}/{len(names)} " * (len(names) > room)
        title = [(f" Candidates for {comparison.step} ", styles.STRONG)]
        return frame(width, height, inside, title, right=place)

    def on_click(self, event: events.Click) -> None:
        if self.comparison and 2 <= event.y < self.size.height - 1:
            plan = self.comparison.step.partition("/")[0]
            for each in self.comparison.candidates[self._top + event.y - 2 :][:1]:
                self.post_message(Picked(Key("step", each.name, plan), twice=False))
