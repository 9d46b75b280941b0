"""What the grid says while it has no tiles."""

from textual.strip import Strip

from .. import looks
from ..keymap import Keymap
from ..viewpoint import Viewpoint
from .canvas import Canvas
from .lines import Span, line, width_of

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
    def __init__(self, view: Viewpoint, keymap: Keymap[Viewpoint]) -> None:
        super().__init__()
        self._view = view
        self._ways = [*((keymap.key(each), what) for each, what in _ACTIONS.items()), *_COMMANDS]

    def draw(self, width: int, height: int) -> list[Strip]:
        rows: list[list[Span]]
        if not self._view.overview.loaded:
            rows = [[("Connecting…", looks.QUIET)]]
        elif self._view.filter:
            rows = [[("No tile matches the filter.", looks.QUIET)]]
        elif self._view.entries:
            rows = [[("No run is live. Each gets a tile here.", looks.QUIET)]]
        else:
            where = "anywhere" if self._view.everywhere else "in this repository"
            rows = [[(f"Nothing is running {where} yet.", looks.STRONG)], []]
            rows += [[(f"{how:22}", looks.ACCENT), (what, looks.PLAIN)] for how, what in self._ways]
        indent = (" " * max(0, (width - max(map(width_of, rows))) // 2), looks.PLAIN)
        above = [line(width)] * max(0, (height - len(rows)) // 2)
        return [*above, *(line(width, [indent, *row]) for row in rows)]
