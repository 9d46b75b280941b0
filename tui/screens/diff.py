"""A run's changes, highlighted."""

import re
from typing import ClassVar

from rich.style import Style
from textual.binding import Binding, BindingType

from ...supervisor.api.views import DiffView
from .. import looks
from ..widgets.lines import Span
from .pager import Pager

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_REMOVED = Style(color="red")
_NOISE = ("index ", "--- ", "+++ ")


def diff_rows(diff: DiffView) -> tuple[list[list[Span]], list[int]]:
    """The rows, and which of them start a file."""
    rows: list[list[Span]] = [
        [
            ("binary".rjust(7) if file.added is None else f"+{file.added}".rjust(7), looks.GOOD),
            (("" if file.removed is None else f" −{file.removed}").ljust(7), _REMOVED),
            (file.path, looks.PLAIN),
        ]
        for file in diff.files
    ]
    starts: list[int] = []
    number: int | None = None
    for text in diff.diff.rstrip("\n").split("\n") if diff.diff else ():
        if text.startswith("diff --git "):
            number = None
            rows.append([])
            starts.append(len(rows))
            rows.append([(f" {text.rpartition(' b/')[2]} ", looks.STRONG + looks.REVERSE)])
        elif hunk := _HUNK.match(text):
            number = int(hunk[1])
            rows.append([(f"{'':6}{text}", looks.BUSY)])
        elif number is None:
            if not text.startswith(_NOISE):
                rows.append([(f"{'':6}{text}", looks.QUIET)])
        else:
            kept = not text.startswith(("-", "\\"))
            style = {"+": looks.GOOD, "-": _REMOVED}.get(text[:1], looks.PLAIN)
            rows.append(
                [(f"{number if kept else '':>5} ", looks.QUIET), (text.expandtabs(4), style)]
            )
            number += kept
    return rows or [[], [(" No changes.", looks.QUIET)]], starts


class DiffScreen(Pager):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n,right_square_bracket", "file(1)"),
        Binding("p,N,left_square_bracket", "file(-1)"),
        Binding("d", "dismiss"),
    ]

    def __init__(self, name: str, diff: DiffView) -> None:
        rows, self._starts = diff_rows(diff)
        count = len(diff.files)
        title = [
            (" Diff ", looks.SELECTED),
            (f" {name}", looks.STRONG),
            (f" · {count} file{'s' * (count != 1)} since {diff.base[:8]}", looks.QUIET),
        ]
        super().__init__(title, lambda width: rows, ("n p", "file"), ("h l", "sideways"))

    def action_file(self, direction: int) -> None:
        ahead = [at - self.page.top for at in self._starts if (at - self.page.top) * direction > 0]
        self.page.move(min(ahead, key=abs, default=0))
