"""What the grid says while it has no tiles."""

from typing import Any

from textual.strip import Strip

from ..appearance import styles
from ..keymap import Keymap
from ..state.selection import Selection
from ..widgets.canvas import Canvas
from ..widgets.lines import PHONE_COLUMNS, Span, line, width_of, wrap

_ACTIONS = {
    "new_run": "Start an agent on a task, in its own worktree",
    "new": "Start a plan, a workflow or a lifecycle",
    "everywhere": "Show every repository, or only this one",
    "help": "See every key",
}
_COMMANDS = (
    ("", ""),
    ("heeler plan run FILE", "Run a plan of steps, from another terminal"),
    ("heeler demo", "Watch a plan run on a throwaway repository"),
)


class Welcome(Canvas):
    def __init__(self, selection: Selection, keymap: Keymap[Any]) -> None:
        super().__init__()
        self._selection = selection
        self._ways = [*((keymap.key(each), what) for each, what in _ACTIONS.items()), *_COMMANDS]

    def draw(self, width: int, height: int) -> list[Strip]:
        rows: list[list[Span]]
        if not self._selection.overview.loaded:
            rows = [[("Connecting…", styles.QUIET)]]
        elif self._selection.filter:
            rows = [[("No tile matches the filter.", styles.QUIET)]]
        elif self._selection.entries:
            rows = [[("No run is live. Each gets a tile here.", styles.QUIET)]]
        else:
            where = "anywhere" if self._selection.everywhere else "in this repository"
            heading = wrap(f"Nothing is running {where} yet.", width - 2)
            rows = [*([(part, styles.STRONG)] for part in heading), []]
            for how, what in self._ways:
                if width >= PHONE_COLUMNS:
                    rows.append([(f"{how:22}", styles.ACCENT), (what, styles.PLAIN)])
                    continue
                rows += [[(how, styles.ACCENT)]] * (len(how) > 2)
                for at, part in enumerate(wrap(what, width - 5)):
                    key = "" if at or len(how) > 2 else how
                    rows.append([(f"{key:3}", styles.ACCENT), (part, styles.PLAIN)])
        indent = (" " * max(0, (width - max(map(width_of, rows))) // 2), styles.PLAIN)
        above = [line(width)] * max(0, (height - len(rows)) // 2)
        return [*above, *(line(width, [indent, *row]) for row in rows)]
